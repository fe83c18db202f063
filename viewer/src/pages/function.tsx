// One function: who calls it, what it calls, and its code.
import { useState } from "preact/hooks";
import { patternFor } from "../data/filters";
import { amount, type Table } from "../data/types";
import { formatCell, formatShare } from "../format";
import { nameOf, printable, shortName } from "../names";
import { Module } from "../parts/cells";
import { Card } from "../parts/controls";
import { Grid, SaveRows } from "../parts/grid";
import { Empty, Waiting, whyNoSamples } from "../parts/notices";
import { go } from "../place";
import { useAsk, useScene, whileBusy, wordsFor } from "../scene";
import { Listing } from "./listing";

const SUGGESTIONS = 30;

function Finder() {
  const scene = useScene();
  const [text, setText] = useState<string | null>(null);
  const askFor = (typed: string) => ({
    metric: scene.place.metric,
    search: typed.split("@")[0],
    limit: SUGGESTIONS,
  });
  const { answer } = useAsk("flat", text === null ? null : askFor(text));
  const names = answer?.table.rows.map(nameOf) ?? [];

  // The suggestions may still be those of fewer letters.
  async function find(typed: string) {
    const found = await scene.source
      .ask("flat", wordsFor(scene, { ...askFor(typed), limit: 1000 }))
      .catch(() => undefined);
    const rows = found?.table.rows ?? [];
    const best =
      rows.find((row) => [nameOf(row), row.function, shortName(row.function)].includes(typed)) ??
      rows[0];
    go({ function: best ? nameOf(best) : typed, address: "" });
  }

  const choose = (typed: string) => {
    setText("");
    if (typed) void whileBusy(find(typed));
  };
  return (
    <>
      <input
        type="search"
        list="functions"
        placeholder="Go to a function"
        aria-label="Go to a function"
        spellcheck={false}
        value={text ?? ""}
        onFocus={() => setText(text ?? "")}
        onInput={({ currentTarget: { value } }) =>
          value.includes("@") && names.includes(value) ? choose(value) : setText(value)
        }
        onKeyDown={(event) =>
          event.key === "Enter" && (choose(event.currentTarget.value), event.currentTarget.blur())
        }
      />
      <datalist id="functions">
        {names.map((name) => (
          <option value={name} />
        ))}
      </datalist>
    </>
  );
}

function Neighbours({ table, relation }: { table: Table; relation: "caller" | "callee" }) {
  const { metric } = useScene();
  const own = { ...table, rows: table.rows.filter((row) => row.relation === relation) };
  const title = relation === "caller" ? "Callers" : "Callees";
  return (
    <Card name={relation} title={title} tools={<SaveRows name={`${relation}s`} table={own} />}>
      {own.rows.length ? (
        <Grid label={title} table={own} columns={[`${metric}.total`, "function", "module"]} />
      ) : (
        <Empty
          text={
            relation === "caller"
              ? "it is the outermost frame of its stacks"
              : "no sample is in anything that it calls"
          }
        />
      )}
    </Card>
  );
}

function Heading({ table }: { table?: Table }) {
  const { metric } = useScene();
  const own = table?.rows.find((row) => row.relation === "self");
  const figure = (column: string) =>
    `${formatCell(own?.[column], table?.units[column])} (${formatShare(amount(own, column) / (table?.wholes[column] || 1))})`;
  const name = printable(String(own?.function ?? ""));
  return (
    <div class="bar subject">
      <h2 class="code" title={name}>
        {name}
      </h2>
      {own?.module && <Module name={String(own.module)} />}
      {own && (
        <span class="figure">
          total {figure(`${metric}.total`)} · self {figure(`${metric}.self`)}
        </span>
      )}
      <span class="spacer" />
      {own && (
        <button onClick={() => go({ focus: patternFor(String(own.function)) })}>Focus</button>
      )}
      <Finder />
    </div>
  );
}

export function FunctionPage() {
  const scene = useScene();
  const { place } = scene;
  // Both sides show the same function.
  const hottest = useAsk(
    "flat",
    place.function ? null : { run: false, metric: place.metric, limit: SUGGESTIONS },
  );
  const candidates = hottest.answer?.table.rows ?? [];
  const first = candidates.find(({ module }) => module && !module.startsWith("[")) ?? candidates[0];
  const name = place.function ?? (first && nameOf(first));
  const { answer, error } = useAsk(
    "table",
    name ? { view: "callers", function: name, metric: place.metric } : null,
  );
  return (
    <>
      <Heading table={answer?.table} />
      {answer && (
        <div class="neighbours">
          <Neighbours table={answer.table} relation="caller" />
          <Neighbours table={answer.table} relation="callee" />
        </div>
      )}
      {hottest.answer && !name ? (
        <Empty text={whyNoSamples(scene)} />
      ) : (
        !answer && (
          <Waiting
            error={
              error && scene.isBaseline ? `in the baseline, ${error}` : (error ?? hottest.error)
            }
          />
        )
      )}
      {answer && name && <Listing name={name} />}
    </>
  );
}
