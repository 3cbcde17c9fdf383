// The form of a document, as people use it.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { ACCOUNTANT, ADMINISTRATOR, PHONE, SELLER, Site, assertAccessible } from "./support.js";

/** @import { Locator, Page } from "playwright-core" */

const COMPANY = "Larkspur Coffee Roasters";
const SAMPLE = { at: "2031-05-17 08:30:15.123456", text: "\r\none\r\ntwo\n", tucked: "away", secret: "hush", weight: 0.123456789 };

/**
 * @param {string} fieldname
 * @param {string} fieldtype
 * @param {object} [more]
 */
const define = (fieldname, fieldtype, more) => ({ fieldname, fieldtype, ...more });

/**
 * @param {string} name
 * @param {number} rows
 */
const invoice = (name, rows) => ({
  doctype: "Sales Invoice", name, customer: "Bollard & Bean", company: COMPANY, taxes_and_charges: "No Tax",
  items: Array.from({ length: rows }, (_, index) => ({ item_code: "COF-HOUSE", qty: index + 1, rate: 1 })),
});

const site = await Site.start({
  demo: true,
  documents: [
    {
      doctype: "DocType", name: "Sample", autoname: "prompt", allow_rename: 1, track_changes: 1,
      fields: [
        define("title", "Data"), define("at", "Datetime"), define("text", "Text"), define("weight", "Float"),
        define("tucked", "Data", { hidden: 1 }), define("secret", "Password"), define("gap", "Column Break"),
        define("urgent", "Check"), define("reason", "Data", { depends_on: "urgent", mandatory_depends_on: "urgent" }),
        define("batch", "Data", { read_only_depends_on: "eval:doc.urgent == 1" }),
        define("kind", "Link", { options: "DocType" }), define("subject", "Dynamic Link", { options: "kind" }),
        define("more", "Tab Break", { label: "More" }), define("takes", "Duration"), define("stars", "Rating"),
        define("colour", "Color"), define("photo", "Attach Image"), define("opens", "Time"), define("extra", "JSON"),
      ],
      permissions: [{ role: "System Manager", read: 1, write: 1, create: 1, delete: 1, share: 1 }],
    },
    { doctype: "Custom Field", dt: "Sales Invoice", fieldname: "margin_note", fieldtype: "Data", permlevel: 1, default: "thin-margin" },
    { doctype: "Sample", name: "Untouched", ...SAMPLE },
    { doctype: "Sample", name: "Busy" },
    invoice("SHARED", 3),
    invoice("LONG", 1000),
  ],
});
after(() => site.stop());

/**
 * @param {Page | Locator} within
 * @param {string} name
 */
const button = (within, name) => within.getByRole("button", { name, exact: true });

/**
 * A field of the document itself, or of the row given.
 * @param {Page | Locator} within
 * @param {string} key
 */
const field = (within, key) => within.locator(`.field[data-key=${key}]`).first();

/**
 * @param {Page | Locator} within
 * @param {string} key
 */
const input = (within, key) => field(within, key).locator("[data-input]");

/**
 * @param {Page} page
 * @param {string} table
 */
const rows = (page, table) => field(page, table).locator("tbody tr");

/**
 * @param {Page} page
 * @param {string} key
 * @param {string} text
 */
const shows = (page, key, text) => field(page, key).locator(".value").getByText(text, { exact: true }).waitFor();

/**
 * @param {Locator} control
 * @param {string} typed
 * @param {string} option
 */
async function pick(control, typed, option) {
  await control.fill(typed);
  await control.page().locator(`#choices [data-value="${option}"]`).click();
}

/**
 * @param {Page} page
 * @param {string} table
 * @param {Record<string, string>} values
 */
async function addRow(page, table, values) {
  await button(field(page, table), "Add row").click();
  const row = rows(page, table).last();
  for (const [key, value] of Object.entries(values)) await input(row, key).fill(value);
  await page.keyboard.press("Tab");
  return row;
}

/**
 * Does something that ends in a new page.
 * @param {Page} page
 * @param {() => Promise<unknown>} act
 */
const loading = (page, act) => Promise.all([page.waitForEvent("load"), act()]);

/** @param {Page} page */
const save = (page) => loading(page, () => page.keyboard.press("Control+s"));

/**
 * @param {Page} page
 * @param {string} action
 */
async function confirm(page, action) {
  await button(page, action).click();
  await loading(page, () => button(page.locator("dialog[open]"), action).click());
}

