// Chromium on a demo, whose details come on standard input.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

export const fromWeb = createRequire(new URL("../../web/", import.meta.url));
export const given = JSON.parse(readFileSync(0, "utf8"));
export const origin = given.env.SLIPWAY_URL;
export const lab = async (path, body) =>
  (await fetch(given.url + path, body && { method: "POST", body: JSON.stringify(body) })).json();
export const cli = (token, input, ...words) =>
  execFileSync("slipway", words, { input, env: { ...process.env, SLIPWAY_TOKEN: token } }).toString();

const browser = await fromWeb("playwright-core").chromium.launch({
  executablePath: given.chromium,
  args: ["--disable-quic"],
});
const axe = readFileSync(fromWeb.resolve("axe-core/axe.min.js"), "utf8");
const LOOKS = [
  [390, "dark"],
  ...(given.screenshots
    ? [
        [390, "light"],
        [1440, "dark"],
      ]
    : []),
  [1440, "light"],
];
const complaints = [];
const pages = [];

/** A person with a browser of their own. */
export async function person(...otherOrigins) {
  const context = await browser.newContext({
    ignoreHTTPSErrors: true,
    reducedMotion: "reduce",
    viewport: { width: 1440, height: 900 },
  });
  const page = await context.newPage();
  let refusal = 0;
  pages.push(page);
  page.setDefaultTimeout(Number(process.env.SLIPWAY_BROWSER_PATIENCE ?? 150_000));
  const questions = [];
  page.on("dialog", (dialog) => {
    questions.push(dialog.message() || dialog.type());
    return /confirm|beforeunload/.test(dialog.type()) ? dialog.accept() : complaints.push(dialog.message());
  });
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on(
    "console",
    (message) =>
      message.type() === "error" &&
      !(refusal && message.text().match(refusal)) &&
      complaints.push(`${message.text()} ${message.location().url}`),
  );
  page.on(
    "request",
    (request) =>
      ["data:", "blob:", origin, ...otherOrigins].some((start) => request.url().startsWith(start)) ||
      complaints.push(request.url()),
  );
  const button = (name) => page.getByRole("button", { name, exact: true }).first();
  const link = (name) => page.getByRole("link", { name, exact: typeof name === "string" }).first();
  const field = (label) => page.getByLabel(label, { exact: true }).first();
  return {
    page,
    context,
    questions,
    button,
    field,
    open: (path) => page.goto(origin + path),
    press: (name) => button(name).click(),
    follow: (name) => link(name).click(),
    fill: (label, text) => field(label).fill(text),
    see: (text) => page.getByText(text).first().waitFor(),
    row: (name) => page.getByRole("row", { name }).first(),
    async download(act) {
      const [file] = await Promise.all([page.waitForEvent("download"), act()]);
      await file.saveAs(`${given.folder}/${file.suggestedFilename()}`);
      return readFileSync(await file.path(), "latin1");
    },
    /** Chromium logs each refused request, which is no fault where the test asks for one. */
    async refused(status, work) {
      refusal = `Failed to load resource.*(${status})`;
      await work();
      refusal = 0;
    },
    async tabTo(name) {
      for (let presses = 0; presses < 80; presses++) {
        const focused = await page.evaluate(() => {
          const { labels, ariaLabel, textContent, tagName } = document.activeElement;
          return /MAIN|BODY/.test(tagName) ? "" : (labels?.[0]?.textContent ?? ariaLabel ?? textContent);
        });
        if (focused.trim().startsWith(name)) return;
        await page.keyboard.press("Tab");
      }
      assert.fail(`the keyboard does not reach ${name}`);
    },
    /** Checks the view as it is now with axe, on a phone and on a desktop. */
    async look(name, loaded = true) {
      if (loaded) await page.locator(".loading").first().waitFor({ state: "detached" });
      await page.evaluate(`window.axe || (() => {${axe}\n})(); 0`);
      for (const [width, colorScheme] of LOOKS) {
        await page.setViewportSize({ width, height: 900 });
        await page.emulateMedia({ colorScheme });
        if (given.screenshots)
          await page.screenshot({
            path: `${given.screenshots}/${name}-${width}-${colorScheme}.png`,
            fullPage: true,
            caret: "initial",
          });
        const findings = await page.evaluate(async () => {
          const { violations } = await axe.run({ preload: false, resultTypes: ["violations"] });
          const serious = violations
            .filter(({ impact }) => /serious|critical/.test(impact))
            .map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
          return document.documentElement.scrollWidth > innerWidth
            ? [...serious, "the page scrolls sideways"]
            : serious;
        });
        complaints.push(...findings.map((finding) => `${name} at ${width}, ${colorScheme}: ${finding}`));
      }
    },
  };
}

export async function signIn({ fill, press }, name, password = given.password) {
  await fill("Name", name);
  await fill("Password", password);
  await press("Sign in");
}

export async function run(...parts) {
  try {
    for (const part of parts) await part();
    assert.deepEqual(complaints, []);
  } catch (error) {
    for (const page of pages)
      console.error(
        (await page.locator("body").innerText()).slice(0, 1200),
        await page.locator(".notice").allInnerTexts(),
      );
    console.error(complaints);
    throw error;
  } finally {
    await browser.close();
  }
}
