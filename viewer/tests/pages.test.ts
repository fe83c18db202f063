// Each page's numbers against `sonde report`.
import assert from "node:assert/strict";
import type { Row } from "../src/data/types";
import { factsOf, percent, report, seconds, walk } from "./harness";

const [SLICES, NESTS, HYBRID] = ["slices.sonde", "nests.sonde", "hybrid.sonde"];
const [BLUE, ORANGE, YELLOW] = ["#77aadd", "#ee8866", "#eedd88"];

const times = (rows: Row[], column: string) => rows.map((row) => seconds(row[column]));
const named = (rows: Row[], name: string) =>
  rows.find((row) => row.function === name) ?? assert.fail(name);
const shareOf = (colours: string[], colour: string) =>
  colours.filter((each) => each === colour).length / colours.length;

walk("the overview", [HYBRID], async (tab) => {
  await tab.open("");
  const facts = factsOf(report("summary", HYBRID));
  assert.match(
    await tab.text(".figures"),
    new RegExp(
      `ranks2threads${facts.threads}samples${Number(facts.samples).toLocaleString("en-US")}$`,
    ),
  );
  assert((await tab.text(".card-trust")).includes(`±${percent(facts.share_error)}`));
  assert(
    (await tab.text(".card-split")).includes(
      `user code${seconds(Number(facts.cpu) - Number(facts.kernel))}`,
    ),
  );
  for (const { evidence } of report("findings", "-n", "3", HYBRID))
    assert((await tab.text(".card-findings")).includes(String(evidence)));
  assert.match(await tab.text(".card-ran"), /mpi_hybrid.*exit status 0/s);
  assert.deepEqual(
    await tab.column(".card-ran", "mpi_time"),
    times(report("ranks", HYBRID), "mpi_time"),
  );
  for (const view of ["functions", "loops"]) {
    const hottest = report(view, "-n", "12", HYBRID).filter((row) => row["cpu.self"]);
    assert.deepEqual(await tab.column(`.card-${view}`, "cpu.self"), times(hottest, "cpu.self"));
  }
  await tab.click(tab.page.locator(".card-functions a").first());
  assert.equal(await tab.text(".subject h2"), report("functions", HYBRID)[0]?.function);
});

walk("the flame graph", [NESTS], async (tab) => {
  await tab.open("page=flame");
  const [tree, cpu] = [report("tree", NESTS), Number(factsOf(report("summary", NESTS)).cpu)];
  await tab.press("ArrowDown");
  assert((await tab.text(".details")).startsWith("_start"));
  assert((await tab.text(".details")).includes(`total ${seconds(tree[0]?.["cpu.total"])}`));
  const start = await tab.colours(".flame canvas", 23);
  assert(Math.abs(shareOf(start, BLUE) - Number(tree[0]?.["cpu.total"]) / cpu) < 0.01);

  // The rows of `report tree` begin with the heaviest path.
  await tab.press("ArrowDown", "ArrowDown", "ArrowDown", "ArrowDown", "Enter");
  assert((await tab.text(".details")).includes(`total ${seconds(tree[4]?.["cpu.total"])}`));
  assert.equal(tab.place.zoom?.split(".").length, 5);
  assert(shareOf(await tab.colours(".flame canvas", 5 * 21 + 2), BLUE) > 0.99);
  await tab.press("Escape");
  assert(shareOf(await tab.colours(".flame canvas", 5 * 21 + 2), BLUE) < 0.99);

  await tab.enter("Search functions", "VECTORIZED");
  const focused = Number(factsOf(report("summary", "--focus", "vectorized", NESTS)).cpu);
  assert.equal(await tab.text(".bar output"), `${percent(focused / cpu)} match`);
  await tab.enter("Search functions", "");
  await tab.click("Kind");
  assert.match(await tab.text(".legend"), /loop/);
  await tab.click("Inverted");
  await tab.click(tab.page.locator(".flame canvas"), { x: 5, y: 30 });
  const [leaf] = report("tree", "--bottom-up", NESTS);
  assert((await tab.text(".tip")).startsWith(String(leaf?.function)));
  assert((await tab.text(".tip")).includes(`self ${seconds(leaf?.["cpu.self"])}`));
});