/** @param {Page} page */
const status = (page) => page.locator(".page-title .badge:visible").textContent();

test("an invoice is entered, submitted, cancelled and amended", async (t) => {
  const page = await site.visit(t, ACCOUNTANT, "/app/sales-invoice/-/new");
  await pick(input(page, "customer"), "saltm", "Hotel Saltmarsh");
  await shows(page, "territory", "Harbour District");
  assert.equal(await input(page, "company").inputValue(), COMPANY);
  await pick(input(page, "taxes_and_charges"), "no", "No Tax");
  await addRow(page, "items", { item_code: "COF-HOUSE", qty: "2" });
  await shows(page, "grand_total", "43.00");
  const second = await addRow(page, "items", { item_code: "COF-ETH", qty: "3", rate: "10" });
  await shows(page, "grand_total", "73.00");
  await button(second, "Open row").click();
  await input(page.locator("dialog[open]"), "description").fill("Gift wrapped");
  await assertAccessible(page);
  await button(page, "Done").click();
  await button(second, "Move up").click();
  await assertAccessible(page);
  await save(page);
  const original = page.url();
  assert.equal(await input(rows(page, "items").first(), "item_code").inputValue(), "COF-ETH");

  await confirm(page, "Submit");
  assert.equal(await status(page), "Unpaid");
  assert(!(await input(page, "customer").isVisible()) && (await input(page, "po_no").isVisible()));
  await page.getByLabel("More actions").click();
  await button(page, "Repost accounting entries").click();
  await loading(page, () => button(page, "Run").click());
  assert.match(await page.locator(".flash").innerText(), /Posted: 2/);
  await assertAccessible(page);
  await confirm(page, "Cancel");
  assert.equal(await status(page), "Cancelled");

  await loading(page, () => page.getByRole("link", { name: "Amend" }).click());
  await button(rows(page, "items").last(), "Remove row").click();
  await shows(page, "grand_total", "30.00");
  await save(page);
  assert.equal(page.url(), `${original}-1`);
  assert.match(await page.content(), /Gift wrapped/);
  await page.goto(`${original}-1/print`);
  assert.match(await page.locator(".paper").innerText(), /Grand Total\s+30\.00/);
  await assertAccessible(page);
});

test("an order leads to its invoice, which prints for the customer and leads to its payment", async (t) => {
  const page = await site.visit(t, ACCOUNTANT, "/app/sales-order/-/new?customer=Hotel+Saltmarsh");
  await addRow(page, "items", { item_code: "COF-HOUSE", qty: "2" });
  await save(page);
  /** @param {string} operation */
  const submitAnd = async (operation) => {
    await confirm(page, "Submit");
    await page.getByLabel("More actions").click();
    await button(page, operation).click();
    await loading(page, () => button(page, "Run").click());
  };
  await submitAnd("Make sales invoice");
  const invoice = page.url();
  assert.match(invoice, /sales-invoice\/ACC-SINV/);
  await submitAnd("Make payment entry");
  await confirm(page, "Submit");
  await page.goto(invoice);
  assert.equal(await status(page), "Paid");

  await page.goto(`${invoice}/print`);
  const paper = await page.locator(".paper").innerText();
  assert.match(paper, /^Invoice ACC-SINV[^]*Market Street[^]*Roastery Yard[^]*XX204816320[^]*VAT\s+19\s+43\.00\s+8\.17[^]*IBAN[^]*Grand Total\s+51\.17/);
  assert.doesNotMatch(paper, /Cost|13\.76|27\.52|LCR|Territory|Outstanding|Paid|thin-margin/);
  await assertAccessible(page);
});

