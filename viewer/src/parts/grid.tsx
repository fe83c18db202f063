// A table that can be sorted, walked by keyboard and saved.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { saveCsv } from "../csv";
import type { Row, Table } from "../data/types";
import { counted, sentence } from "../format";
import { go } from "../place";
import { useScene, whileBusy, wordsFor, type Asked } from "../scene";
import { isAmount, sortRows } from "../sorting";
import { functionPlace, headingOf, Value } from "./cells";
import { listKeys, onKeys } from "./keys";

interface GridProps {
  table: Table;
  columns: string[];
  label: string;
  chosen?: number; // a row of the table, which the caller shows more of
  choose?: (row: number) => void;
}

const WIDE = /function$|^(command|hosts|ranks)$/;

export function Grid({ table, columns, label, chosen, choose }: GridProps) {
  const [sort, setSort] = useState<string>();
  const [cursor, setCursor] = useState(-1);
  const element = useRef<HTMLDivElement>(null);
  const rows = sort ? sortRows(table.rows, sort, table.units) : table.rows;
  const current = table.rows[chosen ?? cursor];
  const shown = columns.filter((column) =>
    table.rows.some(
      (row) => (row[column] ?? (column === "file" ? row.address : null) ?? null) !== null,
    ),
  );
  const move = (row: Row | undefined) => (choose ?? setCursor)(table.rows.indexOf(row as Row));
  const keys = onKeys({
    ...listKeys(rows.indexOf(current as Row), rows.length, (to) => move(rows[to])),
    Enter: () => current?.function && go(functionPlace(current)),
  });
  useLayoutEffect(() => {
    if (element.current === document.activeElement)
      element.current?.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
  }, [current]);
  const classOf = (column: string) =>
    isAmount(table.units[column]) ? "number" : WIDE.test(column) ? "wide" : "plain";
  return (
    <div class="grid" ref={element} tabIndex={0} onKeyDown={keys}>
      <table role="grid" aria-label={label}>
        <thead>
          <tr>
            {shown.map((column) => (
              <th
                class={classOf(column)}
                aria-sort={
                  column !== sort
                    ? undefined
                    : classOf(column) === "number"
                      ? "descending"
                      : "ascending"
                }
              >
                <button onClick={() => setSort(column)}>{headingOf(column)}</button>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr
              aria-selected={row === current}
              onClick={() => move(row)}
              onDblClick={() => row.function && go(functionPlace(row))}
            >
              {shown.map((column) => (
                <td class={classOf(column)} data-column={column}>
                  <Value row={row} column={column} scales={table} />
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {table.left_out > 0 && <p class="more">and {counted(table.left_out, "more row")}</p>}
    </div>
  );
}

export function SaveRows({
  name,
  table,
}: {
  name: string;
  table: Pick<Table, "columns" | "rows">;
}) {
  return (
    <button title={`Save as ${name}.csv`} onClick={() => saveCsv(name, table.columns, table.rows)}>
      CSV
    </button>
  );
}

// Saves all rows, and not only those that were shown. A file may have no more than those.
export function SaveAll({
  name,
  route,
  asked,
}: {
  name: string;
  route: "table" | "flat";
  asked: Asked;
}) {
  const scene = useScene();
  const limit = scene.source.notes && route === "table" ? asked.limit : undefined;
  const save = () =>
    whileBusy(scene.source.ask(route, wordsFor(scene, { ...asked, limit }))).then(
      ({ table }) =>
        saveCsv(
          name,
          table.columns.filter((column) => column !== "frame"),
          table.rows,
        ),
      (error: Error) => alert(sentence(error.message)),
    );
  return (
    <button title={`Save as ${name}.csv`} onClick={() => void save()}>
      CSV
    </button>
  );
}
