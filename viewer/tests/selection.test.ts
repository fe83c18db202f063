// What holds across the pages.
import assert from "node:assert/strict";
import { factsOf, report, reportText, seconds, walk, type Tab } from "./harness";

const [SLICES, EARLIER, MARKUP] = ["slices.sonde", "earlier.sonde", "markup.sonde"];
const ELEMENT = "</script><img src=x onerror=alert(1)>&amp;";

const hottest = async (tab: Tab, metric = "cpu") =>
  (await tab.column(".line", `${metric}.self`))[0];
const printed = (metric: string, ...words: string[]) =>
  seconds(report("functions", "--metric", metric, ...words)[0]?.[`${metric}.self`]);

walk("one selection, in the address", [SLICES], async (tab) => {
  await tab.open("page=tree&shape=functions");
  await tab.enter("Time", "0.1:0.4");
  assert.equal(await hottest(tab), printed("cpu", "--time", "0.1:0.4", SLICES));
  await tab.enter("Time", "");
  await tab.enter("Threads", "1-2");
  await tab.enter("Focus", "^run_right$");
  const options = ["--thread", "1-2", "--focus", "^run_right$", SLICES];
  assert.equal(await hottest(tab), printed("cpu", ...options));

  await tab.click(tab.page.getByRole("link", { name: "Overview" }));
  assert.equal((await tab.column(".card-functions", "cpu.self"))[0], printed("cpu", ...options));
  assert.equal((await tab.text(".warnings")).includes("only for the whole run"), tab.isFile);
  await tab.page.goBack();
  await tab.page.goBack();
  await tab.press("Shift");
  assert.equal(await tab.page.getByLabel("Focus", { exact: true }).inputValue(), "");
  assert.equal(await hottest(tab), printed("cpu", "--thread", "1-2", SLICES));

  await tab.click("Clear");
  await tab.page.getByLabel("Metric").selectOption("blocked");
  await tab.reload();
  assert.equal(await hottest(tab, "blocked"), printed("blocked", SLICES));
});

walk("dragging over the timeline", [SLICES], async (tab) => {
  await tab.open("page=timeline");
  const wall = Number(factsOf(report("summary", SLICES)).wall);
  await tab.drag(".strip canvas", [0.25, 0.5], [0.75, 0.5]);
  const range = () =>
    (tab.place.time ?? "").split(":").map((time) => Math.round((100 * Number(time)) / wall));
  assert.deepEqual(range(), [25, 75]);
  const labels = 112 / 1372;
  await tab.drag(
    ".timeline",
    [labels + 0.4 * (1 - labels), 0.1],
    [labels + 0.8 * (1 - labels), 0.1],
  );
  assert.deepEqual(range(), [45, 65]);
  await tab.press("-");
  assert.deepEqual(range(), [35, 75]);
  await tab.press("3");
  await tab.click("Functions");
  // A file rounds the range to its periods.
  const own = parseFloat((await hottest(tab)) ?? "");
  const exact = parseFloat(printed("cpu", "--time", tab.place.time ?? "", SLICES));
  assert(
    Math.abs(own - exact) <= (tab.isFile ? (3 * wall) / 200 + 0.003 : 0),
    `${own} against ${exact}`,
  );
});

walk("a closed row stays closed", [SLICES], async (tab) => {
  await tab.open("page=tree");
  await tab.click(tab.page.locator(".line[aria-expanded=true]").first());
  await tab.press("ArrowLeft");
  await tab.enter("Time", "0:");
  assert.equal(await tab.page.locator(".line[aria-expanded=true]").count(), 0);
});

walk("a wrong or empty selection is explained", [SLICES], async (tab) => {
  for (const page of ["overview", "flame", "tree", "function", "timeline"]) {
    await tab.open(`page=${page}&thread=5-2`);
    assert.match(await tab.text(".page .error"), /such as 0,2-5/, page);
    await tab.open(`page=${page}&thread=99`);
    assert.match(await tab.text(".page .empty"), /widen it/, page);
  }
  await tab.open("page=parallel");
  assert.match(await tab.text(".page > .empty"), /neither MPI nor OpenMP.*--locks/);
  await tab.open("page=none&zoom=none&node=none&shape=none&colour=none");
  await tab.press("2", "3");
  assert.equal(await tab.text(".error"), "");
  assert((await tab.column(".line", "cpu.total")).length > 0);
});

walk("two runs", ["--baseline", EARLIER, SLICES], async (tab) => {
  await tab.open("");
  for (const metric of ["blocked", "cpu"]) {
    await tab.page.getByLabel("Metric").selectOption(metric);
    await tab.press("Shift");
    const words = ["--baseline", EARLIER, "--metric", metric, "--columns", "function", SLICES];
    const lines = reportText("functions", ...words).split("\n");
    const [first] = await tab.column(".card-changes", "function");
    assert.equal(first, lines[lines.indexOf("function") + 1]?.trim());
  }
  await tab.press("2");
  assert.match(await tab.text(".legend"), /twice or more/);
  await tab.press("3");
  const [now = 0, base = 0] = [SLICES, EARLIER].map((run) =>
    Number(report("tree", run)[0]?.["cpu.total"]),
  );
  assert.equal(
    (await tab.column(".line", "cpu.total.delta"))[0],
    (now > base ? "+" : "−") + seconds(Math.abs(now - base)),
  );
  await tab.click("Side by side");
  await tab.click(tab.page.getByRole("button", { name: "Functions" }).first());
  for (const run of [SLICES, EARLIER])
    assert.equal((await tab.column(`[aria-label="${run}"]`, "cpu.self"))[0], printed("cpu", run));
  for (const key of "12456") {
    await tab.press(key);
    assert.equal(await tab.page.locator(".page").count(), 2);
    assert.equal(await tab.text(".error"), "");
  }
});

walk("themes and keys", [SLICES], async (tab) => {
  await tab.open("");
  const isDark = () =>
    tab.page.evaluate(
      () => parseInt(getComputedStyle(document.body).backgroundColor.slice(4)) < 128,
    );
  assert(!(await isDark()));
  await tab.page.emulateMedia({ colorScheme: "dark" });
  await tab.press("Shift", "Shift");
  assert(await isDark());
  await tab.press("t");
  assert(!(await isDark()));
  await tab.press("?");
  assert(await tab.page.getByRole("dialog", { name: "Keys" }).isVisible());
  await tab.press("Escape", "Tab", "Tab", "Enter");
  assert.equal(tab.place.page, "flame");
  await tab.press("h", "o");
  assert.equal(tab.place.page, "function");
  await tab.press("1", "/", "f", "i", "Enter");
  assert.deepEqual([tab.place.page, tab.place.search, tab.place.focus], ["tree", "fi", undefined]);
  assert.equal(
    await tab.page.getByRole("button", { name: "What this file holds" }).count(),
    Number(tab.isFile),
  );
});

walk("names and source stay text", [MARKUP], async (tab) => {
  await tab.open(`page=function&function=${encodeURIComponent(`${ELEMENT}@<i>'&`)}`);
  assert.equal(await tab.text(".subject h2"), ELEMENT);
  assert((await tab.text(".card-source")).includes("/* </script><script>alert(2)</script><!-- */"));
  for (const key of "23561") {
    await tab.press(key);
    assert.equal(
      await tab.page
        .locator("body > div")
        .locator("img, script, b:not([class]), i:not(:empty)")
        .count(),
      0,
    );
  }
  assert.deepEqual(await tab.column(".card-ran", "name"), ["<b>\\x1b[1m"]);
  assert.match(await tab.saved(".card-functions"), /,'=SUM\(A1\),/);
});
