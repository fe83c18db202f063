// What is worth fixing first.
import { amount, type Row } from "../data/types";
import { formatSeconds } from "../format";
import { printable } from "../names";
import { Card } from "../parts/controls";
import { Empty, Waiting } from "../parts/notices";
import { useAsk, useScene } from "../scene";

const SHOWN = 3;
const MOST_SECONDS = 1000; // of all ranks; a longer run would hold up the page

function Finding({ row }: { row: Row }) {
  const file = row.file && String(row.file).replace(/.*\//s, "");
  const place = [row.function && `in ${row.function}`, file && `at ${file}:${row.line}`];
  return (
    <li>
      <b>{String(row.kind).replaceAll("_", " ")}</b>{" "}
      <span class="code">{printable(place.filter(Boolean).join(" "))}</span>
      {row.gain !== null && <span class="amount">up to {formatSeconds(amount(row, "gain"))}</span>}
      <p>{printable(`${row.evidence} ${row.advice}`)}</p>
      <p class="code dim">{printable(String(row.command))}</p>
    </li>
  );
}

export function Findings() {
  const { run } = useScene();
  const isQuick = run.wall * run.ranks < MOST_SECONDS;
  const whole = { view: "findings", limit: 500, thread: "", focus: "", ignore: "" };
  const { answer, error } = useAsk("table", isQuick ? whole : null);
  return (
    <Card name="findings" title="What to fix first">
      {!isQuick ? (
        <Empty text="for a run of this size, ask 'sonde report findings'" />
      ) : !answer ? (
        <Waiting error={error} />
      ) : answer.table.rows.length ? (
        <ol>
          {answer.table.rows.slice(0, SHOWN).map((row) => (
            <Finding row={row} />
          ))}
        </ol>
      ) : (
        <Empty text="no rule finds anything that could gain 3% of the wall time" />
      )}
    </Card>
  );
}
