// Source beside assembly. Choosing a line shows its instructions, and the other way round.
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { amount, type Answers, type Row, type Table } from "../data/types";
import { counted, formatCell, formatShare } from "../format";
import { baseName, placeOf, printable } from "../names";
import { Card, Choice } from "../parts/controls";
import { SaveRows } from "../parts/grid";
import { listKeys, onKeys } from "../parts/keys";
import { Empty, Waiting, Warnings } from "../parts/notices";
import { useRows } from "../parts/rows";
import { amend, go } from "../place";
import { useAsk, useScene } from "../scene";
import { EventPlot } from "./listing-plot";
import { hottestOf, JUMP_LANES, readCode, type Jump } from "./listing-model";
import { colourAssembly, colourSource } from "./listing-syntax";

const ROW = 19;
const LANE = 6;

interface PaneProps {
  label: string;
  table: Table;
  current: number | undefined;
  move: (row: number) => void;
  hover: (row: number | undefined) => void;
  classOf: (row: number) => string;
  cells: (row: Row, at: number) => ComponentChildren;
  overlay?: (first: number, end: number) => ComponentChildren;
}

function Pane({ label, table, current, move, hover, classOf, cells, overlay }: PaneProps) {
  const column = `${useScene().metric}.total`;
  const rows = useRows(table.rows.length, ROW);
  const most = useMemo(
    () => table.rows.reduce((largest, row) => Math.max(largest, amount(row, column)), 0),
    [table, column],
  );
  const warm = (step: number) => () => {
    let at = (current ?? -1) + step;
    while (table.rows[at] && !amount(table.rows[at], column)) at += step;
    if (table.rows[at]) move(at);
  };
  const keys = {
    ...listKeys(current ?? -1, table.rows.length, move),
    n: warm(1),
    p: warm(-1),
    h: () => move(hottestOf(table.rows, [...table.rows.keys()], column) ?? 0),
  };
  useLayoutEffect(() => rows.reveal(current ?? 0, true), [table, rows.size.height]);
  useLayoutEffect(() => void (current !== undefined && rows.reveal(current)), [current]);
  return (
    <div
      class="pane code"
      {...rows.list}
      tabIndex={0}
      role="grid"
      aria-label={label}
      onKeyDown={onKeys(keys)}
      onMouseLeave={() => hover(undefined)}
    >
      <div style={rows.padding}>
        {table.rows.slice(rows.first, rows.end).map((row, i) => {
          const [at, weight] = [rows.first + i, amount(row, column)];
          const heat = { "--heat": weight && 0.08 + 0.92 * Math.sqrt(weight / most) };
          return (
            <div
              class={`line ${classOf(at)}`}
              role="row"
              aria-selected={at === current}
              style={heat}
              onClick={() => move(at)}
              onMouseEnter={() => hover(at)}
            >
              <span class="weight" role="gridcell">
                {weight > 0 && formatCell(weight, table.units[column])}
                <small>{weight > 0 && formatShare(weight / (table.wholes[column] || 1))}</small>
              </span>
              {cells(row, at)}
            </div>
          );
        })}
        {overlay?.(rows.first, rows.end)}
      </div>
    </div>
  );
}

function Jumps({
  jumps,
  first,
  end,
  chosen,
}: {
  jumps: Jump[];
  first: number;
  end: number;
  chosen: (number | undefined)[];
}) {
  const right = (JUMP_LANES + 1) * LANE;
  const isChosen = ({ from, to }: Jump) => chosen.includes(from) || chosen.includes(to);
  const isNear = (row: number) => row >= first && row < end;
  const isShown = (jump: Jump) =>
    jump.lane < JUMP_LANES - 1
      ? Math.max(jump.from, jump.to) >= first && Math.min(jump.from, jump.to) < end
      : isNear(jump.from) || isNear(jump.to);
  const yOf = (row: number) => (Math.max(first - 1, Math.min(end, row)) - first + 0.5) * ROW;
  return (
    <svg
      class="jumps"
      width={right + 2}
      height={(end - first) * ROW}
      style={{ top: first * ROW }}
      aria-hidden="true"
    >
      {jumps
        .filter(isShown)
        .sort((a, b) => Number(isChosen(a)) - Number(isChosen(b)))
        .map((jump) => (
          <path
            class={isChosen(jump) ? "chosen" : jump.to <= jump.from ? "back" : ""}
            d={`M${right} ${yOf(jump.from) + 2}H${right - (jump.lane + 1) * LANE - 3.5}V${yOf(jump.to) - 2}H${right}m-4 -3l4 3l-4 3`}
          />
        ))}
    </svg>
  );
}

// Fills in what the rows leave out.
function named({ names }: Answers["listing"], table: Table): Table {
  const spelt = (row: Row, column: string) =>
    typeof row[column] === "number" ? { [column]: names[row[column]] } : {};
  const zeros = Object.fromEntries(Object.keys(table.wholes).map((column) => [column, 0]));
  return {
    ...table,
    rows: table.rows.map((row) => ({
      ...zeros,
      ...row,
      ...spelt(row, "file"),
      ...spelt(row, "function"),
    })),
  };
}

