// The README's pictures.
import { given, person, run, signIn } from "./support.mjs";

const admin = await person();
const { page, open, follow, press, see } = admin;
const shoot = (name, height) =>
  page.screenshot({
    path: `${given.pictures}/${name}.png`,
    clip: { x: 70, y: 0, width: 1300, height },
    fullPage: true,
    caret: "initial",
  });

await run(async () => {
  await open("/");
  await signIn(admin, "admin");
  await follow(/^With storage and GitOps/);
  await see("Hosts afterwards");
  await shoot("new-cluster", 900);
  await press("Plan");
  await see("Disruption");
  await shoot("plan", 900);
  await press("Apply");
  await page
    .locator(".timeline")
    .getByText(/Waiting.*API/)
    .first()
    .waitFor();
  await shoot("job", 900);
  await see(/Job 1 succeeded/);
  await follow("Open the cluster");
  await page.locator(".chip .bar").first().waitFor();
  await see("The newest");
  await shoot("cluster", 1090);
});