walk("the tree", [NESTS], async (tab) => {
  await tab.open("page=tree");
  const tree = report("tree", NESTS);
  const chosen = '.line[aria-selected="true"]';
  const depth = Number(await tab.page.locator(chosen).getAttribute("aria-level"));
  assert(depth > 5);
  assert.deepEqual(
    (await tab.column(".line", "cpu.total")).slice(0, depth),
    times(tree.slice(0, depth), "cpu.total"),
  );
  assert.match(await tab.text(".outline-rows .name"), /loop at nests\.c:\d+/);

  await tab.press("Home", "ArrowLeft");
  assert.equal(
    (await tab.column(".line", "cpu.total")).length,
    tree.filter((row) => !row.depth).length,
  );
  await tab.press("ArrowRight", "ArrowRight");
  assert.deepEqual(await tab.column(chosen, "cpu.total"), [seconds(tree[1]?.["cpu.total"])]);
  await tab.press("h");
  assert.equal(await tab.page.locator(chosen).getAttribute("aria-level"), String(depth));
  await tab.reload();
  await tab.press("ArrowUp");
  assert.equal(await tab.page.locator(chosen).getAttribute("aria-level"), String(depth - 1));
  assert(
    (await tab.saved(".page")).startsWith(
      "depth,kind,function,module,file,line,qualifier,cpu.self,cpu.total",
    ),
  );

  await tab.click("Bottom-up");
  assert.equal(
    (await tab.column(".line", "cpu.self"))[0],
    seconds(report("tree", "--bottom-up", NESTS)[0]?.["cpu.self"]),
  );
  await tab.click("Loops");
  assert.deepEqual(
    (await tab.column(".line", "cpu.self")).slice(0, 3),
    times(report("loops", "-n", "3", NESTS), "cpu.self"),
  );
});

walk("flat tables with other metrics", [SLICES], async (tab) => {
  await tab.open("page=tree&shape=functions");
  await tab.click("blocked");
  await tab.click(tab.page.getByRole("button", { name: "blocked total" }));
  const sorted = report("functions", "--sort", "blocked.total", SLICES);
  assert.deepEqual(
    (await tab.column(".line", "blocked.total")).slice(0, 5),
    times(sorted.slice(0, 5), "blocked.total"),
  );
  const lines = (await tab.saved(".page")).trim().split("\n");
  assert.equal(lines.length, sorted.length + 1);
  assert(
    lines.some(
      (line) =>
        line.includes(",prepare,") && line.includes(`,${named(sorted, "prepare")["cpu.total"]},`),
    ),
  );
});

walk("a function", [NESTS], async (tab) => {
  await tab.open("page=function");
  await tab.enter("Go to a function", "vectorized");
  const subject = ["--function", "vectorized", NESTS];
  const callers = report("callers", ...subject);
  for (const relation of ["caller", "callee"])
    assert.deepEqual(
      await tab.column(`.card-${relation}`, "cpu.total"),
      times(
        callers.filter((row) => row.relation === relation),
        "cpu.total",
      ),
    );
  const hottest = (view: string) =>
    report(view, ...subject).reduce((a, b) =>
      Number(b["cpu.total"]) > Number(a["cpu.total"]) ? b : a,
    );
  const [instruction, line] = [hottest("asm"), hottest("source")];
  const chosen = await tab.text('.card-asm [aria-selected="true"]');
  assert(
    chosen.startsWith(seconds(instruction["cpu.total"])) &&
      chosen.includes(String(instruction.text)),
    chosen,
  );
  const blocks = report("blocks", "--blocks", "strict", ...subject);
  const block = blocks
    .filter(({ address }) => Number(address) <= Number(instruction.address))
    .at(-1);
  assert.match(
    await tab.text(".block-facts"),
    new RegExp(
      `of ${block?.instructions} instructions, ${block?.flops} flops: ${seconds(block?.["cpu.total"])}`,
    ),
  );
  // Its inlined code stands at the call.
  const quoted = await tab.text('.card-source [aria-selected="true"]');
  assert(
    quoted.startsWith(seconds(line["cpu.total"])) && quoted.endsWith(String(line.text)),
    quoted,
  );
  assert((await tab.page.locator(".card-asm .linked").count()) >= Number(block?.instructions));
  assert((await tab.page.locator(".jumps .back").count()) >= 3, "a jump back for each loop");
  assert((await tab.colours(".plot canvas", 20)).includes(ORANGE));

  await tab.click(tab.page.locator(".card-source .line", { hasText: "for (" }).first());
  const number = await tab.text('.card-source [aria-selected="true"] .place');
  assert.equal(await tab.text('.card-asm [aria-selected="true"] .origin'), `nests.c:${number}`);
  assert.equal(
    (await tab.saved(".card-asm")).trim().split("\n").length,
    report("asm", ...subject).length + 1,
  );
});

