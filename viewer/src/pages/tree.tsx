// The calls as a table: from the top down, from the bottom up, or flat.
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { frameKeys, link, pathOf, type Branch } from "../calls";
import { amount, type Row, type Table } from "../data/types";
import { counted, formatCount } from "../format";
import { functionPlace } from "../parts/cells";
import { Choice, pick, Search } from "../parts/controls";
import { Details } from "../parts/details";
import { SaveAll, SaveRows } from "../parts/grid";
import { Empty, Waiting, Warnings, whyNoSamples } from "../parts/notices";
import { amend, go } from "../place";
import { hasBaseline, useAsk, useScene, whileBusy, wordsFor, type Scene } from "../scene";
import { compareBy } from "../sorting";
import { Outline, type Line } from "./tree-outline";

const SHAPES = {
  down: "Top-down",
  up: "Bottom-up",
  functions: "Functions",
  loops: "Loops",
  modules: "Modules",
};
const FLAT_ROWS = 300;

// Measured and derived.
const metricsOf = (table: Table | undefined) =>
  table?.columns.flatMap((column) => /^(.*)\.self$/.exec(column)?.[1] ?? []) ?? [];

const chosenMetrics = ({ place, metric }: Scene) => [
  ...new Set([metric, ...(place.columns?.split(",") ?? [])]),
];

function columnsOf(scene: Scene, table: Table, main: "self" | "total"): string[] {
  const known = chosenMetrics(scene).filter((name) => metricsOf(table).includes(name));
  const changes = (name: string) =>
    `${name}.${main}.base` in table.units && !scene.place.side ? [`${name}.${main}.delta`] : [];
  return known.flatMap((name) => [
    `${name}.${main}`,
    ...changes(name),
    `${name}.${main === "self" ? "total" : "self"}`,
  ]);
}

function addChanges<R extends Row>(table: Table<R>): Table<R> {
  for (const base of table.columns.filter((column) => column.endsWith(".base"))) {
    const column = base.slice(0, -".base".length);
    table.units[`${column}.delta`] = table.units[column] ?? "none";
    for (const row of table.rows as Row[])
      row[`${column}.delta`] =
        row[base] === null || row[column] === null ? null : amount(row, column) - amount(row, base);
  }
  return table;
}

function Tools({ table, children }: { table?: Table; children: ComponentChildren }) {
  const scene = useScene();
  const chosen = chosenMetrics(scene);
  const toggle = (name: string) =>
    go({
      columns: (chosen.includes(name) ? chosen.filter((each) => each !== name) : [...chosen, name])
        .slice(1)
        .join(),
    });
  return (
    <div class="bar">
      <Choice
        label="Shape"
        value={pick(SHAPES, scene.place.shape)}
        options={SHAPES}
        choose={(shape) => go({ shape, node: "", sort: "" })}
      />
      <div class="choice" role="group" aria-label="Columns">
        {metricsOf(table).map((name) => (
          <button
            aria-pressed={chosen.includes(name)}
            disabled={name === scene.metric}
            title="Show this metric's columns"
            onClick={() => toggle(name)}
          >
            {name}
          </button>
        ))}
      </div>
      {children}
    </div>
  );
}

// The open branches are those with children, in pre-order.
function listLines(top: Branch[], leftOut: number, compare: (a: Row, b: Row) => number): Line[] {
  const linesOf = (branches: Branch[], more: number, depth: number): Line[] => [
    ...[...branches].sort((a, b) => compare(a.call, b.call)).map((branch) => ({ branch, depth })),
    ...(more
      ? [{ note: `${counted(more, "lighter call")}; the flat tables can search them`, depth }]
      : []),
  ];
  const [lines, stack]: [Line[], Line[]] = [[], linesOf(top, leftOut, 0).reverse()];
  for (let line; (line = stack.pop());) {
    lines.push(line);
    if (line.branch?.children.length)
      stack.push(
        ...linesOf(line.branch.children, line.branch.call.left_out, line.depth + 1).reverse(),
      );
  }
  return lines;
}

