// What ran where, how far to trust the data, and where the time went.
import type { ComponentChildren } from "preact";
import { GREY, STATES, type Key } from "../colours";
import { amount, type Cell, type Table } from "../data/types";
import {
  counted,
  formatCell,
  formatCount,
  formatSeconds,
  formatShare,
  formatSpan,
  sentence,
} from "../format";
import { printable } from "../names";
import { Card, Swatch } from "../parts/controls";
import { Grid, SaveAll } from "../parts/grid";
import { Empty, ownWarnings, Waiting, WarningList, Warnings, whyNoSamples } from "../parts/notices";
import { hasBaseline, useAsk, useScene, type Asked } from "../scene";
import { Findings } from "./overview-findings";

type Facts = Record<string, Cell | undefined>;

const HOTTEST = 12;

const factsOf = (table: Table | undefined): Facts =>
  Object.fromEntries(table?.rows.map((row) => [String(row.name), row.value]) ?? []);

function Fact({ name, children }: { name: string; children: ComponentChildren }) {
  return (
    <>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </>
  );
}

function Figures({ facts }: { facts: Facts }) {
  const [wall, cpu, ranks] = [amount(facts, "wall"), amount(facts, "cpu"), amount(facts, "ranks")];
  const figures = {
    "wall time": facts.wall === null ? "–" : formatSpan(wall),
    "CPU time": facts.cpu === null ? "–" : formatSpan(cpu),
    "cores busy": wall && facts.cpu !== null ? (cpu / wall).toFixed(cpu < 100 * wall ? 2 : 0) : "–",
    [ranks ? "ranks" : "processes"]: formatCount(ranks || amount(facts, "processes")),
    threads: formatCount(amount(facts, "threads")),
    samples: facts.samples === null ? "–" : formatCount(amount(facts, "samples")),
  };
  return (
    <dl class="figures">
      {Object.entries(figures).map(([name, value]) => (
        <div>
          <dt>{name}</dt>
          <dd>{"wall" in facts ? value : "…"}</dd>
        </div>
      ))}
    </dl>
  );
}

function endingOf(facts: Facts): string {
  if (facts.imported) return "imported";
  if (facts.signal) return `ended by signal ${facts.signal}`;
  return facts.exit_status !== null
    ? `exit status ${facts.exit_status}`
    : facts.finished
      ? "finished"
      : "unfinished";
}

function WhatRan({ facts }: { facts: Facts }) {
  const { run } = useScene();
  const asked = {
    view: run.ranks ? "ranks" : run.processes > 1 ? "processes" : "threads",
    limit: 500,
  };
  const { answer, error } = useAsk("table", asked);
  const first = { ranks: ["rank", "host"], processes: ["process", "host"] }[asked.view] ?? [
    "thread",
    "tid",
  ];
  return (
    <Card
      name="ran"
      title="What ran where"
      tools={<SaveAll name={asked.view} route="table" asked={asked} />}
    >
      <p class="command code">{printable(run.command ?? "The command was not recorded.")}</p>
      {"host" in facts && (
        <p class="dim">
          {[facts.host, facts.started, endingOf(facts)]
            .filter(Boolean)
            .map((fact) => printable(String(fact)))
            .join(" · ")}
        </p>
      )}
      {answer ? (
        <Grid
          label={asked.view}
          table={answer.table}
          columns={[...first, "name", "cpu.total", "mpi_time"]}
        />
      ) : (
        <Waiting error={error} />
      )}
    </Card>
  );
}

function Trust({ summary, error }: { summary?: Table; error?: string }) {
  const facts = factsOf(summary);
  const shareOf = (name: string) => formatShare(amount(facts, name) / (amount(facts, "cpu") || 1));
  const lost = amount(facts, "lost_samples") + amount(facts, "skipped_samples");
  const scene = useScene();
  const general = scene.isBaseline ? [] : scene.info.about.runs.warnings;
  return (
    <Card name="trust" title="How far to trust it">
      {summary ? (
        <dl class="facts">
          <Fact name="Sampling noise">
            {facts.share_error === null
              ? facts.samples === null
                ? "the imported file does not say"
                : "there is no sample"
              : `a share is within ±${formatShare(amount(facts, "share_error"))}, 19 times in 20`}
          </Fact>
          {!scene.run.is_imported && (
            <>
              <Fact name="Complete stacks">{formatCell(facts.complete_stacks, "share")}</Fact>
              <Fact name="Not sampled">{shareOf("unsampled_cpu")} of the CPU time</Fact>
              <Fact name="Sonde's own">{shareOf("sonde_cpu")} of the CPU time</Fact>
              <Fact name="Lost or skipped">{counted(lost, "sample")}</Fact>
              <Fact name="Sampler">
                {formatCell(facts.sampler, "text")}, {formatCell(facts.rate, "count")} Hz (
                {formatCell(facts.requested_rate, "count")} asked for)
              </Fact>
            </>
          )}
        </dl>
      ) : (
        <Waiting error={error} />
      )}
      <WarningList warnings={[...general, ...(summary ? ownWarnings(scene, [summary]) : [])]} />
    </Card>
  );
}

function Split({
  title,
  parts,
  format,
}: {
  title: string;
  parts: [Key, number][];
  format: (value: number) => string;
}) {
  const whole = parts.reduce((sum, [, value]) => sum + value, 0);
  const shown = parts.filter(([, value]) => value > 0);
  return (
    <div class="split" role="group" aria-label={title}>
      <h3>{title}</h3>
      <div class="split-bar">
        {shown.map(([[label, colour], value]) => (
          <i title={printable(label)} style={{ flex: value / whole, background: colour }} />
        ))}
      </div>
      {shown.map(([[label, colour], value]) => (
        <p>
          <span title={printable(label)}>
            <Swatch colour={colour} />
            {printable(label)}
          </span>
          <span class="amount">
            {format(value)}
            <small>{formatShare(value / whole)}</small>
          </span>
        </p>
      ))}
    </div>
  );
}

