// An appliance that was restored from an old backup, a cluster's limits, and a Proxmox that hangs.
import { lab, person, run, signIn } from "./support.mjs";

const admin = await person();
const { page, open, press, follow, fill, see, look, refused } = admin;

async function acceptTheRestore() {
  await open("/");
  await signIn(admin, "admin");
  await see("This appliance was restored from a backup.");
  await look("overview-held");
  await follow("Review");
  await see("The appliance that made the backup still runs at");
  await see("belong to the cluster other");
  await look("restoration");
  await press("Let jobs and schedules run again");
  await page.getByRole("heading", { name: "Clusters" }).waitFor();
  await page.getByText("was restored").waitFor({ state: "detached" });
}

async function setLimits() {
  await open("/clusters/homelab/manage");
  await fill("Bridges", "vmbr0, vmbr1");
  await fill("Cores in all", "8");
  await fill("Memory in all", "lots");
  await refused(400, async () => {
    await press("Save the limits");
    await see("is not a size");
  });
  await fill("Memory in all", "");
  await press("Save the limits");
  await see("Saved.");
  await look("limits");
}

async function watchWhileProxmoxHangs() {
  await follow("Overview");
  await page.locator(".host .bar").first().waitFor();
  await lab("/faults", [{ match: "GET", effect: "hold", times: 10_000 }]);
  await see(/This is the cluster as last seen at .*, \d+s ago/);
  await look("cluster-stale");
  await lab("/faults", []);
}

await run(acceptTheRestore, setLimits, watchWhileProxmoxHangs);
