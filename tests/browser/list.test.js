import assert from "node:assert/strict";
import { after, test } from "node:test";

import { ACCOUNTANT, ADMINISTRATOR, PASSWORD, PHONE, SELLER, Site, assertAccessible } from "./support.js";

/** @import { Page } from "playwright-core" */

const CLERK = "clerk@example.com";
const MANAGER = "manager@example.com";
const ODD_NAMES = ["a/b", "..", ".", "-", "~-", "new", "100%", "%2F", "a+b c", "what?#", "Å 日本"];

/**
 * @param {string} name
 * @param {object} values
 */
const doctype = (name, values) => ({ doctype: "DocType", name, module: "Freight", autoname: "prompt", ...values });
const everything = { role: "Freight Manager", read: 1, write: 1, create: 1, delete: 1 };

const site = await Site.start({
  demo: true,
  documents: [
    { doctype: "Role", role_name: "Freight Clerk" },
    { doctype: "Role", role_name: "Freight Manager" },
    doctype("Port", { fields: [{ fieldname: "city", fieldtype: "Data" }], permissions: [everything, { role: "Freight Clerk", read: 1 }] }),
    doctype("Berth", { fields: [{ fieldname: "depth", fieldtype: "Int" }], permissions: [everything, { role: "Freight Clerk", read: 1 }] }),
    doctype("Shipment", {
      is_submittable: 1,
      search_fields: "broker",
      fields: [
        { fieldname: "port", label: "Port", fieldtype: "Link", options: "Port", in_list_view: 1 },
        { fieldname: "weight", label: "Weight", fieldtype: "Float", in_list_view: 1 },
        { fieldname: "broker", label: "Broker", fieldtype: "Data", permlevel: 1, in_list_view: 1, in_standard_filter: 1 },
      ],
      permissions: [{ ...everything, submit: 1, cancel: 1 }, { ...everything, permlevel: 1, create: 0, delete: 0 }, { role: "Freight Clerk", read: 1 }],
    }),
    doctype("Claim", { fields: [{ fieldname: "reason", label: "Reason", fieldtype: "Data" }], permissions: [everything] }),
    {
      doctype: "Workflow", workflow_name: "Review", document_type: "Claim", is_active: 1,
      states: [{ state: "Pending Review" }, { state: "Approved" }],
      transitions: [{ state: "Pending Review", action: "Approve", next_state: "Approved", allowed: "Freight Manager" }],
    },
    { doctype: "Claim", name: "Wet sacks" },
    { doctype: "User", email: CLERK, new_password: PASSWORD, roles: [{ role: "Freight Clerk" }] },
    { doctype: "User", email: MANAGER, new_password: PASSWORD, roles: [{ role: "Freight Manager" }] },
    ...["Bergen", "Santos", "Vigo", ...ODD_NAMES].map((name) => ({ doctype: "Port", name })),
    { doctype: "User Permission", user: CLERK, allow: "Port", for_value: "Bergen" },
    ...Array.from({ length: 25 }, (_, n) => ({ doctype: "Shipment", name: `B-${n + 10}`, port: "Bergen", weight: n, broker: "Quillon" })),
    { doctype: "Shipment", name: "S-77", port: "Santos", weight: 1234.5, broker: "Quillon" },
    ...[0, 0, 1].map((docstatus, n) => ({ doctype: "Shipment", name: `V-${n + 1}`, port: "Vigo", docstatus })),
  ],
});
after(() => site.stop());

/** @param {Page} page */
const titles = (page) => page.getByRole("rowheader").allTextContents();

/**
 * @param {Page} page
 * @param {string} name
 */
const press = (page, name) => page.getByRole("button", { name, exact: true }).last().click();

