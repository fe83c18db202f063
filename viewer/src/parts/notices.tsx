// What a page says in the place of data, or beside it.
import { SELECTION } from "../data/filters";
import type { Table } from "../data/types";
import { sentence } from "../format";
import { useScene, type Scene } from "../scene";

export function Empty({ text, isError }: { text: string; isError?: boolean }) {
  return (
    <p class={isError ? "empty error" : "empty"} role={isError ? "alert" : "note"}>
      {sentence(text)}
    </p>
  );
}

export function Waiting({ error }: { error?: string }) {
  return error ? <Empty isError text={error} /> : <p class="empty waiting">Reading…</p>;
}

export function whyNoSamples({ place, metric }: Scene): string {
  if (place.focus)
    return `no stack with ${metric} in the selection has a function that matches the focus; widen it, or clear it with x`;
  if (SELECTION.some((name) => place[name]))
    return `the selection has no ${metric}; widen it, or clear it with x`;
  return metric === "cpu"
    ? "there is no sample of CPU time; record a longer run or with a higher -F, or with --blocked if the program waits"
    : `there is no sample of ${metric}; record with a shorter period, as in -e NAME@PERIOD, or choose another metric`;
}

// Those of the whole run are on the overview.
export function ownWarnings(scene: Scene, tables: Pick<Table, "warnings">[]): string[] {
  const all = new Set(tables.flatMap(({ warnings }) => warnings));
  return [...all].filter((warning) => !scene.info.about.runs.warnings.includes(warning));
}

export function WarningList({ warnings }: { warnings: string[] }) {
  return warnings.length ? (
    <ul class="warnings">
      {warnings.map((warning) => (
        <li>{sentence(warning)}</li>
      ))}
    </ul>
  ) : null;
}

export function Warnings({ of }: { of: Pick<Table, "warnings">[] }) {
  return <WarningList warnings={ownWarnings(useScene(), of)} />;
}
