/**
 * Asks the desk for JSON, with the CSRF token. A refusal is thrown as an Error in the server's words,
 * with the status as its cause.
 * @param {string} url
 * @param {RequestInit} [options]
 * @returns {Promise<any>}
 */
export async function request(url, options = {}) {
  return (await respond(url, options)).json();
}

/**
 * The same, for an answer that is read as it arrives.
 * @param {string} url
 * @param {RequestInit} options
 */
export async function respond(url, options) {
  const headers = new Headers(options.headers);
  headers.set("Accept", "application/json");
  headers.set("X-CSRF-Token", document.querySelector("meta[name=csrf-token]")?.getAttribute("content") ?? "");
  const response = await fetch(url, { ...options, headers });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({}));
  throw new Error(refusal.error ?? `The site answered with status ${response.status}.`, { cause: response.status });
}

/**
 * Asks for a page, to take parts from. It is empty if none came.
 * @param {string | URL} url
 * @param {RequestInit} options
 */
export async function requestPage(url, options) {
  const html = await fetch(url, options).then((response) => (response.ok ? response.text() : "")).catch(() => "");
  return new DOMParser().parseFromString(html, "text/html");
}

/**
 * Fields as a form without files would send them.
 * @param {Iterable<[string, FormDataEntryValue]>} fields
 */
export function encode(fields) {
  return new URLSearchParams([...fields].map(([name, value]) => [name, String(value)]));
}
