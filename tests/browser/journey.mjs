// From the printed code to a cluster, through its life, to its end.
import assert from "node:assert/strict";
import { cli, given, lab, origin, person, run, signIn } from "./support.mjs";

const ada = await person();
const { page, open, press, follow, fill, field, see, row, look, refused, download, tabTo } = ada;
const { keyboard } = page;
const MARKUP = "<img src=x onerror=alert(1)>";
const editor = page.getByRole("textbox", { name: "Definition" });
let token;

const stored = () => cli(token, "", "revision", "show", "homelab");
const succeeded = () => see(/^Job \d+ succeeded|Job \d+ succeeded\.$/);

async function write(text) {
  await press("YAML");
  await editor.click();
  await keyboard.press("Control+A");
  await keyboard.insertText(text);
}

async function typeInto(label, text) {
  await tabTo(label);
  await keyboard.type(text);
}

async function activate(name) {
  await see(name);
  await tabTo(name);
  await keyboard.press("Enter");
}

async function createAdminByKeyboard() {
  const sizes = [];
  page.on("response", (response) => sizes.push(Number(response.headers()["content-length"])));
  await open("/");
  await see("Welcome to Slipway");
  assert.ok(sizes.length > 2 && sizes.reduce((sum, size) => sum + size) <= 150_000, `the first load is ${sizes}`);
  await typeInto("Set-up code", "0000");
  await typeInto("Name", "ada");
  await refused(403, async () => {
    await typeInto("Password", `${given.password}\n`);
    await see("That is not the set-up code.");
  });
  await look("setup");
  await typeInto("Set-up code", `${given.setupCode}\n`);
}

async function connectBySigningIn() {
  await lab("/world", { rootCode: "246810" });
  await see("Where is Proxmox?");
  await look("first-run");
  await typeInto("Address of a Proxmox host", `${given.endpoints[0].url}/#v1:0\n`);
  await see(given.endpoints[0].fingerprint);
  await look("certificate");
  await activate("It matches");
  await activate("The 15 commands");
  await see("pveum role add Slipway");
  await activate("Mirrors");
  for (const [label, key] of Object.entries({
    "Image Factory": "imageFactory",
    "Chart repository": "charts",
    "Kubernetes releases": "kubernetesReleases",
    "Cloud images": "cloudImages",
  }))
    await typeInto(label, given.mirrors[key]);
  await typeInto("Site name", "lab");
  await refused("502|409", async () => {
    await typeInto("Proxmox password", "a guess\n");
    await see("authentication failure");
    await fill("Proxmox password", given.rootPassword);
    await keyboard.press("Enter");
    await see("Proxmox asks for the code");
  });
  await look("enrol");
  await typeInto("Code", "246810\n");
  await see("The token, storages and bridges are as Slipway needs them.");
  await page.locator("summary", { hasText: "stored" }).nth(1).waitFor();
  await look("site");
  await follow("Account of ada");
  await fill("Token name", MARKUP);
  await press("Create a token");
  token = await page.locator(".shell pre").innerText();
  await row(MARKUP).waitFor();
  await look("account");
}

async function planEveryPreset() {
  const summaries = {
    "Plain machines": "Create 3 nodes.",
    "With storage and GitOps": /^Create 6 nodes; install .*argocd/,
    "Highly available": "Create 5 nodes; install cilium.",
  };
  for (const [preset, summary] of Object.entries(summaries)) {
    await follow("Clusters");
    await follow(new RegExp(`^${preset}`));
    await see("Hosts afterwards");
    if (preset !== "Highly available") await look(`form-${preset.split(" ")[1]}`);
    await press("Plan");
    await see(summary);
  }
  await follow("Back to the definition");
  await field("Flavor").selectOption("kubeadm");
  await field("Image").selectOption("debian-13");
  await press("Plan");
  await see("Create 5 nodes; install cilium.");
  await follow("Clusters");
  await see("You have a definition that is not applied yet: Highly available.");
  await look("presets");
  await press("Discard");
}

async function editBothViews() {
  await activate("One node");
  await field("Talos version").selectOption("1.11.1");
  await fill("Memory", "600GiB");
  await see(/\d+ GiB short/);
  await fill("Memory", "8");
  await see("Write 8GiB or 8MiB.");
  await look("form-problem");
  await page.getByRole("button", { name: /^Line \d+: pools.cp.memory/ }).click();
  await editor.waitFor();
  await page.locator(".cm-lintRange-error").waitFor();
  await page.locator(".cm-line span", { hasText: /^gateway$/ }).hover();
  await see("The nodes' default gateway.");
  await look("editor");
  const text = await page.evaluate(() => JSON.parse(sessionStorage.getItem("draft:/new/lab/single")).text);
  await write(
    `# Mine.\n${text.replace(/memory: 8}/, `memory: 8GiB, description: "${MARKUP}"} # The only one.`)}${MARKUP}: 1\n`,
  );
  await see(`Unknown key "${MARKUP}".`);
  await keyboard.press("Shift+ArrowUp");
  await keyboard.type("timeouts:\n  bo");
  await keyboard.press("Control+Space");
  await page.getByRole("option", { name: "boot" }).click();
  await keyboard.insertText("15s # Short, for the test.");
  await see("No mistakes");
  await press("Form");
  await fill("Cores", "6");
  await press("Add a pool");
  // The text outlives a session that ends.
  await ada.context.clearCookies();
  await refused(401, async () => {
    await press("Plan").catch(() => undefined);
    await see("Sign in to Slipway");
    await look("sign-in");
  });
  await signIn(ada, "ada");
  await activate("Plan");
  await see("Create cp-1 and work-1; install cilium.");
  await see("No earlier job was like this one");
  await look("plan");
}

