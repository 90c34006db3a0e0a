// A first run in Chromium, as a person would do it. Reads the demo's details from standard input.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const { chromium } = createRequire(new URL("../../web/", import.meta.url))("playwright-core");
const given = JSON.parse(readFileSync(0, "utf8"));
const lab = async (path, body) =>
  (await fetch(given.url + path, body && { method: "POST", body: JSON.stringify(body) })).json();

const browser = await chromium.launch({ executablePath: given.chromium, args: ["--disable-quic"] });
const context = await browser.newContext({ ignoreHTTPSErrors: true, viewport: { width: 1280, height: 860 } });
const page = await context.newPage();
page.setDefaultTimeout(150_000);
const complaints = [];
page.on("pageerror", (error) => complaints.push(error.message));
// Chromium's own editing commands try inline styles when text is typed over a selection. Nothing else may be blocked.
page.on(
  "console",
  (message) =>
    /^(?!Applying inline style).*Content Security Policy/.test(message.text()) && complaints.push(message.text()),
);
page.on(
  "request",
  (request) =>
    /^(data|blob):/.test(request.url()) ||
    request.url().startsWith(given.env.SLIPWAY_URL) ||
    complaints.push(request.url()),
);

const press = (name) => page.getByRole("button", { name, exact: true }).click();
const follow = (name) => page.getByRole("link", { name, exact: true }).first().click();
const fill = (label, text) => page.getByLabel(label).first().fill(text);
const see = (text) => page.getByText(text).first().waitFor();
const shot = (name) =>
  given.screenshots && page.screenshot({ path: `${given.screenshots}/${name}.png`, fullPage: true });

async function write(text) {
  await page.getByRole("textbox", { name: "Definition" }).click();
  await page.keyboard.press("Control+A");
  await page.keyboard.insertText(text);
}

async function createAdmin() {
  await page.goto(given.env.SLIPWAY_URL);
  await fill("Set-up code", "0000");
  await fill("Name", "ada");
  await fill("Password", given.password);
  await press("Create the admin");
  await see("That is not the set-up code.");
  await shot("setup");
  await fill("Set-up code", given.setupCode);
  await press("Create the admin");
}

async function connectSite() {
  await follow("Connect a site");
  let token;
  for (const command of (await page.locator(".shell pre").innerText()).split("\n"))
    if (!command.startsWith("#")) token = await lab("/shell", { command });
  await fill("Address of a Proxmox host", given.endpoints[0].url);
  await press("Fetch the certificate");
  await see(given.endpoints[0].fingerprint);
  await shot("connect");
  await press("It matches");
  await fill("Site name", "lab");
  await fill("Token secret", token.value);
  await page.getByText("Storage and mirrors").click();
  await fill("Image Factory", given.mirrors.imageFactory);
  await fill("Chart repository", given.mirrors.charts);
  await press("Check and save");
  await see("The token, storages and bridges are as Slipway needs them.");
  await page.locator("summary", { hasText: "proxmox-ccm" }).click();
  for (const command of (await page.locator(".shell pre").first().innerText()).split("\n"))
    token = await lab("/shell", { command });
  await fill("Token secret for proxmox-ccm", token.value);
  await press("Save the token for proxmox-ccm");
  await page.locator("summary", { hasText: "stored" }).waitFor();
  await shot("site");
}

async function writeDefinition() {
  await follow("New cluster");
  await see("No mistakes in the text.");
  await write(given.definition.replace("memory: 8GiB", "memory: 8").replace("cores:", "<img src=x>:"));
  await see("Write 8GiB or 8MiB.");
  await see("Line 17: pools.work.memory");
  await see('Unknown key "<img src=x>".');
  await shot("editor");
  await write(`${given.definition}timeouts:\n  bo`);
  await page.keyboard.press("Control+Space");
  await page.getByRole("option", { name: "boot" }).click();
  await page.keyboard.insertText("20s");
  await see("No mistakes in the text.");
  // The text outlives a session that ends.
  await context.clearCookies();
  await press("Plan");
  await fill("Name", "ada");
  await fill("Password", given.password);
  await press("Sign in");
  await see("boot: 20s");
  await press("Plan");
  await see("6 to create.");
  await shot("plan");
}

async function applyAndRetry() {
  await lab("/guests/homelab-work-2", { unplugged: true });
  await press("Apply");
  await see(/Waiting \d+s for homelab-work-2 to answer/);
  await shot("job");
  await page.getByRole("button", { name: "Retry" }).waitFor();
  await see("Open the console of VM 412");
  await shot("failed");
  await lab("/guests/homelab-work-2", { unplugged: false });
  await press("Retry");
  await see("Job 2 succeeded.");
}

async function useCluster() {
  await follow("Open the cluster");
  await see("All 5 nodes are Ready.");
  assert.match(
    await page.getByRole("row", { name: /^work-2/ }).innerText(),
    /pve3\s+412[\s\S]*\.42[\s\S]*02(:[0-9A-F]{2}){5}/,
  );
  for (const kind of ["kubeconfig", "talosconfig"]) {
    const [download] = await Promise.all([page.waitForEvent("download"), press(`Download ${kind}`)]);
    await download.saveAs(`${given.folder}/${download.suggestedFilename()}`);
  }
  await shot("cluster");
  await page.emulateMedia({ colorScheme: "dark" });
  const { writes } = await lab("/report");
  await follow("Edit definition");
  await press("Plan");
  await see("No changes.");
  await page.goto(`${given.env.SLIPWAY_URL}/clusters/homelab/plan/destroy`);
  await see("This will be destroyed");
  assert.ok(await page.getByRole("button", { name: "Destroy" }).isDisabled());
  await shot("destroy");
  assert.equal((await lab("/report")).writes, writes);
  await follow("History");
  await follow("Job 1: apply");
  await see("Job 1 failed.");
  await follow("Audit");
  await see("credential.read");
  await follow("Clusters");
  await see("All 5 nodes are Ready.");
  await shot("clusters");
}

