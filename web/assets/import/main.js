// Previewing a spreadsheet, and importing the same bytes with the same options once that is confirmed.

import { find } from "../shell/dom.js";
import { encode } from "../shell/request.js";
import { hideOutcome, showFailure, showReport } from "./outcome.js";
import { send } from "./send.js";

const form = find("#import", HTMLFormElement);
const picker = find("#file", HTMLInputElement);
const running = find("#running", HTMLElement);
const bar = find("#progress", HTMLProgressElement);
const label = find("#progress-label", HTMLElement);

/** @type {{bytes: ArrayBuffer, options: URLSearchParams} | undefined} */
let previewed;

form.addEventListener("input", hideOutcome);

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const file = picker.files?.[0];
  const most = Number(form.dataset.mostBytes);
  if (!file) return;
  if (file.size > most) return showFailure(`A file may have at most ${(most / 1e6).toFixed(1)} MB. Split it into several.`);
  const bytes = await file.arrayBuffer().catch(() => undefined);
  if (!bytes) {
    picker.value = "";
    return showFailure(`${file.name} has changed since you chose it. Choose it again.`);
  }
  previewed = { bytes, options: encode(new FormData(form)) };
  await run(false);
});

find("#confirm", HTMLElement).addEventListener("click", () => run(true));

addEventListener("beforeunload", (event) => {
  if (!running.hidden) event.preventDefault();
});

/** @param {boolean} isConfirmed */
async function run(isConfirmed) {
  if (!previewed || !running.hidden) return;
  const verb = isConfirmed ? "Importing" : "Checking";
  hideOutcome();
  setRunning(true);
  label.textContent = `${verb}…`;
  bar.removeAttribute("value");
  const url = `${form.action}?${previewed.options}${isConfirmed ? "&confirmed=1" : ""}`;
  const outcome = await send(url, previewed.bytes, (done, total) => {
    label.textContent = `${verb} row ${done.toLocaleString("en")} of ${total.toLocaleString("en")}…`;
    Object.assign(bar, { max: total, value: done });
  });
  setRunning(false);
  if (!outcome) {
    const advice = isConfirmed ? "Either all or none of the file was imported: look at the list before you try again." : "Try again.";
    showFailure(`The connection to the site was lost. ${advice}`);
  } else if ("error" in outcome) {
    showFailure(outcome.error);
  } else {
    showReport(outcome.report, isConfirmed);
    // A second run would create its new documents twice.
    if (isConfirmed && outcome.report.problem_count === 0) picker.value = "";
  }
}

/** @param {boolean} isRunning */
function setRunning(isRunning) {
  running.hidden = !isRunning;
  find("#choices", HTMLFieldSetElement).disabled = isRunning;
}
