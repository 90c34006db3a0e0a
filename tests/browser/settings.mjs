// Single sign-on, a second factor, and the appliance's settings.
import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { startProvider } from "./provider.mjs";
import { given, lab, origin, person, run, signIn } from "./support.mjs";

const provider = await startProvider();
const admin = await person();
const { page, open, press, follow, fill, see, row, look, refused, download } = admin;

function totp(secret) {
  const bits = [...secret]
    .map((letter) => "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567".indexOf(letter).toString(2).padStart(5, "0"))
    .join("");
  const step = Buffer.alloc(8);
  step.writeUInt32BE(Math.floor(Date.now() / 30_000), 4);
  const digest = createHmac("sha1", Buffer.from(bits.match(/.{8}/g).map((byte) => Number.parseInt(byte, 2))))
    .update(step)
    .digest();
  return String((digest.readUInt32BE(digest[19] & 15) & 0x7fffffff) % 1e6).padStart(6, "0");
}

async function setUpProvider() {
  await open("/settings/sign-on");
  await signIn(admin, "admin");
  await fill("Issuer", provider.issuer);
  await fill("Client ID", "slipway");
  await fill("Client secret", "s3cret: &more");
  await fill("Name on the button", "Pocket ID");
  await fill("Groups and their roles", "all staff = viewer\ndevelopers = operator of staging");
  await press("Save");
  await admin.button("Turn it off").waitFor();
  await look("settings-sign-on");
}

async function signOn() {
  const guest = await person(provider.issuer);
  const attempt = async (refusal, change = (url) => url) => {
    await guest.open("/account");
    await guest.page.route(
      `${provider.issuer}/auth?*`,
      (route) => route.fulfill({ status: 302, headers: { Location: change(route.request().url()) } }),
      { times: 1 },
    );
    await guest.refused("403|502", async () => {
      await guest.press("Continue with Pocket ID");
      await guest.see(refusal);
    });
  };
  await attempt("None of your groups has a role");
  await guest.look("oidc-refused");
  provider.groups = ["all staff", "developers"];
  await attempt("its state is wrong", (url) => url.replace(/state=\w+/, "state=other"));
  await attempt("its nonce is that of another sign-in", (url) => url.replace(/nonce=\w+/, "nonce=other"));
  await attempt("The OpenID provider answered 400", (url) =>
    url.replace(/code_challenge=[\w-]{4}/, "code_challenge=AAAA"),
  );
  for (const [refusal, harm] of Object.entries({
    "its audience is another client": { claims: { aud: "grafana" } },
    "it is signed with HS256, and Slipway takes RS256": { clientSecret: "s3cret: &more" },
    signature: { foreignKey: true },
    "it has expired": { claims: { exp: 1 } },
  })) {
    provider.harm = harm;
    await attempt(refusal);
  }
  assert.deepEqual(
    (await guest.context.cookies(origin)).filter(({ name }) => name.includes("slipway")),
    [],
  );
  // Signed anew but unchanged, it passes, so each refusal above was for its own reason. The name is another's.
  provider.harm = {};
  await attempt(/You are admin-\w{6}: viewer everywhere, operator of staging\./);

  await guest.fill("Token name", "outlives nothing");
  await guest.press("Create a token");
  await guest.row(/outlives nothing/).waitFor();
  await guest.press("Sign out");
  await guest.button("Continue with Pocket ID").waitFor();
  provider.userinfoDown = true;
  await attempt("Your roles are unchanged");
  await guest.open("/");
  provider.stop();
  await guest.refused(502, async () => {
    await guest.press("Continue with Pocket ID");
    await guest.see("Signing in with a password still works.");
  });
  await guest.look("oidc-down");
  await signIn(guest, "admin");
  await guest.see("Choose where to start");
}

async function addSecondFactor() {
  await follow("Account of admin");
  await fill("Your password", given.password);
  await press("Set it up");
  await page.getByRole("img", { name: /^QR code/ }).waitFor();
  await look("totp");
  await fill("The app's code", totp(await page.locator("form .id code").innerText()));
  await press("Turn it on");
  const [recovery] = (await page.locator(".shell pre").innerText()).split("\n");
  await press("Sign out");
  await refused(401, async () => {
    await signIn(admin, "admin");
    await fill("Code", recovery);
  });
  await press("Sign in");
}

async function changeSettings() {
  await follow("Settings");
  await fill("Days to keep jobs", "90");
  await press("Save");
  await see("Saved.");
  await press("Rotate the keys");
  await see("Everything is sealed under new keys.");
  await look("settings");
  await follow("Single sign-on");
  await press("Turn it off");
  await admin.button("Turn it off").waitFor({ state: "detached" });
  await follow("Notifications");
  await fill("Name", "phone");
  await fill("Address", `${given.url}/nothing`);
  await press("Save the channel");
  await refused(502, async () => {
    await press("Send a test");
    await see("the receiver answered 404");
  });
  await look("settings-notifications");
  await follow("Backups");
  await fill("Passphrase", "a long passphrase");
  await press("Make a backup");
  assert.ok((await download(() => follow("Download"))).length > 10_000);
  await look("settings-backups");
  await follow("Stored secrets");
  await fill("Secret name", "git-token");
  await fill("Secret value", "hunter2");
  await press("Store the secret");
  await row(/^git-token/).waitFor();
  await look("settings-secrets");
  await follow("API");
  await fill("Search the API", "plan");
  await page.getByText("Start the plan's job").click();
  await see("allowDestroy?");
  await look("reference");
}

async function connectWithAToken() {
  await follow("Sites");
  await look("sites");
  await follow("Connect a site");
  await fill("Address of a Proxmox host", given.endpoints[1].url);
  await press("Fetch the certificate");
  await press("It matches");
  await press("Paste a token");
  await fill("Token ID", "slipway@pve!second");
  await fill("Token secret", "not-the-secret");
  await press("Check and save");
  await see("Proxmox does not accept the token");
  await look("connect-token");
  await fill(
    "Token secret",
    (await lab("/shell", { command: "pveum user token add slipway@pve second --privsep 0" })).value,
  );
  await press("Check and save");
  await see("are as Slipway needs them.");
  // The cards ask Proxmox once more.
  await see("Drain…");
  await lab("/hosts/pve2", { online: false });
  await press("Check again");
  await see(/^Checked at/);
  await see("Proxmox cannot be read.");
  await look("site-down");
  await refused(404, async () => {
    await open("/clusters/none");
    await see("There is no cluster");
    await look("cluster-missing");
  });
  await open("/nowhere");
  await see("There is no such page");
}

await run(setUpProvider, signOn, addSecondFactor, changeSettings, connectWithAToken);
