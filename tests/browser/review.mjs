// A plan from a pipeline, with a changed patch and changed chart values, and the account that made it.
import { given, person, run, signIn } from "./support.mjs";

const admin = await person();
const { open, press, fill, see, look } = admin;

async function readThePlan() {
  await open(`/plans/${given.plan}`);
  await signIn(admin, "admin");
  await see("work-1, work-2");
  await see("+adminPassword: (new secret)");
  await see("How the configuration of cp-1, work-1, work-2 changes");
  await look("plan-differences");
}

async function addAServiceAccount() {
  await open("/people");
  await press("Add a service account");
  await admin.page.getByLabel("Name", { exact: true }).last().fill("nightly");
  await press("Add");
  await fill("Token name", "cron");
  await press("Create a token");
  await see("This is the token of nightly.");
  await look("service-account");
}

await run(readThePlan, addAServiceAccount);
