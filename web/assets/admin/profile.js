// The profile editor: search, tick-all, and a preview that follows the form.

import { create, find } from "../shell/dom.js";
import { latest } from "../shell/latest.js";
import { encode, requestPage } from "../shell/request.js";

const form = find("#profile", HTMLFormElement);
const search = find("#find", HTMLInputElement);
const user = find("#user", HTMLSelectElement);
const preview = find("#preview", HTMLElement);
const grid = find("#grid", HTMLTableElement);

const boxes = [...grid.querySelectorAll("input")];
const cells = boxes.filter((box) => "openCell" in box.dataset);
const tickAlls = boxes.filter((box) => box.dataset.all);

/**
 * The boxes that a tick-all stands for. Locked ones, and those that the search hides, are left alone.
 * @param {HTMLInputElement} tickAll
 */
function governedBy(tickAll) {
  const row = tickAll.closest("tr");
  if (tickAll.dataset.all === "row") return [...(row?.querySelectorAll("input") ?? [])].filter((box) => "openCell" in box.dataset);
  const column = tickAll.dataset.all === "column" ? tickAll.closest("th")?.cellIndex : undefined;
  return cells.filter((box) => !box.closest("tr")?.hidden && (column === undefined || box.closest("td")?.cellIndex === column));
}

function updateTickAlls() {
  for (const tickAll of tickAlls) {
    const governed = governedBy(tickAll);
    const ticked = governed.filter((box) => box.checked).length;
    tickAll.checked = ticked > 0 && ticked === governed.length;
    tickAll.indeterminate = ticked > 0 && ticked < governed.length;
    tickAll.disabled = governed.length === 0;
  }
}

search.addEventListener("input", () => {
  const rows = [...grid.tBodies[0].rows];
  const text = search.value.trim().toLowerCase();
  for (const row of rows) row.hidden = !row.dataset.doctype?.toLowerCase().includes(text);
  find("#none-found", HTMLElement).hidden = rows.some((row) => !row.hidden);
  updateTickAlls();
});

search.addEventListener("keydown", (event) => {
  if (event.key === "Enter") event.preventDefault();
});

form.addEventListener("change", ({ target }) => {
  if (target === search) return;
  if (target instanceof HTMLInputElement && target.dataset.all) {
    for (const box of governedBy(target)) box.checked = target.checked;
  }
  updateTickAlls();
  refreshPreview();
});

/** Posts the form as its Preview button would, and takes the preview from the page that comes back. */
const refreshPreview = latest(async (signal) => {
  if (!user.value) return preview.replaceChildren();
  const body = encode(new FormData(form));
  body.set("intent", "preview");
  const fresh = (await requestPage(form.action, { method: "POST", body, signal })).getElementById("preview");
  if (signal.aborted) return;
  const failure = create("p", { className: "notice bad" }, "The preview could not be loaded. Your changes are still here.");
  preview.replaceChildren(...(fresh?.children ?? [failure]));
});

find("#refresh", HTMLButtonElement).hidden = true;
// A box may have been ticked before this script arrived.
if (cells.some((box) => box.checked !== box.defaultChecked)) refreshPreview();
updateTickAlls();