async function applyAndRetry() {
  await lab("/guests/homelab-work-1", { unplugged: true });
  await activate("Apply");
  await see(/Waiting \d+s for homelab-work-1 to answer/);
  await look("job");
  await ada.button("Retry").waitFor();
  await page.locator(".cause", { hasText: "Open the console of VM" }).waitFor();
  assert.equal(await field("Node").inputValue(), "work-1");
  await look("job-failed");
  await follow("A node does not boot");
  await page.locator("h2:target", { hasText: "A node does not boot" }).waitFor();
  await look("runbooks");
  await page.goBack();
  await follow("Clusters");
  await see("Job 1 failed.");
  await look("overview-failed");
  await page.goBack();
  await lab("/guests/homelab-work-1", { unplugged: false });
  await activate("Retry");
  await see("Job 2: apply");
  await see(/Waiting \d+s/);
  // No line is lost or doubled when the server dies under an open log.
  await refused("ERR_", async () => {
    process.kill(
      Number(await (await import("node:fs/promises")).readFile(`${given.folder}/server.pid`, "utf8")),
      "SIGKILL",
    );
    await succeeded();
  });
  const shown = (await download(() => press("Download"))).trim().split("\n");
  const words = (line) => line.trim().split(/\s+/).join(" ");
  assert.deepEqual(shown.map(words), cli(token, "", "job", "logs", "2").trim().split("\n").map(words));
  await fill("Search the log", "SUCCEEDED");
  await see(/^1 line$/);
  await look("job-done");
  assert.match(
    stored(),
    /^# Mine\.\n[\s\S]*# Keep these[\s\S]*cores: 6.*# The only one\.[\s\S]*15s # Short, for the test\./,
  );
}

async function scaleAndLookAround() {
  await activate("Open the cluster");
  await see("All 2 nodes are Ready.");
  await page.locator(".chip .bar").first().waitFor();
  await see("can go to");
  await look("cluster");
  const before = stored();
  await fill("Nodes in work", "2");
  await press("Scale work");
  await see("Going by earlier jobs");
  await press("Apply");
  await succeeded();
  assert.equal(stored(), before.replace("worker, count: 1", "worker, count: 2"));
  await follow("Open the cluster");
  await follow("Nodes");
  assert.match(await row(/^work-2/).innerText(), /pve\d\s+\d+[\s\S]*127\.10\.[\s\S]*02(:[0-9A-F]{2}){5}/);
  await look("nodes");
  await follow("work-2");
  await press("Log of kubelet");
  await see("kubelet is <b>up</b>");
  const { vmid, host } = (await lab("/state")).vms.find((vm) => vm.config.name === "homelab-work-2");
  assert.match(
    await page.getByRole("link", { name: /^Proxmox console/ }).getAttribute("href"),
    new RegExp(`\\?console=kvm.*vmid=${vmid}&node=${host}$`),
  );
  await look("node");
  await follow("Replace…");
  await see("All data on work-2 is lost.");
  await look("plan-replace");
  await follow("homelab");
  await follow("Manage");
  assert.match(await download(() => press("My kubeconfig")), /client-certificate-data/);
  assert.match(await download(() => press("Admin talosconfig")), /contexts/);
  await row(/^etcd authority.*valid/).waitFor();
  await look("manage");
}

async function meetAnotherEditor() {
  await follow("Edit definition");
  await page.getByLabel(/^Ingress/).waitFor();
  await fill("Cores", "8");
  cli(token, stored().replace(MARKUP, `${MARKUP} theirs`), "apply", "-f", "-", "--yes");
  await refused(409, async () => {
    await press("Plan");
    await see(/ada saved revision \d of this cluster while you were editing./);
  });
  await see(`${MARKUP} theirs`);
  await look("conflict");
  await press("I have merged their changes");
  await press("Plan");
  await see("needs a restart");
  await see(`${MARKUP} theirs`);
  await look("plan-change");
  await follow("Back to the definition");
  await press("Discard edits");
  await page.reload();
  await page.getByLabel(/^argocd/).check();
  await press("Plan");
  await see("Install argocd.");
  await press("Apply");
  await succeeded();
  await follow("Open the cluster");
  await follow("Add-ons and checks");
  await press("Show the first password");
  await row(/^argocd.*User admin.*[0-9a-f]{16}/).waitFor();
  await row(/^A pod resolves a name.*passed/).waitFor();
  await look("addons");
}