function ParallelSplits() {
  const { run } = useScene();
  const MOST_REPLAYED = 100; // seconds of all ranks; a longer trace would hold up the page
  const isQuick = !run.has_trace || run.wall * run.ranks < MOST_REPLAYED;
  const { answer } = useAsk(
    "table",
    (run.has_mpi || run.has_omp) && isQuick
      ? { view: "efficiency", limit: 500, thread: "", focus: "", ignore: "" }
      : null,
  );
  const facts = factsOf(answer?.table);
  const split = (title: string, name: string, [label, colour]: Key) =>
    typeof facts[name] === "number" && (
      <Split
        title={title}
        parts={[
          [["work", STATES.computing[1]], amount(facts, name)],
          [[`waiting or in ${label}`, colour], 1 - amount(facts, name)],
        ]}
        format={() => ""}
      />
    );
  return (
    <>
      {run.has_mpi && split("The ranks' time", "parallel", STATES.mpi)}
      {run.has_omp && split("The teams' time", "omp_parallel", STATES.openmp)}
    </>
  );
}

function Splits() {
  const scene = useScene();
  const { answer, error } = useAsk("flat", { of: "modules", metric: scene.place.metric, limit: 4 });
  const self = `${scene.metric}.self`;
  const whole = (name: string) => answer?.table.wholes[`${name}.self`] ?? 0;
  const states: [Key, number][] = [
    [["user code", STATES.computing[1]], whole("cpu") - whole("kernel")],
    [STATES.kernel, whole("kernel")],
    [["preempted", STATES.openmp[1]], whole("preempted")],
    [["blocked", GREY], whole("blocked")],
  ];
  const modules =
    answer?.table.rows.map((row): [Key, number] => [
      [row.module ?? row.function, scene.moduleOf(row)[1]],
      amount(row, self),
    ]) ?? [];
  const rest = modules.reduce((left, [, value]) => left - value, whole(scene.metric));
  return (
    <Card name="split" title="Where the time went">
      {!answer ? (
        <Waiting error={error} />
      ) : (
        <>
          {!scene.run.is_imported && (
            <Split title="The threads' time" parts={states} format={formatSeconds} />
          )}
          {!scene.run.is_imported && !("blocked.self" in answer.table.wholes) && (
            <p class="hint">Record with --blocked to see their time off the CPU.</p>
          )}
          <ParallelSplits />
          <Split
            title={`${printable(scene.metric)} by module`}
            parts={[...modules, [["the rest", GREY], rest > 1e-9 ? rest : 0]]}
            format={(value) => formatCell(value, answer.table.units[self])}
          />
          <Warnings of={[answer.table]} />
        </>
      )}
    </Card>
  );
}

function Hottest({ of, columns, ifNone }: { of: string; columns: string[]; ifNone?: string }) {
  const scene = useScene();
  const asked: Asked = { of, metric: scene.place.metric, limit: HOTTEST };
  const { answer, error } = useAsk("flat", asked);
  const self = `${scene.metric}.self`;
  const rows = answer?.table.rows.filter((row) => amount(row, self)) ?? [];
  return (
    <Card
      name={of}
      title={`Hottest ${of}`}
      tools={<SaveAll name={of} route="flat" asked={asked} />}
    >
      {!answer ? (
        <Waiting error={error} />
      ) : rows.length ? (
        <Grid
          label={`Hottest ${of}`}
          table={{ ...answer.table, rows, left_out: 0 }}
          columns={[self, `${scene.metric}.total`, ...columns]}
        />
      ) : (
        <Empty
          text={
            (answer.table.wholes[self] &&
              ifNone &&
              (scene.run.is_imported ? `an imported profile has no ${of}` : ifNone)) ||
            whyNoSamples(scene)
          }
        />
      )}
    </Card>
  );
}

function Changes() {
  const { place } = useScene();
  const asked = {
    view: "functions",
    compare: true,
    largest: true,
    metric: place.metric,
    limit: HOTTEST,
  };
  const { answer, error } = useAsk("table", asked);
  const self = `${place.metric ?? "cpu"}.self`;
  return (
    <Card
      name="changes"
      title="Largest changes from the baseline"
      tools={<SaveAll name="changes" route="table" asked={asked} />}
    >
      {answer ? (
        <>
          <p>
            {sentence(answer.title ?? "")} Significant changes come first; a faint one may be
            sampling noise.
          </p>
          <Grid
            label="Changes"
            table={{ ...answer.table, left_out: 0 }}
            columns={[`${self}.delta`, `${self}.base`, self, "function", "module"]}
          />
        </>
      ) : (
        <Waiting error={error} />
      )}
    </Card>
  );
}

export function OverviewPage() {
  const scene = useScene();
  const { answer, error } = useAsk("table", { view: "summary", limit: 500 });
  const facts = factsOf(answer?.table);
  return (
    <div class="cards">
      <Figures facts={facts} />
      <Findings />
      <WhatRan facts={facts} />
      <Splits />
      <Trust summary={answer?.table} error={error} />
      {hasBaseline(scene) && !scene.place.side && <Changes />}
      <Hottest of="functions" columns={["function", "module"]} />
      <Hottest
        of="loops"
        columns={["function", "file", "vector_bits"]}
        ifNone="no sample is in a loop that Sonde could find; it needs the program's files, which 'sonde archive' keeps"
      />
    </div>
  );
}