test("a clerk finds no foreign row, no hidden field and no action beyond their rights", async (t) => {
  const page = await site.visit(t, SELLER, "/app/sales-invoice/SHARED", PHONE);
  assert.doesNotMatch(await page.content(), /margin[_ ]note|thin-margin/i);
  assert.equal(await page.locator("button", { hasText: /^(Submit|Delete)$/ }).count(), 0);
  assert(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  await input(page, "customer").click();
  await page.getByRole("option", { name: "Hotel Saltmarsh" }).waitFor();
  await assertAccessible(page);
  await input(page, "customer").fill("Zinnober");
  await page.getByText("Nothing matches.").waitFor();
});

test("a refused save keeps what was typed, marks the fields, and leaving asks first", async (t) => {
  const page = await site.visit(t, ACCOUNTANT, "/app/sales-invoice/-/new?po_no=PO-7");
  const row = await addRow(page, "items", { item_code: "COF-HOUSE", qty: "two" });
  await button(page, "Save").click();
  await button(page, "Items, row 1, Quantity").click();
  assert.equal(await page.locator("[aria-invalid=true]:focus").inputValue(), "two");
  await input(row, "qty").fill("2");
  await button(page, "Save").click();
  await field(page, "customer").getByText("It needs a value.").waitFor();
  assert.equal(await input(page, "po_no").inputValue(), "PO-7");
  await assertAccessible(page);

  const asked = page.waitForEvent("dialog");
  await page.close({ runBeforeUnload: true });
  assert.equal((await asked).type(), "beforeunload");
  await (await asked).accept();
});

test("a save over someone else's change says so and loses neither", async (t) => {
  const mine = await site.visit(t, ACCOUNTANT, "/app/sales-invoice/SHARED");
  const theirs = await site.visit(t, SELLER, "/app/sales-invoice/SHARED");
  await input(theirs, "po_no").fill("theirs");
  await input(theirs, "remarks").fill("their remark");
  await button(rows(theirs, "items").nth(2), "Remove row").click();
  await addRow(theirs, "items", { item_code: "COF-ETH", qty: "40", rate: "1" });
  await save(theirs);

  await input(mine, "po_no").fill("mine");
  await input(rows(mine, "items").nth(0), "qty").fill("100");
  await input(rows(mine, "items").nth(2), "qty").fill("3000");
  await button(mine, "Save").click();
  await mine.getByText("Tomas Lindqvist changed this while you were editing").waitFor();
  await field(mine, "po_no").getByText("They saved “theirs”.").waitFor();
  await mine.getByText("They removed this row, which you edited.").waitFor();
  await assertAccessible(mine);
  await save(mine);
  assert.deepEqual([await input(mine, "po_no").inputValue(), await input(mine, "remarks").inputValue()], ["mine", "their remark"]);
  await shows(mine, "grand_total", "3,142.00");
});

test("only what was touched is saved", async (t) => {
  const page = await site.visit(t, ADMINISTRATOR, "/app/sample/Untouched");
  assert.doesNotMatch(await page.content(), /hush|tucked/);
  await input(page, "title").fill("Touched");
  const sent = page.waitForRequest("**/save");
  await save(page);
  assert.deepEqual((await sent).postDataJSON().values, { title: "Touched" });
  assert.deepEqual(await page.locator(".change").allInnerTexts(), ["Title: Touched"]);
});

test("a save whose answer is lost is not said to have failed", async (t) => {
  const page = await site.visit(t, ADMINISTRATOR, "/app/sample/-/new");
  await input(page, "name").fill("Unanswered");
  await page.evaluate(() => void (window.fetch = () => Promise.reject(new TypeError("offline"))));
  await button(page, "Save").click();
  await page.getByText("The site did not confirm the save.").waitFor();
  assert.equal(await input(page, "name").inputValue(), "Unanswered");
});

test("rules show, require and lock fields, and each type has a working control", async (t) => {
  const page = await site.visit(t, ADMINISTRATOR, "/app/sample/Busy", { colorScheme: "dark" });
  assert(await field(page, "reason").isHidden());
  await input(page, "urgent").check();
  await page.locator("#field-reason[aria-required]").fill("Late");
  assert(await input(page, "batch").isHidden());
  await pick(input(page, "kind"), "custome", "Customer");
  await input(page, "subject").fill("zinn");
  await page.getByRole("option", { name: "Café Zinnober" }).waitFor();
  await page.keyboard.press("Enter");
  await input(page, "at").fill("2031-05-17T08:30");
  await page.getByRole("tab", { name: "More" }).click();
  await input(page, "takes").fill("90m");
  await input(page, "stars").selectOption("★★★");
  const chooser = page.waitForEvent("filechooser");
  await button(page, "Upload Photo").click();
  await (await chooser).setFiles({ name: "view.png", mimeType: "image/png", buffer: await page.screenshot() });
  await page.waitForFunction(() => document.querySelector("img.picture")?.clientHeight === 160);
  await assertAccessible(page);
  await save(page);
  assert.equal(await input(page, "takes").inputValue(), "1h 30m");
  assert(await input(page, "takes").isVisible());
  assert.match(await page.locator("#timeline").innerText(), /17 May 2031, 08:30[^]*Subject: Café Zinnober/);
});

test("a document is duplicated, commented on, shared, renamed and deleted", async (t) => {
  const page = await site.visit(t, ADMINISTRATOR, "/app/sample/Untouched/duplicate");
  await input(page, "name").fill("A copy");
  await save(page);
  await input(page, "title").fill("Still typing");
  await page.getByRole("textbox", { name: "Comment" }).fill("<b>Looks right</b>");
  await button(page, "Comment").click();
  await page.locator(".comment", { hasText: "<b>Looks right</b>" }).waitFor();
  await button(page, "Share").click();
  await pick(page.locator("#share-user"), "tomas", SELLER);
  await button(page.locator("dialog[open]"), "Share").click();
  await button(page, `Stop sharing with ${SELLER}`).waitFor();
  assert.equal(await input(page, "title").inputValue(), "Still typing");
  await confirm(page, "Discard");

  await page.getByLabel("More actions").click();
  await button(page, "Rename").click();
  await page.getByLabel("New name").fill("Busy");
  await page.keyboard.press("Enter");
  await page.getByText("is taken").waitFor();
  await page.getByLabel("New name").fill("new/50%");
  await loading(page, () => page.keyboard.press("Enter"));
  assert.equal(await page.locator("h1").innerText(), "new/50%");
  await page.getByLabel("More actions").click();
  await confirm(page, "Delete");
  assert.equal(new URL(page.url()).pathname, "/app/sample");
});

test("a thousand rows are edited a page at a time", async (t) => {
  const page = await site.visit(t, ACCOUNTANT, "/app/sales-invoice/LONG");
  assert.equal(await rows(page, "items").count(), 50);
  await page.getByLabel("Rows shown").first().selectOption("951–1000 of 1000");
  await input(rows(page, "items").last(), "qty").fill("1001");
  await shows(page, "grand_total", "500,501.00");
  await save(page);
  await page.getByText("Items, row 1000, Quantity").waitFor();
});

test("an admin makes a DocType, a Custom Field and a Workflow, and uses them", async (t) => {
  const page = await site.visit(t, ADMINISTRATOR, "/app/doctype/-/new");
  await input(page, "name").fill("Leave Request");
  await addRow(page, "fields", { label: "Reason", fieldname: "reason" });
  await pick(input(await addRow(page, "fields", { label: "From", fieldname: "starts" }), "fieldtype"), "date", "Date");
  await page.getByRole("tab", { name: "Permissions" }).click();
  await input(await addRow(page, "permissions", { role: "Sales User" }), "read").check();
  await assertAccessible(page);
  await save(page);

  await page.goto("/app/custom-field/-/new?dt=Leave+Request");
  for (const [key, value] of Object.entries({ label: "Days", fieldname: "days", fieldtype: "Int" })) await input(page, key).fill(value);
  await save(page);

  await page.goto("/app/workflow/-/new");
  await input(page, "workflow_name").fill("Leave approval");
  await pick(input(page, "document_type"), "leave", "Leave Request");
  await input(page, "is_active").check();
  for (const state of ["Open", "Approved"]) await addRow(page, "states", { state, allow_edit: "Sales User" });
  await addRow(page, "transitions", { state: "Open", action: "Approve", next_state: "Approved", allowed: "System Manager" });
  await save(page);

  await page.goto("/app/leave-request/-/new");
  await page.getByLabel("From").fill("2031-05-17");
  await page.getByLabel("Days").fill("3");
  await save(page);
  assert.equal(await status(page), "Open");
  await confirm(page, "Approve");
  assert.equal(await status(page), "Approved");
  await page.getByText("moved this to Approved").waitFor();
});

test("settings and users are edited with the same form", async (t) => {
  const page = await site.visit(t, ADMINISTRATOR, "/app/synapse-settings");
  await input(page, "max_rows").fill("9000");
  await button(page, "Save").click();
  await field(page, "max_rows").getByText("It must be between 1 and 500.").waitFor();
  await input(page, "max_rows").fill("200");
  await save(page);

  await page.goto("/app/user/-/new");
  await input(page, "email").fill("nia@example.com");
  await input(page, "new_password").fill("a walk along the harbour");
  await addRow(page, "roles", { role: "Sales User" });
  await save(page);
  await shows(page, "user_type", "System User");
});
