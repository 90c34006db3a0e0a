// For the benchmark: how soon large views appear, and how long their frames take while they scroll.
import { given, person, run, signIn } from "./support.mjs";

const admin = await person();
const { page, open, see } = admin;
const figures = {};

async function timed(work) {
  const began = performance.now();
  await work();
  return ((performance.now() - began) / 1000).toFixed(2);
}

async function scrolling(selector) {
  const frames = await page.locator(selector).evaluate(async (box) => {
    const nextFrame = () => new Promise(requestAnimationFrame);
    const lengths = [];
    for (let step = 0, before = await nextFrame(); step < 200; step++) {
      box.scrollTop = (box.scrollHeight * (step % 100)) / 100;
      const now = await nextFrame();
      lengths.push(now - before);
      before = now;
    }
    return lengths.sort((a, b) => a - b);
  });
  return `frames take ${frames[100].toFixed(0)} ms while scrolling, and ${frames[197].toFixed(0)} ms at p99`;
}

async function measure(name, path, appeared, scrolled) {
  const took = await timed(() => open(path).then(appeared));
  figures[name] = `Shown in ${took} s; ${await scrolling(scrolled)}`;
  if (given.screenshots) await page.screenshot({ path: `${given.screenshots}/large-${name}.png`, caret: "initial" });
}

await run(async () => {
  await open("/");
  await signIn(admin, "admin");
  await see(given.nodes ? "homelab" : "short");
  if (given.nodes) {
    const chips = page.locator(".chip");
    await measure("cluster", "/clusters/homelab", () => chips.nth(given.nodes - 1).waitFor(), "html");
    await measure("job", "/jobs/1", () => see("Job 1 succeeded"), "html");
  } else {
    for (const [name, [job, lines]] of Object.entries(given.logs)) {
      const times = [];
      for (let turn = 0; turn < 5; turn++) {
        await page.goto("about:blank");
        times.push(Number(await timed(() => open(`/jobs/${job}`).then(() => see(`part ${lines} of`)))));
      }
      figures[name] = times.sort((a, b) => a - b)[2];
    }
    figures.whole = await timed(() => see(/^100.?\d{3} lines$/));
    figures.scrolling = await scrolling(".log");
    const took = await timed(() => admin.fill("Search the log", "part 54321 ").then(() => see(/^1 line$/)));
    figures.search = `${took} s`;
  }
});
console.log(JSON.stringify(figures));
