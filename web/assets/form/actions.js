// Sends the page's other forms without leaving it, so that a refusal loses nothing.
//   data-act="leave"  success loads the page that the server names
//   data-act="stay"   success only refreshes what is beside the document

import { on } from "../shell/dom.js";
import { encode } from "../shell/request.js";
import { leave } from "./leave.js";
import { list, mark } from "./problems.js";
import { attempt, refresh } from "./server.js";

on("submit", "form[data-act]", async (form, event) => {
  event.preventDefault();
  if (!(form instanceof HTMLFormElement) || form.ariaBusy) return;
  const url = event.submitter?.getAttribute("formaction") ?? form.getAttribute("action") ?? "";
  // The token goes in a header instead, where it is always the newest.
  const fields = [...new FormData(form, event.submitter)].filter(([name]) => name !== "csrf_token");
  form.ariaBusy = "true";
  const answer = await attempt(url, encode(fields));
  if (answer.outcome === "done" && form.dataset.act === "leave") return leave(answer.location);
  form.ariaBusy = null;

  const notice = form.querySelector("[role=alert]");
  if (answer.outcome === "refused") {
    const heading = answer.isUncertain ? "The site did not confirm that." : "That did not work.";
    if (notice instanceof HTMLElement) return list(heading, answer.problems, { notice });
    if (form.dataset.act === "leave") mark(answer.problems);
    return list(heading, answer.problems);
  }
  notice?.setAttribute("hidden", "");
  form.reset();
  form.closest("dialog")?.close();
  await refresh();
});
