// Saving, and what follows a refusal or someone else's save.

import { on } from "../shell/dom.js";
import { fieldsIn, placeOf } from "./fields.js";
import { leave } from "./leave.js";
import { list, mark } from "./problems.js";
import { attempt, refresh } from "./server.js";
import { form, model, page } from "./state.js";

/** @import { Problem, Sheet } from "./model.js" */

async function save() {
  if (form.inert) return;
  if (hasHalfTypedDate()) return;
  // Anything typed from here on would be lost with the page.
  form.inert = true;
  const answer = await attempt(`${page.doctypeUrl}/-/save`, JSON.stringify(model.draft()));
  if (answer.outcome === "done") return leave(answer.location);
  form.inert = false;
  if (answer.outcome === "conflict") return merge(answer.by, answer.sheet);
  mark(answer.problems);
  const verdict = answer.isUncertain ? "The site did not confirm the save." : "Not saved.";
  list(`${verdict} What you typed is still here.`, answer.problems);
}

/** @param {Element} input */
function noteWhetherHalfTyped(input) {
  const place = placeOf(input);
  if (!place || !(input instanceof HTMLInputElement) || !input.checkVisibility()) return;
  if (input.validity.badInput) place.part.halfTyped.add(place.field);
  else place.part.halfTyped.delete(place.field);
}

/** Saving one would clear its field, also on a tab or in a row that is now out of sight. */
function hasHalfTypedDate() {
  const inputs = [...form.querySelectorAll("input")];
  inputs.forEach(noteWhetherHalfTyped);
  const parts = model.parts.filter((part) => part.halfTyped.size > 0);
  if (parts.length === 0) return false;
  for (const part of parts) for (const field of part.halfTyped) part.problems.set(field, "Complete it, or clear it.");
  model.updated();
  const visible = inputs.find((input) => input.validity.badInput && input.checkVisibility());
  if (visible) visible.focus();
  else list("Not saved: a date on another tab, or in a row, is only half typed.", []);
  return true;
}

/**
 * Lays the user's edits over the other version. Nothing is saved until they have seen the result.
 * @param {string} by
 * @param {Sheet} sheet
 */
async function merge(by, sheet) {
  const label = (/** @type {string} */ key) => {
    return fieldsIn(form).find((it) => it.dataset.key === key)?.querySelector(".label, .check")?.textContent?.trim() ?? key;
  };
  const text = "You both changed this. Saving keeps yours, unless you choose theirs.";
  model.modified = sheet.modified;
  model.top.rebase(sheet.cells);
  /** @type {Problem[]} */
  const notes = [...model.top.clashes.keys()].map((field) => ({ field, place: label(field), text }));
  for (const [name, table] of model.tables) {
    const kept = new Map(name in sheet.tables ? table.rebase(sheet.tables[name]) : []);
    table.rows.forEach((part, row) => {
      const where = { table: name, row, place: `${label(name)}, row ${row + 1}` };
      const reason = kept.get(part);
      if (reason) notes.push({ ...where, text: reason });
      for (const field of part.clashes.keys()) notes.push({ ...where, field, text });
    });
  }
  mark([]);
  model.edited();
  list(`Not saved yet: ${by} changed this while you were editing. The form now shows their changes with yours. Check it, then save again.`, notes, { tone: "warn" });
  await refresh();
}

on("focusout", "[data-part] input", noteWhetherHalfTyped);
on("click", "#save", save);
on("click", "#discard", () => leave(location.pathname));
form.addEventListener("submit", (event) => event.preventDefault());
