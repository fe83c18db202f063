// Ranks and threads: how well they are used, where they wait, and for whom.
import { useMemo } from "preact/hooks";
import { amount, type Run, type Table } from "../data/types";
import { formatShare } from "../format";
import { Card, Choice, pick } from "../parts/controls";
import { Grid, SaveAll } from "../parts/grid";
import { Empty, ownWarnings, Waiting, Warnings } from "../parts/notices";
import { amend, go } from "../place";
import { useAsk, useScene } from "../scene";
import { Matrix } from "./parallel-matrix";
import { Spread } from "./parallel-spread";

const SITE = ["function", "file"];

// `spread` is the column that is first shown across ranks.
const TABLES = {
  mpi: { title: "MPI calls", columns: ["time", "call", ...SITE, "count", "bytes"], spread: "time" },
  waits: {
    title: "Waits",
    columns: ["wait", "pattern", "call", "function", "file", "cause_rank", "cause_function"],
    spread: "wait",
  },
  omp: {
    title: "OpenMP",
    columns: ["wait", "exec", "construct", ...SITE, "count"],
    spread: "wait",
  },
  locks: { title: "Locks", columns: ["wait", "call", ...SITE, "count"], spread: "wait" },
  functions: {
    title: "Functions",
    columns: ["M.self", "M.total", "function", "module"],
    spread: "M.self",
  },
  groups: {
    title: "Groups",
    columns: ["count", "ranks", "hosts", "function", "own", "others", "total"],
    spread: "",
  },
  threads: {
    title: "Threads",
    columns: ["M.total", "rank", "process", "thread", "name", "host", "samples"],
    spread: "",
  },
};
type View = keyof typeof TABLES;

const TITLES = Object.fromEntries(
  Object.entries(TABLES).map(([view, { title }]) => [view, title]),
) as Record<View, string>;

const FACTORS: Record<string, [string, string]> = {
  parallel: ["Parallel efficiency", "of the ranks' time is outside MPI"],
  load_balance: ["Load balance", "the ranks' mean work, against the busiest's"],
  communication: ["Communication", "of the busiest rank's time is outside MPI"],
  serialisation: ["Serialisation", "the same, if transfers took no time"],
  transfer: ["Transfer", "that ideal run's time, against the real one"],
  omp_parallel: ["OpenMP efficiency", "of the threads' time is work"],
  omp_serial: ["Serial", "of the wall time is outside teams"],
  omp_load_balance: ["Threads' balance", "of the teams' time is not at barriers"],
  omp_synchronisation: ["Synchronisation", "of that is not lost to locks and starts"],
};

function Efficiency({ run }: { run: Run }) {
  const isKnown = run.has_mpi || run.has_omp;
  // It is about whole teams, so a choice of threads or stacks does not apply.
  const { answer, error } = useAsk(
    "table",
    isKnown ? { view: "efficiency", limit: 500, thread: "", focus: "", ignore: "" } : null,
  );
  if (!isKnown)
    return (
      <Empty
        text={`the run used neither MPI nor OpenMP, or was recorded with --no-mpi or --no-omp; record under mpirun or srun for ranks${run.has_locks ? "" : ", and with --locks for POSIX locks"}`}
      />
    );
  if (!answer) return <Waiting error={error} />;
  const isOfUse = (name: string) => (name.startsWith("omp_") ? run.has_omp : run.has_mpi);
  return (
    <dl class="figures factors" aria-label="Efficiency">
      {answer.table.rows.map((row) => {
        const [title, meaning] = (isOfUse(String(row.name)) && FACTORS[String(row.name)]) || [];
        const isUntraced =
          row.value === null && !run.has_trace && !String(row.name).startsWith("omp_");
        return (
          title && (
            <div data-name={row.name} style={{ "--share": Math.min(amount(row, "value"), 1) }}>
              <dt>{title}</dt>
              <dd>{row.value === null ? "–" : formatShare(amount(row, "value"))}</dd>
              <dd class="meaning">
                {row.value !== null
                  ? meaning
                  : isUntraced
                    ? "record with --trace"
                    : "not known for this selection"}
              </dd>
            </div>
          )
        );
      })}
    </dl>
  );
}

// Times are shown with their share of the column, if all its rows are here.
function withShares(table: Table): Table {
  const sums = ["time", "wait"].map(
    (column) => [column, table.rows.reduce((sum, row) => sum + amount(row, column), 0)] as const,
  );
  return table.left_out
    ? table
    : { ...table, wholes: { ...table.wholes, ...Object.fromEntries(sums) } };
}

export function ParallelPage() {
  const scene = useScene();
  const { place, run, metric } = scene;
  const [first] = scene.info.about.runs.rows as [Run];
  const view = pick(
    TITLES,
    place.table ??
      (first.has_mpi ? "mpi" : first.has_omp ? "omp" : first.has_locks ? "locks" : "functions"),
  );
  const asked = { view, metric: view === "functions" && place.metric };
  const { answer, words, error } = useAsk("table", { ...asked, limit: 500 });
  const table = useMemo(
    () => (answer && words?.view === view ? withShares(answer.table) : undefined),
    [answer, view],
  );
  const [spread = "", ...columns] = [TABLES[view].spread, ...TABLES[view].columns].map((column) =>
    column.replace(/^M\./, () => `${metric}.`),
  );
  const row = Math.min(Number(place.row) || 0, (table?.rows.length ?? 0) - 1);
  const chosen = table?.rows[row];
  const tools = [
    <Choice
      label="Table"
      value={view}
      options={TITLES}
      choose={(each) => go({ table: each, row: "" })}
    />,
    <span class="spacer" />,
    <SaveAll name={view} route="table" asked={{ ...asked, limit: 500 }} />,
  ];
  return (
    <>
      <Efficiency run={run} />
      <div class="parallel">
        <section class="card card-table" aria-label={TITLES[view]}>
          <div class="bar">{tools}</div>
          {!table ? (
            <Waiting error={error} />
          ) : table.rows.length ? (
            <>
              <Grid
                key={view}
                label={TITLES[view]}
                table={table}
                columns={columns}
                chosen={spread ? row : undefined}
                choose={spread ? (to) => amend({ row: String(to) }) : undefined}
              />
              <Warnings of={[table]} />
            </>
          ) : (
            <Empty
              text={
                (ownWarnings(scene, [table]).length
                  ? ownWarnings(scene, [table])
                  : table.warnings
                ).join(". ") || "the selection leaves no row; widen it"
              }
            />
          )}
        </section>
        <aside>
          {chosen && spread ? (
            <Spread key={view} asked={{ ...asked, row }} row={chosen} column={spread} />
          ) : (
            <Card name="spread" title={`Across ${run.ranks > 1 ? "ranks" : "threads"}`}>
              <Empty text="choose a row of the calls, waits, constructs, locks or functions" />
            </Card>
          )}
          {run.has_mpi && <Matrix />}
        </aside>
      </div>
    </>
  );
}
