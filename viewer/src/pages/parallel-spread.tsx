// One row's value in each rank or thread.
import { useState } from "preact/hooks";
import { HUES, mix } from "../colours";
import { amount, type Answers, type Row } from "../data/types";
import { formatCell } from "../format";
import { placeOf, printable, shortName } from "../names";
import { themed, useCanvas, useSize } from "../parts/canvas";
import { headingOf } from "../parts/cells";
import { Card } from "../parts/controls";
import { SaveRows } from "../parts/grid";
import { Waiting } from "../parts/notices";
import { Tip, usePointer } from "../parts/tip";
import { go } from "../place";
import { useAsk, useScene, type Asked } from "../scene";

type Bars = Answers["spread"]["table"];

const [LEFT, BOTTOM, TOP] = [64, 18, 8];

function statisticsOf({ rows }: Bars, column: string) {
  const members = rows.reduce((sum, row) => sum + row.members, 0);
  return {
    least: Math.min(...rows.map((row) => amount(row, `${column}.min`))),
    mean: rows.reduce((sum, row) => sum + row.members * amount(row, `${column}.mean`), 0) / members,
    most: Math.max(...rows.map((row) => amount(row, `${column}.max`))),
  };
}

function Chart({ table, column }: { table: Bars; column: string }) {
  const [element, size] = useSize<HTMLDivElement>();
  const [pointer, pointing] = usePointer();
  const { least, mean, most } = statisticsOf(table, column);
  const format = (value: number) => formatCell(value, table.units[`${column}.max`]);
  const step = Math.min((size.width - LEFT) / table.rows.length, 90);
  const yOf = (value: number) =>
    size.height - BOTTOM - (value / (most || 1)) * (size.height - BOTTOM - TOP);

  function draw(pen: CanvasRenderingContext2D) {
    const [gap, hue] = [step > 4 ? step / 6 : 0, HUES[0] ?? ""];
    const every = Math.ceil(44 / step);
    pen.font = "11px system-ui, sans-serif";
    table.rows.forEach((row, i) => {
      const [left, right] = [Math.round(LEFT + i * step), Math.round(LEFT + (i + 1) * step - gap)];
      for (const [statistic, colour] of [
        ["max", mix(hue, themed("surface"), 0.6)],
        ["mean", hue],
      ] as const) {
        pen.fillStyle = colour;
        pen.fillRect(
          left,
          yOf(0),
          right - left,
          yOf(amount(row, `${column}.${statistic}`)) - yOf(0),
        );
      }
      pen.fillStyle = themed("dim");
      pen.textAlign = "center";
      if (i % every === 0)
        pen.fillText(row.first, (left + right) / 2, size.height - BOTTOM / 2 + 1);
    });
    pen.textAlign = "right";
    pen.fillText(format(most), LEFT - 8, yOf(most));
    pen.fillText("0", LEFT - 8, yOf(0));
    if (yOf(mean) > yOf(most) + 12 && yOf(mean) < yOf(0) - 12)
      pen.fillText("mean", LEFT - 8, yOf(mean));
    pen.fillStyle = themed("text");
    for (let x = LEFT; x < LEFT + step * table.rows.length; x += 7)
      pen.fillRect(x, Math.round(yOf(mean)), 4, 1);
  }

  const canvas = useCanvas(size, draw, [table, column]);
  const bar = pointer && table.rows[Math.floor((pointer.x - LEFT) / step)];
  const members = bar && (bar.members > 1 ? `${bar.first}-${bar.last}` : bar.first);
  const select = () => {
    const [thread, process] = members?.split(".").reverse() ?? [];
    if (members && table.view === "ranks") go({ rank: members });
    else if (bar?.members === 1) go({ process, thread });
  };
  return (
    <>
      <div class="chart" ref={element}>
        <canvas
          ref={canvas}
          role="img"
          aria-label={`${column} across ${table.view}`}
          {...pointing}
          onClick={select}
        />
      </div>
      <p class="statistics">
        min {format(least)} · mean {format(mean)} · max {format(most)}
      </p>
      {bar && (
        <Tip at={pointer}>
          <b>
            {table.view.slice(0, bar.members > 1 ? undefined : -1)} {members}
          </b>
          <span>
            {(bar.members > 1 ? ["min", "mean", "max"] : [""])
              .map((each) => `${each} ${format(amount(bar, `${column}.${each || "max"}`))}`)
              .join(" · ")}
          </span>
        </Tip>
      )}
    </>
  );
}

export function Spread({ asked, row, column: usual }: { asked: Asked; row: Row; column: string }) {
  const { run } = useScene();
  const { answer, error } = useAsk("spread", asked);
  const [wanted, setWanted] = useState(usual);
  const columns =
    answer?.table.columns.flatMap((name) => /^(.*)\.max$/.exec(name)?.[1] ?? []) ?? [];
  const column = [wanted, usual, ...columns].find((name) => columns.includes(name));
  const tools = answer && [
    <select
      aria-label="Value"
      value={column}
      onChange={(event) => setWanted(event.currentTarget.value)}
    >
      {columns.map((name) => (
        <option value={name}>{headingOf(name)}</option>
      ))}
    </select>,
    <SaveRows name="spread" table={answer.table} />,
  ];
  const what = row.call ?? row.construct;
  return (
    <Card
      name="spread"
      title={`Across ${answer?.table.view ?? (run.ranks > 1 ? "ranks" : "threads")}`}
      tools={tools}
    >
      <p class="code dim">
        {what && `${printable(String(what))} in `}
        {shortName(String(row.function))}
        {row.file && ` at ${printable(placeOf(row))}`}
      </p>
      {answer && column ? (
        <Chart table={answer.table} column={column} />
      ) : (
        <Waiting error={error} />
      )}
    </Card>
  );
}