let colleague;

async function meetAnotherEditor() {
  await follow("Settings");
  await fill("Token name", "colleague");
  await press("Create a token");
  colleague = /slipway_\w+/.exec(await page.locator(".shell pre").innerText())[0];
  await shot("settings");
  await page.goto(`${given.env.SLIPWAY_URL}/clusters/homelab/edit`);
  await write(given.definition.replace("tags: [gpu]", "tags: [mine], cores: 4"));
  execFileSync("slipway", ["apply", "-f", "-", "--yes"], {
    input: given.definition.replace("[gpu]", "[theirs]"),
    env: { ...process.env, SLIPWAY_TOKEN: colleague },
  });
  await press("Plan");
  await see("ada saved revision 2 of this cluster while you were editing.");
  await see("[theirs]");
  await shot("conflict");
  await press("I have merged their changes");
  await press("Plan");
  await see("needs a restart");
  await shot("change");
}

async function addGitOps() {
  await follow("Settings");
  await fill("Secret name", "git-token");
  await fill("Secret value", "hunter2");
  await press("Store the secret");
  await page.getByRole("row", { name: /^git-token/ }).waitFor();
  await page.goto(`${given.env.SLIPWAY_URL}/clusters/homelab/revisions/2`);
  await see("[theirs]");
  await follow("homelab");
  await follow("Edit definition");
  await write(
    `${given.definition}addons:\n  argocd: {repository: "https://git.example.com/a.git", password: git-token}\n`,
  );
  await press("Plan");
  await see("Install argocd with helm.");
  await shot("addon-plan");
  await press("Apply");
  await follow("Open the cluster");
  await press("Show the first password");
  await page.getByRole("row", { name: /^argocd.*https:\/\/127.*[0-9a-f]{16}/ }).waitFor();
  await shot("addons");
  await press("Verify");
  await page.getByRole("row", { name: /^A pod resolves a name.*passed/ }).waitFor();
  await shot("verify");
}

async function snapshotAndUpgrade() {
  await follow("Open the cluster");
  await press("Take a snapshot");
  await follow("Open the cluster");
  const [download] = await Promise.all([page.waitForEvent("download"), follow("Download")]);
  assert.ok(readFileSync(await download.path()).includes("/registry/namespaces/argocd"));
  await page.getByRole("row", { name: /^etcd authority.*valid/ }).waitFor();
  await follow("Restore");
  await see("Set all of Kubernetes back to snapshot 1");
  await shot("restore");
  const edited = execFileSync("slipway", ["revision", "show", "homelab"], {
    env: { ...process.env, SLIPWAY_TOKEN: colleague },
  })
    .toString()
    .replace("version: 1.12.6", "version: 1.12.6, extensions: [siderolabs/iscsi-tools]");
  const plan = async () => {
    await page.goto(`${given.env.SLIPWAY_URL}/clusters/homelab/edit`);
    await write(edited);
    await press("Plan");
  };
  await plan();
  await page.getByLabel("Wait for a maintenance window").check();
  await fill("Start", "2099-01-09T02:00");
  await shot("upgrade-plan");
  await press("Schedule");
  await see("A plan waits for its window");
  await shot("scheduled");
  await press("Unschedule");
  await plan();
  await page.getByLabel("Pause after the first node").check();
  await press("Apply");
  await page.getByRole("button", { name: "Resume" }).waitFor();
  await shot("paused");
  await press("Cancel");
  await follow("Clusters");
  await page.locator(".tile").click();
  await follow("Roll back");
  await press("Roll back");
}

async function forgetAndAdopt() {
  await follow("Open the cluster");
  await page.getByText("Forget this cluster").click();
  await fill("Type homelab to forget it", "homelab");
  await press("Forget");
  await page.waitForURL(`${given.env.SLIPWAY_URL}/`);
  await page.goto(`${given.env.SLIPWAY_URL}/adopt`);
  await fill("Name", "homelab");
  await page.getByLabel("talosconfig").setInputFiles(`${given.folder}/homelab.talosconfig`);
  await fill("Or a Proxmox tag", "homelab");
  await press("Show the plan");
  await see("5 to adopt.");
  await shot("adopt");
  await press("Adopt");
  await follow("Open the cluster");
  await see("All 5 nodes are Ready.");
}

try {
  for (const part of [
    createAdmin,
    connectSite,
    writeDefinition,
    applyAndRetry,
    useCluster,
    meetAnotherEditor,
    addGitOps,
    snapshotAndUpgrade,
    forgetAndAdopt,
  ])
    await part();
  assert.deepEqual(complaints, []);
} catch (error) {
  console.error(await page.locator("body").innerText(), complaints);
  throw error;
} finally {
  await browser.close();
}
