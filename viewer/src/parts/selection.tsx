// The one selection that every page goes by.
import { SELECTION } from "../data/filters";
import { printable } from "../names";
import { go, type Place } from "../place";
import { useScene } from "../scene";
import { Field } from "./controls";

export const CLEARED: Place = Object.fromEntries(SELECTION.map((name) => [name, ""]));

export function SelectionBar() {
  const { info, place, metric } = useScene();
  const runs = info.about.runs.rows;
  const field = (name: string, label: string, hint: string, size: number, isOfUse = true) =>
    (isOfUse || place[name]) && (
      <Field
        key={name}
        label={label}
        value={place[name] ?? ""}
        hint={hint}
        size={size}
        commit={(value) => go({ [name]: value })}
      />
    );
  return (
    <div class="selection" role="group" aria-label="Selection">
      <label class="field">
        Metric
        <select
          value={metric}
          onChange={({ currentTarget: { value } }) =>
            go({ metric: value === "cpu" ? "" : value, sort: "" })
          }
        >
          {info.about.metrics.rows.map(({ name, total }) => (
            <option value={name} disabled={total === null}>
              {printable(name)}
            </option>
          ))}
        </select>
      </label>
      {field("time", "Time", "from:to, in s", 11, !runs.some((run) => run.is_imported))}
      {field(
        "rank",
        "Ranks",
        "0,2-5",
        6,
        runs.some(({ ranks }) => ranks),
      )}
      {field(
        "process",
        "Processes",
        "0,2-5",
        6,
        runs.some(({ processes, ranks }) => processes > Math.max(ranks, 1)),
      )}
      {field(
        "thread",
        "Threads",
        "0,2-5",
        6,
        runs.some(({ threads, processes }) => threads > processes),
      )}
      {field("focus", "Focus", "function pattern", 18)}
      {field("ignore", "Ignore", "function pattern", 14)}
      {SELECTION.some((name) => place[name]) && <button onClick={() => go(CLEARED)}>Clear</button>}
    </div>
  );
}