function Panes({ answer }: { answer: Answers["listing"] }) {
  const { place, metric, info, source: from } = useScene();
  const [source, asm, code] = useMemo(
    () => [named(answer, answer.source), named(answer, answer.asm), readCode(answer)] as const,
    [answer],
  );
  const [bareLine, setBareLine] = useState<number>(); // a chosen one that has no instruction
  const [hovered, setHovered] = useState<{ line?: number; instruction?: number }>({});
  const hottest = useMemo(
    () => hottestOf(asm.rows, [...asm.rows.keys()], `${metric}.total`),
    [asm, metric],
  );
  const lineOf = (at: number | undefined) => (answer.links[at ?? -1] ?? 0) - 1;
  const instruction = code.rows.get(place.address) ?? hottest;
  const line = bareLine ?? lineOf(instruction);
  const isLinked = (at: number) => at >= 0 && (at === line || at === hovered.line);
  const chooseInstruction = (at: number) => (
    setBareLine(undefined),
    amend({ address: String(asm.rows[at]?.address) })
  );
  const chooseLine = (at: number) => {
    const own = hottestOf(
      asm.rows,
      [...asm.rows.keys()].filter((each) => lineOf(each) === at),
      `${metric}.total`,
    );
    if (own === undefined) setBareLine(at);
    else chooseInstruction(own);
  };
  useLayoutEffect(() => setBareLine(undefined), [answer]);

  const file = String(source.rows[Math.max(line, 0)]?.file ?? "");
  const block = code.blocks[instruction ?? -1]?.row;
  const total = `${metric}.total`;
  const syntax = !from.notes && (
    <Choice
      label="Syntax"
      value={place.syntax ?? ""}
      options={{ "": "AT&T", intel: "Intel" }}
      choose={(value) => go({ syntax: value })}
    />
  );
  const blockFacts = block && (
    <span class="dim block-facts">
      block of {counted(amount(block, "instructions"), "instruction")},{" "}
      {counted(amount(block, "flops"), "flop")}:{" "}
      {formatCell(amount(block, total), answer.blocks.units[total])}
    </span>
  );
  return (
    <>
      {asm.rows.length > 0 && (
        <EventPlot table={asm} current={instruction} choose={chooseInstruction} />
      )}
      <div class={source.rows.length ? "panes" : "panes lacks-source"}>
        <Card
          name="source"
          title="Source"
          tools={[
            <span class="dim" title={printable(file)}>
              {printable(baseName(file))}
            </span>,
            <SaveRows name="source" table={source} />,
          ]}
        >
          {info.withholds_source && source.rows.length > 0 && (
            <p class="hint">The text was left out with --no-source.</p>
          )}
          {source.rows.length ? (
            <Pane
              label="Source"
              table={source}
              current={line < 0 ? undefined : line}
              move={chooseLine}
              hover={(at) => setHovered({ line: at })}
              classOf={(at) =>
                `${isLinked(at) ? "linked" : ""} ${at && source.rows[at - 1]?.file !== source.rows[at]?.file ? "starts" : ""}`
              }
              cells={(row) => [
                <span class="place" title={printable(placeOf(row))}>
                  {row.line}
                </span>,
                <span class="text">{colourSource(String(row.text ?? ""), String(row.file))}</span>,
              ]}
            />
          ) : (
            <Empty text="this code has no line information; compile it with -g, or install its debug package" />
          )}
        </Card>
        <Card
          name="asm"
          title="Assembly"
          tools={[blockFacts, syntax, <SaveRows name="asm" table={asm} />]}
        >
          {asm.rows.length ? (
            <Pane
              label="Assembly"
              table={asm}
              current={instruction}
              move={chooseInstruction}
              hover={(at) => setHovered({ line: lineOf(at), instruction: at })}
              classOf={(at) =>
                `${isLinked(lineOf(at)) ? "linked" : ""} ${code.blocks[at]?.first === at ? "starts" : ""} ${block && code.blocks[at]?.row === block ? "in-block" : ""}`
              }
              cells={(row) => [
                <span class="address">{String(row.address).slice(2)}</span>,
                <span class="text">{colourAssembly(String(row.text))}</span>,
                <span class="origin">{row.file && printable(placeOf(row))}</span>,
              ]}
              overlay={(first, end) => (
                <Jumps
                  jumps={code.jumps}
                  first={first}
                  end={end}
                  chosen={[instruction, hovered.instruction]}
                />
              )}
            />
          ) : (
            <Empty text="no file has this function's code; for a program that has moved or changed, record with --keep all" />
          )}
        </Card>
      </div>
      <Warnings of={source.rows.length ? [source, asm] : [asm]} />
      <p class="hint">
        Figures include what a line calls. A sample often lands on the instruction after the slow
        one, so trust a block more than a line.
      </p>
    </>
  );
}

export function Listing({ name }: { name: string }) {
  const { place, source } = useScene();
  const { answer, error } = useAsk("listing", {
    function: name,
    syntax: !source.notes && place.syntax,
  });
  if (/^<.*>$/.test(name))
    return <Empty text="this frame stands for no code, and has no listing" />;
  if (/@\[(kernel|mpi|openmp)\]/.test(name))
    return (
      <Empty text="this frame stands for the kernel's or a runtime's code, which has no listing; see its callers" />
    );
  return answer ? <Panes answer={answer} /> : <Waiting error={error} />;
}
