// A throwaway site, and real browser pages that visit it.
//
//   const site = await Site.start({ demo: true });
//   after(() => site.stop());
//   test("…", async (t) => {
//     const page = await site.visit(t, ACCOUNTANT, "/app/sales-invoice");
//     await assertAccessible(page);
//   });

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";

import axe from "axe-core";
import { chromium } from "playwright-core";

/** @import { Browser, BrowserContext, BrowserContextOptions, Page } from "playwright-core" */

/** The password of Administrator. Give it to your own users as `new_password`. */
export const PASSWORD = "a lantern by the quiet harbour 42";
export const ADMINISTRATOR = "Administrator";
/** The demo's users. The seller sees the North territory alone. */
export const ACCOUNTANT = "accountant@example.com";
export const SELLER = "sales@example.com";
/** Options of {@link Site.visit}. */
export const PHONE = { viewport: { width: 390, height: 800 }, hasTouch: true };

const BINARY = process.env.SYNAPSE_BIN ?? fileURLToPath(new URL("../../target/debug/synapse", import.meta.url));

export class Site {
  url = "";
  #folder = mkdtempSync(join(tmpdir(), "synapse-browser-"));
  /** @type {import("node:child_process").ChildProcess[]} */
  #servers = [];
  /** @type {Record<string, string>} */
  #variables = {};
  /** @type {Browser | undefined} */
  #browser;
  /** @type {Map<string, Awaited<ReturnType<BrowserContext["cookies"]>>>} */
  #sessions = new Map();

  /**
   * Serves the demo, or else a site as `init` leaves it, with `apps` and `documents` added.
   * @param {{demo?: boolean, apps?: string[], documents?: object[], environment?: Record<string, string>}} [options]
   */
  static async start({ demo = false, apps = [], documents = [], environment = {} } = {}) {
    const site = new Site();
    site.#variables = environment;
    try {
      const address = await freeAddress();
      site.url = `http://${address}`;
      if (!demo) site.cli("init", "--url", site.url);
      await site.#serve(demo ? "demo" : "serve", address);
      for (const app of apps) site.cli("app", "install", app);
      if (documents.length > 0) site.load(documents);
      return site;
    } catch (error) {
      await site.stop();
      throw error;
    }
  }

  async stop() {
    await this.#browser?.close();
    for (const server of this.#servers) if (server.kill("SIGKILL")) await once(server, "exit");
    rmSync(this.#folder, { recursive: true });
  }

  /** Serves the same site from one more process, and returns the URL of that one. */
  async addNode() {
    const address = await freeAddress();
    await this.#serve("serve", address);
    return `http://${address}`;
  }

  /**
   * Runs a command that must succeed, and returns what it printed.
   * @param {string[]} words
   */
  cli(...words) {
    return execFileSync(BINARY, words, { env: this.#environment(), encoding: "utf8", stdio: "pipe" });
  }

  /** @param {object[]} documents */
  load(documents) {
    const fixture = join(this.#folder, "fixture.json");
    writeFileSync(fixture, JSON.stringify(documents));
    this.cli("import", fixture);
  }

  /**
   * Opens `path` as `user` until the test ends. The test fails if the console is not clean.
   * @param {{after(hook: () => Promise<void>): void}} test
   * @param {string | null} user With null, nobody is signed in.
   * @param {string} path
   * @param {BrowserContextOptions} [options]
   */
  async visit(test, user, path, options = {}) {
    this.#browser ??= await launch();
    const context = await this.#browser.newContext({ baseURL: this.url, ...options });
    /** @type {string[]} */
    const complaints = [];
    context.on("weberror", (thrown) => complaints.push(String(thrown.error())));
    context.on("console", (message) => {
      // Chromium logs every refusal, although a page that refuses is working as it should.
      const isRefusal = /status of (400|403|409|422)/.test(message.text());
      if (!isRefusal) complaints.push(`${message.text()} (${message.location().url})`);
    });
    test.after(async () => {
      await context.close();
      assert.deepEqual(complaints, []);
    });
    const page = await context.newPage();
    if (user !== null) await this.#signIn(page, user);
    await page.goto(path);
    return page;
  }

  /**
   * @param {Page} page
   * @param {string} user
   */
  async #signIn(page, user) {
    const session = this.#sessions.get(user);
    if (session) return page.context().addCookies(session);
    const file = join(this.#folder, "site", "demo-logins.json");
    const passwords = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : {};
    await page.goto("/login?next=/app");
    await page.getByLabel("Email or user name").fill(user);
    await page.getByLabel("Password").fill(passwords[user] ?? PASSWORD);
    await page.getByRole("button", { name: "Sign in" }).click();
    await page.waitForURL("/app");
    this.#sessions.set(user, await page.context().cookies());
  }

  /**
   * @param {string} command
   * @param {string} address
   */
  async #serve(command, address) {
    const server = spawn(BINARY, [command, "--listen", address], { env: this.#environment() });
    this.#servers.push(server);
    let output = "";
    for (const stream of [server.stdout, server.stderr]) stream.on("data", (text) => (output += text));
    const isReady = () => fetch(`http://${address}/healthz`).then((reply) => reply.ok, () => false);
    while (!(await isReady())) {
      assert((server.exitCode ?? server.signalCode) === null, `The server did not start:\n${output}`);
      await setTimeout(25);
    }
  }

  /** Leaves out the developer's own settings, which could point a test at a real database. */
  #environment() {
    const others = Object.entries(process.env).filter(([name]) => !name.startsWith("SYNAPSE_"));
    const own = { SYNAPSE_SITE: join(this.#folder, "site"), SYNAPSE_ADMIN_PASSWORD: PASSWORD, SYNAPSE_WRITE_WAIT_SECONDS: "120" };
    return { ...Object.fromEntries(others), ...own, ...this.#variables };
  }
}

/**
 * Fails if axe-core finds a serious or critical violation on the page as it stands.
 * @param {Page} page
 */
export async function assertAccessible(page) {
  await page.evaluate(axe.source);
  /** @type {axe.AxeResults} */
  const { violations } = await page.evaluate("axe.run({ resultTypes: ['violations'], preload: false })");
  const grave = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  assert.deepEqual(grave.map(({ help, nodes }) => `${help}: ${nodes.map((node) => node.html).join(" ")}`), []);
}

/** Below the ports that the system hands out, one of which could be gone before the server starts. */
async function freeAddress() {
  for (;;) {
    const port = randomInt(22_000, 32_000);
    const probe = createServer().listen(port, "127.0.0.1");
    try {
      await once(probe, "listening");
    } catch (error) {
      if (/** @type {NodeJS.ErrnoException} */ (error).code === "EADDRINUSE") continue;
      throw error;
    }
    await once(probe.close(), "close");
    return `127.0.0.1:${port}`;
  }
}

function launch() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const executablePath = process.env.CHROMIUM ?? folders.map((folder) => join(folder, "chromium")).find(existsSync);
  assert(executablePath, "Put chromium on PATH, or name a browser in CHROMIUM.");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}
