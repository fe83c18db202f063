// Prints, as JSON, how many seconds the viewer takes to start, to paint, and to follow the user.
// Usage: timings.ts EXPERIMENT flame|timeline FIELD=VALUE...
import type { Page } from "playwright-core";
import { launch, serve, settle } from "../tests/browser";

// From the event that ends a gesture until the frame after the last answer has been drawn.
async function time(page: Page, gesture: () => Promise<unknown>): Promise<number> {
  await page.evaluate(() => {
    const ended = new Promise<number>((resolve) => {
      for (const kind of ["pointerup", "keydown"])
        addEventListener(kind, (event) => resolve(event.timeStamp), { capture: true, once: true });
    });
    const drawn = ended.then(async (since) => {
      await new Promise((next) =>
        new MutationObserver(() => document.body.ariaBusy === "false" && next(null)).observe(
          document.body,
          { attributes: true },
        ),
      );
      await new Promise((next) => requestAnimationFrame(() => setTimeout(next)));
      return (performance.now() - since) / 1000;
    });
    Object.assign(window, { drawn });
  });
  await gesture();
  return page.evaluate(() => (window as unknown as { drawn: Promise<number> }).drawn);
}

async function zoom(page: Page, name: string): Promise<number> {
  await page.mouse.move(300, name === "flame" ? 480 : 300);
  await page.mouse.down();
  if (name === "timeline") await page.mouse.move(900, 305);
  await settle(page);
  return time(page, () => page.mouse.up());
}

async function main(experiment: string, name: string, filters: string[]) {
  const browser = await launch();
  const page = await browser.newPage({ viewport: { width: 1440, height: 860 } });
  const began = performance.now();
  const viewer = await serve(experiment);
  const figures: Record<string, number> = { start: (performance.now() - began) / 1000 };
  await page.goto(`${viewer.address}#page=${name}`);
  await settle(page);
  figures.paint = await page.evaluate(() => performance.now() / 1000);
  figures.bytes = await page.evaluate(() =>
    (performance.getEntriesByType("resource") as PerformanceResourceTiming[]).reduce(
      (sum, each) => sum + each.transferSize,
      0,
    ),
  );
  figures.zoom = await zoom(page, name);
  for (const [label = "", value = ""] of filters.map((filter) => filter.split("="))) {
    await page.goBack();
    await page.getByLabel(label, { exact: true }).fill(value);
    await settle(page);
    figures[label] = await time(page, () => page.keyboard.press("Enter"));
  }
  viewer.stop();
  await browser.close();
  console.log(JSON.stringify(figures));
}

const [experiment = "", name = "", ...filters] = process.argv.slice(2);
void main(experiment, name, filters);