function CallTree({ up }: { up: boolean }) {
  const scene = useScene();
  const { place } = scene;
  // Moving the cursor amends the address too, which must not ask again.
  const [own, setOwn] = useState<{ node?: string; start?: string; isClosed?: boolean }>({});
  const start = own.node !== undefined && own.node === (place.node ?? "") ? own.start : place.node;
  const asked = { metric: place.metric, up, siblings: true };
  const selection = JSON.stringify([wordsFor(scene, asked), scene.info.generation]);
  const path = useMemo(() => place.node, [selection, start]);
  const { answer, error } = useAsk("tree", { ...asked, path, hot: !path });
  const tree = useMemo(() => {
    const linked = answer && link({ ...answer, calls: addChanges(answer.calls) });
    if (linked?.subject && own.isClosed && own.node === pathOf(linked.subject))
      linked.subject.children = [];
    return linked && { ...linked, version: 0 };
  }, [answer]);
  const [, redraw] = useState(0);
  const [problem, setProblem] = useState<string>();
  const sort = place.sort ?? `${scene.metric}.total`;
  const lines = useMemo(
    () =>
      tree && answer
        ? listLines(tree.top, answer.left_out, compareBy(sort, answer.calls.units))
        : [],
    [tree, tree?.version, sort],
  );
  const current = tree?.subject ?? undefined;

  function change(subject: Branch | null | undefined) {
    if (!tree || !subject) return;
    tree.subject = subject;
    redraw(++tree.version);
    setOwn({ node: pathOf(subject), start, isClosed: !subject.children.length });
    if (!scene.isBaseline) amend({ node: pathOf(subject) });
  }

  async function open(branch: Branch | undefined, hot: boolean) {
    const found = await scene.source.ask(
      "tree",
      wordsFor(scene, { ...asked, path: pathOf(branch), hot, siblings: hot }),
    );
    const { top, subject } = link({ ...found, calls: addChanges(found.calls) });
    let twin = subject;
    while (twin && twin.call.depth > (branch?.call.depth ?? 0)) twin = twin.parent;
    if (branch && twin?.call.depth !== branch.call.depth) return;
    if (branch && twin)
      Object.assign(branch, { call: twin.call, children: twin.children }).children.forEach(
        (child) => (child.parent = branch),
      );
    else if (tree) tree.top = top;
    change(subject === twin && branch ? branch : subject);
  }

  const openSoon = (branch: Branch | undefined, hot = false) =>
    whileBusy(open(branch, hot)).then(
      () => setProblem(undefined),
      (failure: Error) => setProblem(failure.message),
    );
  const close = (branch: Branch) => change(Object.assign(branch, { children: [] }));
  const toggle = (branch: Branch) =>
    branch.children.length ? close(branch) : void openSoon(branch);
  const actions = {
    ArrowRight: () =>
      current &&
      (current.children.length
        ? change(lines[lines.findIndex((line) => line.branch === current) + 1]?.branch)
        : current.call.opens && openSoon(current)),
    ArrowLeft: () => (current?.children.length ? close(current) : change(current?.parent)),
    Enter: () => current && go(functionPlace(current.frame)),
    h: () => openSoon(current, true),
    i: () => go({ shape: up ? "down" : "up", node: "" }),
    ...frameKeys(current?.frame),
  };
  const rows = lines.flatMap(({ branch }) => (branch ? [{ ...branch.frame, ...branch.call }] : []));
  const saved = [
    "depth",
    "kind",
    "function",
    "module",
    "file",
    "line",
    "qualifier",
    ...Object.keys(answer?.calls.units ?? {}).filter((column) => column.includes(".")),
  ];
  return (
    <>
      <Tools table={answer?.calls}>
        <button onClick={actions.h}>Hot path</button>
        <span class="spacer" />
        <SaveRows name={up ? "bottom-up" : "tree"} table={{ columns: saved, rows }} />
      </Tools>
      {!answer ? (
        <Waiting error={error} />
      ) : !lines.length ? (
        <Empty text={whyNoSamples(scene)} />
      ) : (
        <>
          <Outline
            lines={lines}
            scales={answer.calls}
            columns={columnsOf(scene, answer.calls, "total")}
            sort={sort}
            current={current}
            move={change}
            toggle={toggle}
            actions={actions}
          />
          {problem && <Empty isError text={problem} />}
          <Warnings of={[answer.calls]} />
          <Details
            branch={current}
            scales={answer.calls}
            hint="Choose a row; h opens its hot path."
          />
        </>
      )}
    </>
  );
}