walk("the timeline", [HYBRID], async (tab) => {
  await tab.open("page=timeline&paint=state&thread=0&arrows=off");
  const facts = factsOf(report("summary", HYBRID));
  const ranks = report("ranks", HYBRID);
  const omp = report("omp", "--thread", "0", "--rank", "1", HYBRID).reduce(
    (sum, row) => sum + Number(row.wait),
    0,
  );
  // The second band of each lane is the trace.
  const calls = async (lane: number) =>
    (await tab.colours(".timeline canvas", 22 + 46 * lane + 40)).slice(112);
  assert(
    Math.abs(shareOf(await calls(0), ORANGE) - Number(ranks[0]?.mpi_time) / Number(facts.wall)) <
      0.06,
  );
  assert(Math.abs(shareOf(await calls(1), YELLOW) - omp / Number(facts.wall)) < 0.06);
  assert.match(await tab.text(".legend"), /computing/);

  const between = async () =>
    new Set((await tab.colours(".timeline canvas", 22 + 44)).slice(112)).size;
  assert.equal(await between(), 1);
  await tab.click("Messages");
  assert((await between()) > 1, "arrows cross from one rank to the other");

  await tab.click("Function");
  await tab.page.getByLabel("Depth").fill("1");
  await tab.press("Shift");
  assert.match(await tab.text(".legend"), /^_start/);
  await tab.drag(".timeline", [0.05, 0.11], [0.05, 0.2]);
  assert.deepEqual([tab.place.rank, tab.place.time], ["1", undefined]);
});

walk("marks", [SLICES], async (tab) => {
  await tab.open("page=timeline");
  const wall = Number(factsOf(report("summary", SLICES)).wall);
  const top = (await tab.colours(".timeline canvas", 23)).slice(112);
  const marks = report("marks", SLICES);
  assert(marks.length > 2);
  for (const { time } of marks) {
    const x = Math.round((Number(time) / wall) * top.length);
    assert(top.slice(Math.max(x - 3, 0), x + 4).includes("#1a1f28"), `${time}`);
  }
});

walk("the parallel page", [HYBRID], async (tab) => {
  await tab.open("page=parallel");
  for (const { name, value } of report("efficiency", HYBRID).filter(
    (row) => row.name !== "omp_threads",
  )) {
    const shown = await tab.text(`[data-name="${name}"] dd:not(.meaning)`);
    assert(
      Math.abs(Number(shown.replace(/[<>%]/g, "")) / 100 - Number(value)) < 0.0011,
      `${name}: ${shown}`,
    );
  }
  for (const [title, view, column] of [
    ["OpenMP", "omp", "exec"],
    ["Waits", "waits", "wait"],
    ["MPI calls", "mpi", "time"],
  ] as const) {
    await tab.click(title);
    const rows = report(view, HYBRID);
    assert.deepEqual(await tab.column(".card-table", column), times(rows, column));
    if (view === "waits")
      assert.deepEqual(
        await tab.column(".card-table", "cause_rank"),
        rows.map((row) => String(row.cause_rank)),
      );
  }
  await tab.click(tab.page.locator('[data-column="call"]', { hasText: "MPI_Sendrecv" }));
  const parts = report("mpi", "--by", "rank", HYBRID).filter((row) => row.call === "MPI_Sendrecv");
  assert.match(
    await tab.text(".statistics"),
    new RegExp(`^min ${seconds(parts[1]?.time)} .* max ${seconds(parts[0]?.time)}$`),
  );

  await tab.page.locator(".card-matrix canvas").hover({ position: { x: 64 + 75, y: 40 } });
  await tab.press("Shift");
  assert.equal(await tab.text(".tip"), "rank 0 to rank 120 messages · 80 B");
  assert.equal(await tab.saved(".card-matrix"), "from,to,count,bytes\n0,1,20,80\n1,0,20,80\n");
  await tab.click("Locks");
  assert.match(await tab.text(".card-table .empty"), /--locks/);
});
