// Trying something on the server, and reading the page afresh without leaving it.

import { find } from "../shell/dom.js";
import { request, requestPage } from "../shell/request.js";

/**
 * @typedef {{outcome: "done", location: string}
 *   | {outcome: "refused", problems: import("./model.js").Problem[], isUncertain?: boolean}
 *   | {outcome: "conflict", by: string, sheet: import("./model.js").Sheet}} Outcome
 */

/**
 * Never throws: whatever goes wrong is a refusal, and what was typed stays.
 * @param {string} url
 * @param {BodyInit} body
 * @returns {Promise<Outcome>}
 */
export async function attempt(url, body) {
  try {
    return await request(url, { method: "POST", body });
  } catch (error) {
    const isRefusal = error instanceof Error && !(error instanceof TypeError);
    const text = isRefusal ? error.message : "The site did not answer. Check your connection, then try again.";
    // The user may have signed in again in another tab, which gives the next try a new token.
    if (isRefusal) await refresh();
    // The work may have been done, and only its answer lost. A 503 says that it was not.
    const isUncertain = !isRefusal || (Number(error.cause) >= 500 && error.cause !== 503);
    return { outcome: "refused", problems: [{ text }], isUncertain };
  }
}

/** Reloads the attachments, the shares, the timeline and the CSRF token. */
export async function refresh() {
  const fresh = await requestPage(location.href, { redirect: "manual" });
  if (!fresh.getElementById("document")) return;
  const focused = document.activeElement?.id;
  for (const region of fresh.querySelectorAll("[data-region]")) document.getElementById(region.id)?.replaceWith(region);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  const token = (/** @type {Document} */ page) => find("meta[name=csrf-token]", HTMLMetaElement, page);
  token(document).content = token(fresh).content;
}