function FlatTable({ of }: { of: string }) {
  const scene = useScene();
  const { place } = scene;
  const [limit, setLimit] = useState(FLAT_ROWS);
  const [cursor, setCursor] = useState<string>();
  const sort = place.sort ?? `${scene.metric}.self`;
  // The server knows no changes, and any row may have a large one.
  const asked = {
    of,
    metric: place.metric,
    search: place.search,
    sort: place.sort?.replace(/\.delta$/, ""),
    limit: sort.endsWith(".delta") ? 0 : limit,
  };
  const { answer, error } = useAsk("flat", asked);
  const table = useMemo(
    () => answer && (hasBaseline(scene) ? addChanges(answer.table) : answer.table),
    [answer],
  );
  const lines = useMemo(() => {
    const rows = [...(table?.rows ?? [])].sort(compareBy(sort, table?.units ?? {}));
    return rows.map((row): Line => {
      const name = of === "modules" ? { function: row.module ?? row.function, file: null } : {};
      const frame = { ...row, ...name, kind: of === "loops" ? row.kind : "call" } as const;
      return {
        depth: 0,
        branch: {
          frame,
          call: { ...row, depth: 0, opens: false, left_out: 0 },
          parent: null,
          children: [],
        },
      };
    });
  }, [table, sort]);
  useLayoutEffect(() => setLimit(FLAT_ROWS), [place.search]);
  const current = lines.find(({ branch }) => branch?.frame.frame === cursor)?.branch;
  const subject = of === "modules" ? undefined : current;
  const actions = {
    Enter: () => subject && go(functionPlace(subject.frame)),
    ...frameKeys(subject?.frame),
  };
  return (
    <>
      <Tools table={table}>
        {of !== "modules" && <Search label="Search functions" />}
        <span class="spacer" />
        {table && table.left_out > 0 && table.rows.length >= limit && (
          <button onClick={() => setLimit(4 * limit)}>
            More of {formatCount(table.left_out + table.rows.length)}
          </button>
        )}
        <SaveAll name={of} route="flat" asked={asked} />
      </Tools>
      {!table ? (
        <Waiting error={error} />
      ) : !lines.length ? (
        <Empty
          text={
            place.search
              ? `no row has '${place.search}' in its function's name; change the search`
              : table.wholes["cpu.self"] && of === "loops"
                ? "no sample is in a loop; see the functions"
                : whyNoSamples(scene)
          }
        />
      ) : (
        <>
          <Outline
            lines={lines}
            scales={table}
            columns={columnsOf(scene, table, "self")}
            sort={sort}
            current={current}
            move={(branch) => setCursor(branch.frame.frame)}
            actions={actions}
          />
          <Warnings of={[table]} />
          <Details branch={subject} scales={table} hint="Choose a row." />
        </>
      )}
    </>
  );
}

export function TreePage() {
  const shape = pick(SHAPES, useScene().place.shape);
  return shape === "down" || shape === "up" ? (
    <CallTree key={shape} up={shape === "up"} />
  ) : (
    <FlatTable key={shape} of={shape} />
  );
}
