// Searches while the user types, by fetching the page that the form would lead to.

import { find } from "../shell/dom.js";
import { latest } from "../shell/latest.js";
import { encode, requestPage } from "../shell/request.js";

const form = find("#search", HTMLFormElement);

const search = latest(async (signal) => {
  const url = new URL(form.getAttribute("action") ?? "", location.href);
  url.search = String(encode([...new FormData(form)].filter(([, value]) => value)));
  const page = await requestPage(url, { signal });
  if (signal.aborted) return;
  // Whatever came instead of a list, such as the login form, is best shown as a page.
  if (!page.getElementById("results")) return location.assign(url);
  for (const part of page.querySelectorAll("[data-live]")) document.getElementById(part.id)?.replaceWith(part);
  history.replaceState(null, "", url);
  find("#announcement", HTMLElement).textContent = find("#range, #results h2", HTMLElement).textContent;
});

form.addEventListener("input", ({ target }) => {
  if (target instanceof HTMLInputElement && target.type === "search") search();
});

form.addEventListener("change", ({ target }) => {
  if (target instanceof Element && target.closest(".shortcut")) search();
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  search();
});