async function upgrade() {
  await follow("Overview");
  await follow("Upgrade…");
  await field("Wait for a maintenance window").check();
  await fill("Start", "2099-01-09T02:00");
  await look("plan-upgrade");
  await press("Schedule");
  await see("A plan waits for its window");
  await press("Unschedule");
  await follow("Upgrade…");
  await field("Pause after the first node").check();
  await press("Apply");
  await ada.button("Resume").waitFor();
  await look("job-paused");
  await follow("Open the cluster");
  await see("talos 1.11.1 and 1.12.6 (defined: 1.12.6)");
  await look("cluster-paused");
  await page.goBack();
  await press("Resume");
  await succeeded();
  await follow("Open the cluster");
  await see("talos 1.12.6");
  await follow("Snapshots");
  assert.ok((await download(() => follow("Download"))).includes("/registry/namespaces/argocd"));
  await look("snapshots");
  await follow("Restore…");
  await see("Set all of Kubernetes back to snapshot 1");
  await fill("Type homelab to confirm", "homelab");
  await look("plan-restore");
  await press("Restore");
  await succeeded();
  await follow("Open the cluster");
  await follow("Jobs and revisions");
  await look("revisions");
  await follow("Revision 3");
  await see(`${MARKUP} theirs`);
  await look("revision");
}

async function forgetAndAdopt() {
  await open("/clusters/homelab/manage");
  await download(() => press("Export with keys"));
  await page.getByText("Forget this cluster").click();
  await see(/This deletes its etcd snapshots: .*1 \(/);
  await fill("Type homelab to forget it", "homelab");
  await refused(404, async () => {
    await press("Forget");
    await page.waitForURL(`${origin}/`);
    await follow("Adopt a cluster");
  });
  await fill("Name", "homelab");
  await field("You have").selectOption("export");
  await field("Export").setInputFiles(`${given.folder}/homelab.export.json`);
  await look("adopt");
  await press("Show the plan");
  await see(/Take over 3 nodes; take over cilium/);
  await press("Adopt");
  await succeeded();
}

async function destroyWithASecondPerson() {
  await follow("Open the cluster");
  await follow("Edit definition");
  await field("A second person approves").selectOption("destructive");
  await press("Plan");
  await see("Change 1 setting.");
  await look("plan-setting");
  await press("Apply");
  await succeeded();
  await follow("People");
  await fill("Name", "bob");
  await field("Role on homelab").selectOption("operator");
  await press("Invite");
  const invitation = await page.locator(".shell pre").innerText();
  await look("people");

  await open("/clusters/homelab/manage");
  await follow("Destroy…");
  await see("This will be destroyed");
  assert.ok(await ada.button("Ask for approval").isDisabled());
  await look("plan-destroy");
  await typeInto("Type homelab to confirm", "homelab\n");
  await see("A plan for homelab waits for a second approval");
  assert.equal((await lab("/state")).vms.length, 3);

  const bob = await person();
  await bob.page.goto(invitation);
  await bob.look("join");
  await bob.fill("Password", given.password);
  await bob.press("Join");
  await bob.see("ada asked just now");
  assert.equal(await bob.page.getByRole("link", { name: "Audit" }).count(), 0);
  await bob.look("overview-approval");
  await bob.follow("Review");
  await bob.fill("Type homelab to confirm", "homelab");
  await bob.look("plan-approval");
  await follow("Audit");
  await bob.press("Approve");
  await bob.see(/Job \d+ succeeded/);
}

async function reviewTheAudit() {
  await fill("Who", "bob");
  await press("Filter");
  await row(/bob plan.approve homelab.*askedBy: ada/).waitFor();
  assert.equal(await row(/credential/).count(), 0);
  assert.match(await download(() => follow("Export CSV")), /"bob","plan.approve"/);
  await follow("Audit");
  await press("Verify the trail");
  await see(/All \d+ entries are as Slipway wrote them./);
  await see(MARKUP);
  await look("audit");
  await follow("History");
  await row(/destroy.*homelab gone.*ada approved by bob/).waitFor();
  await look("history");
  await field("State").selectOption("failed");
  await press("Filter");
  await row(/^Job 2/).waitFor({ state: "detached" });
  await row(/^Job 1: apply failed/).waitFor();
  assert.equal(await page.locator("main img").count(), 0);
  assert.ok(!cli(token, "", "audit", "export").includes(given.rootPassword));
}

await run(
  createAdminByKeyboard,
  connectBySigningIn,
  planEveryPreset,
  editBothViews,
  applyAndRetry,
  scaleAndLookAround,
  meetAnotherEditor,
  upgrade,
  forgetAndAdopt,
  destroyWithASecondPerson,
  reviewTheAudit,
);
