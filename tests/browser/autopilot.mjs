// A cluster whose autopilot has grown a pool and keeps one idle node, and the hosts that it runs on.
import { given, person, run, signIn } from "./support.mjs";

const admin = await person();
const { page, open, press, follow, see, look } = admin;

async function readAndPause() {
  await open("/clusters/homelab");
  await signIn(admin, "admin");
  await see("batch-2 is not needed, but stays");
  await see("Add 2 nodes to batch");
  await see("autoscaled from 0 to 3");
  await look("autopilot");
  await press("Pause the autopilot");
  await see(/admin paused it/);
}

async function drainAndRestoreAHost() {
  const host = page.locator(".host", { hasText: "batch-2" });
  await follow("Hosts");
  const name = await host.getByRole("heading").innerText();
  await look("hosts");
  await host.getByRole("link", { name: "Drain…" }).click();
  await see(`Drain ${name}: migrate homelab/batch-2.`);
  await look("host-plan");
  await press("Drain");
  await see(/^.?succeeded$/);
  await follow("Open the hosts");
  await see("Away until it is restored: homelab/batch-2");
  await look("host-drained");
  await follow("Restore…");
  await press("Restore");
  await see(/^.?succeeded$/);
}

async function findItsKeysInTheEditor() {
  await open("/clusters/homelab/edit");
  await see("Remove a node that is idle for");
  if (given.screenshots) await look("editor-autopilot");
}

await run(readAndPause, drainAndRestoreAHost, findItsKeysInTheEditor);
