// The editor's form on a definition as people write them, and what the other forms must not lose.
import assert from "node:assert/strict";
import { lab, person, run, signIn } from "./support.mjs";

const admin = await person();
const { page, open, press, follow, fill, field, see, row, look, refused, questions } = admin;
const draft = () => page.evaluate(() => JSON.parse(sessionStorage.getItem("draft:/new/lab/machines")).text);
const noteOf = (label) => field(label).locator("..");

const PASTED = `name: homelab
site: lab
protect: no # Not yet.
os:
  flavor: linux
  image: debian-13
  cloudConfig: {write_files: [{path: /srv/id, permissions: 0644, content: 12345678901234567890}]}
ssh:
  authorizedKeys:
    # Ada's.
    - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIExample ada
network: {subnet: 192.0.2.0/24, gateway: 192.0.2.1, nodeRange: 192.0.2.11-192.0.2.99}
pools:
  box: &big {memory: 256MiB, tags: [007], dataDisks: [{size: 1GiB}, {size: 2GiB, mount: yes}]}
  more: *big
`;

async function editInPlace() {
  await open("/new/lab/machines");
  await signIn(admin, "admin");
  await press("YAML");
  await page.getByRole("textbox", { name: "Definition" }).click();
  await page.keyboard.press("Control+A");
  await page.keyboard.insertText(PASTED);
  await see("Key 1 is cut off");
  await press("Form");
  await noteOf("Name").getByText("There is already a cluster named homelab. Give the new").waitFor();
  await noteOf("Public SSH keys").getByText("Copy the whole line").waitFor();
  await noteOf("Memory")
    .getByText(/^Warning: .* Give it at least 512MiB./)
    .waitFor();
  assert.equal(await page.getByLabel(/^Protect it/).isChecked(), false);
  await look("form-pasted");
  await fill("Data disk data1", "3GiB");
  await page.getByLabel(/^Protect it/).check();
  const edited = PASTED.replace("1GiB", "3GiB").replace("protect: no", "protect: true");
  await page.waitForFunction(() => sessionStorage.getItem("draft:/new/lab/machines").includes("protect: true"));
  assert.equal(await draft(), edited);
  await press("Remove box");
  assert.match(questions.at(-1), /pool box .* memory, tags, dataDisks/);
  await admin.button("Remove box").waitFor({ state: "detached" });
  assert.equal(await field("Data disk data2").inputValue(), "2GiB");
}

async function keepTheDraft() {
  await follow("New cluster");
  await follow(/^One node/);
  await see("Hosts afterwards");
  await follow("Clusters");
  await follow("Go on with it");
  await see("Key 1 is cut off");
  assert.match(await draft(), /more: &big {memory: 256MiB, tags: \[007]/);
  await page.reload();
  assert.equal(questions.at(-1), "beforeunload");
  await press("Discard edits");
  await see("Hosts afterwards");
}

async function addNetworksAndAPatch() {
  await follow("New cluster");
  await follow(/^One node/);
  await fill("Subnet", "192.0.2.0/24");
  await fill("Gateway", "192.0.2.1");
  await fill("API address", "192.0.2.10");
  await fill("Node addresses", "192.0.2.11-99");
  await fill("Load balancer addresses", "198.51.100.0/24, 192.0.2.200-220");
  await noteOf("Load balancer addresses").getByText("announce it with network.bgp").waitFor();
  await page.getByLabel(/^BGP/).check();
  await fill("The cluster's AS number", "64513");
  await noteOf("Address of router 1").getByText("This is needed.").waitFor();
  await fill("Address of router 1", "192.0.2.1");
  await fill("AS number of router 1", "64512");
  await page.getByText("More hardware").click();
  await field("In backups").selectOption("Off");
  await fill("Kernel arguments", "quiet console=ttyS0,115200");
  await page.getByText("Static routes").click();
  await press("Add a route");
  await fill("Destination of route 1", "203.0.113.0/24");
  await fill("Router of route 1", "192.0.2.2");
  await page.getByLabel(/^IPv6 Beside/).check();
  await fill("IPv6 subnet", "fd00:1::/64");
  await fill("Name", "routed");
  await page.getByText("Files", { exact: true }).click();
  const patch = (text) => ({ name: "own.yaml", mimeType: "text/yaml", buffer: Buffer.from(text) });
  await field("Add a Talos patch for every node").setInputFiles(patch("machine:\r\n  type: worker\r\n"));
  await see("This patch sets machine.type");
  await field("own.yaml").setInputFiles(patch('machine: {sysctls: {vm.swappiness: "1"}}\n'));
  await see("No mistakes");
  await look("form-networks");
  const text = await page.evaluate(() => Object.values(sessionStorage).join());
  assert.match(text, /diskOptions: {backup: false}.*kernelArgs: \[quiet, \\"console=ttyS0,115200\\"]/);
  await press("Discard edits");
}

async function useTheOtherForms() {
  await follow("Sites");
  await follow(/^lab/);
  await see("are as Slipway needs them.");
  await lab("/faults", [{ match: "GET /version", effect: "hold" }]);
  await press("Check again");
  await page.locator("[aria-busy=true]").waitFor();
  await lab("/faults", []);
  await lab("/hosts/pve3", { online: false });
  await page.reload();
  await page.getByText("Is it gone for good?").click();
  await fill("Type pve3 to confirm", "pve3");
  await look("host-offline");
  await press("Declare it lost");
  await see(/^.?lost$/);
  await lab("/hosts/pve3", { online: true });
  await follow("Edit");
  await press("Check and save");
  await see("are as Slipway needs them.");
  await page.setViewportSize({ width: 390, height: 400 });
  await follow("People");
  await fill("Name", "Ada Lovelace");
  await refused(400, async () => {
    await press("Invite");
    await see(/^Name must be up to 64/);
  });
  await row(/^admin/)
    .getByRole("button", { name: "Roles" })
    .click();
  await page.waitForFunction(() => {
    const { top } = document.activeElement.getBoundingClientRect();
    return document.activeElement.name === "role" && top > 0 && top < innerHeight;
  });
}

async function stopAskingAndSayWhatIsOld() {
  let asked = 0;
  await page.clock.install();
  page.on("request", (request) => request.url().includes("/api/v1/jobs/99") && asked++);
  await refused("404|ERR_", async () => {
    await open("/jobs/99");
    await see("There is no job 99.");
    await page.clock.runFor(60_000);
    await follow("Clusters");
    await see("Job 1 is running");
    assert.equal(asked, 1);
    await admin.context.setOffline(true);
    await see(/What you see is from .*, and may be out of date./);
    await look("offline");
    await page.close();
  });
}

await run(editInPlace, keepTheDraft, addNetworksAndAPatch, useTheOtherForms, stopAskingAndSayWhatIsOld);
