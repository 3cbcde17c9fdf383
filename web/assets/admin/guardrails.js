// The guardrails of the profile editor. The server draws the dialog afresh after each choice, and
// answers Apply with the item for the list. Nothing is stored until the profile is saved.

import { filterControls } from "../list/controls.js";
import { create, find, on } from "../shell/dom.js";
import { encode, requestPage } from "../shell/request.js";

const profile = find("#profile", HTMLFormElement);
const list = find("#guardrails", HTMLElement);
const dialog = find("#guardrail", HTMLDialogElement);
const add = find("[data-guardrail=add]", HTMLButtonElement);

/** @type {Element | null} The item that the dialog edits, unless it adds one. */
let edited = null;
let asking = new AbortController();

on("click", "[data-guardrail]", (button) => {
  edited = button.closest("li");
  if (button.dataset.guardrail === "remove") {
    edited?.remove();
    return changed(add);
  }
  const token = find("[name=csrf_token]", HTMLInputElement, profile).value;
  dialog.replaceChildren();
  ask([["csrf_token", token], ["open", edited?.querySelector("input")?.value ?? ""]]);
});

on("change", "#guardrail [data-redraw]", () => ask(new FormData(find("form", HTMLFormElement, dialog))));

on("submit", "#guardrail form", (form, event) => {
  event.preventDefault();
  if (form instanceof HTMLFormElement) ask(new FormData(form, event.submitter));
});

dialog.addEventListener("close", () => asking.abort());

/** @param {Iterable<[string, FormDataEntryValue]>} fields */
async function ask(fields) {
  asking.abort();
  const { signal } = (asking = new AbortController());
  const page = await requestPage("/app/-/guardrail", { method: "POST", body: encode(fields), signal });
  if (signal.aborted) return;
  const answer = page.body.firstElementChild;
  if (answer instanceof HTMLLIElement) {
    if (edited) edited.replaceWith(answer);
    else list.append(answer);
    dialog.close();
    return changed(find("button", HTMLButtonElement, answer));
  }
  if (answer) draw(answer);
  else dialog.prepend(create("p", { className: "notice bad", role: "alert" }, "The site did not answer. Try again."));
  if (!dialog.open) dialog.showModal();
}

/** @param {Element} form */
function draw(form) {
  const focused = dialog.contains(document.activeElement) ? document.activeElement?.id : "";
  dialog.replaceChildren(form);
  if (form.querySelector("#builder-field")) filterControls(form)({});
  const next = focused && focused !== "add-filter" ? focused : "builder-field";
  (document.getElementById(next) ?? form.querySelector("select"))?.focus();
}

/** @param {HTMLElement} next What takes the focus. */
function changed(next) {
  next.focus();
  profile.dispatchEvent(new Event("change"));
}