test("a clerk sees no foreign row or hidden field, even in the source", async (t) => {
  const secrets = /S-77|Santos|Quillon|Broker/i;
  const manager = await site.visit(t, MANAGER, "/app/shipment?-q=quill&-sort=-weight");
  assert.match(await manager.getByRole("row").nth(1).innerText(), /S-77\s+Draft\s+Santos\s+1,234.5\s+Quillon/);

  const page = await site.visit(t, CLERK, "/app/shipment");
  await page.getByText("1–20 of 25").waitFor();
  for (const path of ["/app", "/app/port", "/app/shipment?-size=100", "/app/shipment?-sort=-weight", "/app/-/jump?text=s", "/app/-/link?doctype=Port&text=s"]) {
    const response = await page.request.get(path);
    assert.equal(response.status(), 200, path);
    assert.doesNotMatch(await response.text(), secrets, path);
  }
  await page.getByRole("searchbox").fill("quill");
  await page.getByRole("heading", { name: "No matches" }).waitFor();
  assert.equal(await page.getByRole("link", { name: "New" }).count(), 0);
});

test("search, filters, order and paging are kept in the address", async (t) => {
  const page = await site.visit(t, MANAGER, "/app/shipment?-sort=name");
  await page.getByRole("link", { name: "Bergen" }).first().click();
  await page.getByText("1–20 of 25").waitFor();
  await page.getByRole("link", { name: "Next page" }).click();
  await page.waitForURL("/app/shipment?port=Bergen&-sort=name&-page=2");
  assert.deepEqual(await titles(page), ["B-30", "B-31", "B-32", "B-33", "B-34"]);

  await page.getByRole("searchbox").fill("b-2");
  await page.getByRole("navigation", { name: "Pages" }).getByText("1–10 of 10").waitFor();
  await press(page, "Filter");
  await page.getByLabel("Field").selectOption("Weight");
  await page.getByLabel("Condition").selectOption("is at least");
  await page.getByLabel("Value").fill("17");
  await assertAccessible(page);
  await press(page, "Apply");
  await page.getByRole("link", { name: "Weight", exact: true }).click();
  await page.waitForURL("/app/shipment?port=Bergen&weight-ge=17&-q=b-2&-sort=-weight");
  assert.deepEqual(await titles(page), ["B-29", "B-28", "B-27"]);

  await press(page, "Weight is at least 17");
  await page.getByLabel("Value").fill("99");
  await press(page, "Apply");
  await page.waitForURL(/\?port=Bergen&weight-ge=99&/);
  await page.getByRole("link", { name: "Clear search and filters" }).click();
  await page.waitForURL("/app/shipment?-sort=-weight");
});

test("a standard filter narrows the list as soon as it is chosen", async (t) => {
  const page = await site.visit(t, ACCOUNTANT, "/app/account");
  await page.getByRole("combobox", { name: "Root Type" }).selectOption("Income");
  await page.waitForURL("/app/account?root_type=Income");
  const types = await page.locator("tbody a[href*=root_type]:not([href*='&'])").allTextContents();
  assert.deepEqual(new Set(types), new Set(["Income"]));
});

test("a bulk action tells what became of each document", async (t) => {
  const page = await site.visit(t, MANAGER, "/app/shipment?port=Vigo&-sort=name");
  await page.getByLabel("Select V-1").click();
  assert(await page.getByRole("button", { name: "Cancel" }).isDisabled(), "a draft cannot be cancelled");
  await page.getByLabel("Select V-3").click({ modifiers: ["Shift"] });
  await page.getByText("3 selected").waitFor();
  await press(page, "Submit");
  await page.getByText("Submit 3 documents?").waitFor();
  await press(page, "Submit");
  await page.getByText("Submitted 2 of 3 documents.").waitFor();
  assert.match(await page.locator("tbody").innerText(), /^V-3\s+Refused.+\s+V-1\s+Submitted\s+V-2\s+Submitted/);
  await assertAccessible(page);

  await page.getByRole("link", { name: "Back to the list" }).click();
  for (const [action, done] of [["Cancel", "Cancelled"], ["Delete", "Deleted"]]) {
    await page.waitForLoadState();
    await page.getByLabel("Select all").click();
    await press(page, action);
    await press(page, action);
    await page.getByText(`${done} 3 documents.`).waitFor();
  }
  await page.getByRole("heading", { name: "No matches" }).waitFor();
});

