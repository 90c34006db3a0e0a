// A plan that waits for a second person, and is overtaken meanwhile.
import assert from "node:assert/strict";
import { cli, given, person, run, signIn } from "./support.mjs";

const [admin, bob] = [await person(), await person()];

async function askWithAWindow() {
  await admin.open("/clusters/homelab/edit");
  await signIn(admin, "admin");
  await admin.fill("Memory", "6GiB");
  await admin.press("Plan");
  await admin.field("Wait for a maintenance window").check();
  await admin.fill("Start", "2099-01-09T02:00");
  await admin.press("Ask for approval");
  await admin.see("waits for a second approval");
  await bob.open("/");
  await signIn(bob, "bob", given.bobsPassword);
  await bob.page.locator(".notice", { hasText: "admin asked" }).getByRole("link", { name: "Review" }).click();
  await bob.see(/2099.*, in a window of 2h/);
  await bob.button("Approve").waitFor();
  await bob.look("plan-window");
}

async function overtakeIt() {
  const admins = (...words) => cli(given.env.SLIPWAY_TOKEN, "", ...words);
  admins("approval", "approve", given.otherPlan, "--yes");
  await bob.see("This plan cannot start");
  assert.equal(await bob.button("Approve").count(), 0);
  await bob.look("plan-overtaken");
  await bob.press("Reject");
  await admin.open("/clusters/homelab/edit");
  await admin.see("bob saved revision 2 after you began");
  assert.equal(await admin.field("Memory").inputValue(), "6GiB");
  await admin.look("edit-overtaken");
}

async function keepAStoredSecret() {
  await admin.open("/settings/secrets");
  await admin.fill("Secret name", "key");
  await admin.fill("Secret value", "another");
  await admin.refused(409, async () => {
    await admin.press("Store the secret");
    await admin.see("There is already a secret named key.");
  });
  assert.equal(await admin.field("Secret value").inputValue(), "another");
}

await run(askWithAWindow, overtakeIt, keepAStoredSecret);