test("a workflow's state is the status, and its documents wait on Home", async (t) => {
  const page = await site.visit(t, MANAGER, "/app/claim");
  await page.getByRole("link", { name: "Pending Review" }).click();
  await page.waitForURL("/app/claim?workflow_state=Pending+Review");
  await page.goto("/app");
  assert.match(await page.getByRole("row").nth(1).innerText(), /Wet sacks\s+Claim\s+Pending Review\s+Approve/);
  await assertAccessible(page);
});

test("an empty list offers to create only to those who may", async (t) => {
  for (const [user, offers] of /** @type {const} */ ([[MANAGER, 1], [CLERK, 0]])) {
    const page = await site.visit(t, user, "/app/berth");
    await page.getByText("Nothing here yet").waitFor();
    assert.equal(await page.getByRole("link", { name: "Create the first Berth" }).count(), offers);
  }
});

test("any name leads to its document", async (t) => {
  const page = await site.visit(t, MANAGER, "/app/port");
  for (const name of ODD_NAMES) {
    await page.getByRole("rowheader").getByRole("link", { name, exact: true }).click();
    await page.getByRole("heading", { level: 1, name, exact: true }).waitFor();
    await page.goBack();
  }
});

test("a tree folds, adds under a group, and starts where the user's permission does", async (t) => {
  const page = await site.visit(t, ADMINISTRATOR, "/app/territory/-/tree");
  const north = page.getByRole("link", { name: "North", exact: true });
  await assertAccessible(page);
  await press(page, "Collapse all");
  assert(await north.isHidden());
  await page.getByRole("button", { name: /^Under/ }).first().click();
  assert(await north.isVisible());
  await page.getByRole("link", { name: "Add under North" }).click();
  assert.equal(await page.getByRole("combobox", { name: "Parent Territory" }).inputValue(), "North");

  const seller = await site.visit(t, SELLER, "/app/territory/-/tree");
  assert.deepEqual(await seller.locator(".tree > li > div > a:not(.button)").allTextContents(), ["North"]);
});

test("the keyboard alone jumps, walks and ticks", async (t) => {
  const page = await site.visit(t, MANAGER, "/app");
  await page.keyboard.press("Control+k");
  await page.keyboard.type("shipm");
  await assertAccessible(page);
  await page.keyboard.press("Enter");
  await page.waitForURL("/app/shipment");

  for (const key of "jjjkx") await page.keyboard.press(key);
  assert(await page.getByRole("row").nth(2).getByRole("checkbox").isChecked());
  await page.keyboard.press("?");
  await page.getByRole("dialog", { name: "Keyboard shortcuts" }).getByText("Search this list").waitFor();
  await page.keyboard.press("Escape");

  await page.keyboard.press("Control+k");
  await page.keyboard.type("s-77");
  await page.keyboard.press("Enter");
  await page.waitForURL("/app/shipment/S-77");
  await page.getByLabel("Weight").fill("9");
  await page.keyboard.press("Control+s");
  await page.locator(".flash.good").waitFor();
  assert.equal(await page.getByLabel("Weight").inputValue(), "9");
});

test("the theme follows the system until one is chosen", async (t) => {
  const page = await site.visit(t, ACCOUNTANT, "/app/sales-invoice", { colorScheme: "dark" });
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const dark = await background();
  await assertAccessible(page);
  await page.getByText("Imke Okafor").click();
  await page.getByLabel("Light").check();
  await page.reload();
  assert.notEqual(await background(), dark);
  await assertAccessible(page);
});

test("on a phone the navigation folds away and the page fits", async (t) => {
  const page = await site.visit(t, SELLER, "/app", PHONE);
  const navigation = page.getByRole("navigation", { name: "Main" });
  assert(await navigation.isHidden());
  await press(page, "Menu");
  await navigation.getByRole("link", { name: "Sales Invoice" }).click();
  await page.waitForURL("/app/sales-invoice");
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), PHONE.viewport.width);
  const [actions, search] = [await page.locator(".page-actions").boundingBox(), await page.locator("#search").boundingBox()];
  assert(actions && search && actions.y + actions.height <= search.y, "the buttons cover the search box");
  await assertAccessible(page);
});
