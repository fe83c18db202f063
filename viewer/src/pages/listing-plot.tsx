// Each event over a function's addresses.
import { HUES } from "../colours";
import { amount, type Table } from "../data/types";
import { formatCell } from "../format";
import { printable } from "../names";
import { themed, useCanvas, useSize, writeFitted } from "../parts/canvas";
import { Tip, usePointer } from "../parts/tip";
import { useScene } from "../scene";
import { hottestOf } from "./listing-model";

const LABEL = 110;
const AXIS = 14;

interface PlotProps {
  table: Table;
  current: number | undefined;
  choose: (row: number) => void;
}

export function EventPlot({ table, current, choose }: PlotProps) {
  const { info, metric } = useScene();
  const [element, size] = useSize<HTMLDivElement>();
  const [pointer, pointing] = usePointer();
  const { rows } = table;
  const events = info.about.metrics.rows
    .map(({ name }) => name)
    .filter((name) => name === metric || rows.some((row) => amount(row, `${name}.total`)));
  const height = events.length > 2 ? 22 : 34;
  const bars = Math.max(Math.min(rows.length, Math.floor((size.width - LABEL) / 3)), 1);
  const step = (size.width - LABEL) / bars;
  const rowsOf = (bar: number) => {
    const [first, end] = [bar, bar + 1].map((edge) => Math.ceil((edge * rows.length) / bars)) as [
      number,
      number,
    ];
    return Array.from({ length: end - first }, (_, i) => first + i);
  };
  const sumOf = (bar: number, event: string) =>
    rowsOf(bar).reduce((sum, at) => sum + amount(rows[at], `${event}.total`), 0);

  function draw(pen: CanvasRenderingContext2D) {
    events.forEach((event, i) => {
      const sums = Array.from({ length: bars }, (_, bar) => sumOf(bar, event));
      const [most, bottom] = [Math.max(...sums), (i + 1) * height];
      pen.fillStyle = themed("rule");
      pen.fillRect(LABEL, bottom, size.width, 1);
      pen.fillStyle = themed("dim");
      writeFitted(pen, printable(event), 0, bottom - 8, LABEL - 8);
      pen.fillStyle = HUES[(i + 1) % HUES.length] ?? "";
      sums.forEach(
        (sum, bar) =>
          sum &&
          pen.fillRect(LABEL + bar * step, bottom, step - 1, -1 - ((height - 5) * sum) / most),
      );
    });
    pen.fillStyle = themed("faint");
    pen.font = "10px system-ui, sans-serif";
    for (let bar = 0; bar * step < size.width - LABEL - 60; bar += Math.ceil(140 / step))
      pen.fillText(
        String(rows[rowsOf(bar)[0] ?? 0]?.address),
        LABEL + bar * step,
        size.height - AXIS / 2 + 1,
      );
  }

  const canvas = useCanvas(size, draw, [table, metric]);
  const bar =
    pointer && pointer.x >= LABEL
      ? Math.min(Math.floor((pointer.x - LABEL) / step), bars - 1)
      : null;
  const event = events[Math.floor((pointer?.y ?? 0) / height)] ?? metric;
  const target = bar === null ? undefined : hottestOf(rows, rowsOf(bar), `${event}.total`);
  return (
    <div class="plot" ref={element} style={{ height: events.length * height + AXIS }}>
      <canvas
        ref={canvas}
        role="img"
        aria-label={`${events.join(", ")} over the addresses`}
        {...pointing}
        onClick={() => target !== undefined && choose(target)}
      />
      {current !== undefined && (
        <i
          class="needle"
          style={{ left: LABEL + (Math.floor((current * bars) / rows.length) + 0.5) * step - 1 }}
        />
      )}
      {pointer && bar !== null && target !== undefined && (
        <Tip at={pointer}>
          <b class="code">
            {rows[target]?.address} {printable(String(rows[target]?.text))}
          </b>
          {events.map((each) => (
            <span>
              {printable(each)}: {formatCell(sumOf(bar, each), table.units[`${each}.total`])}
            </span>
          ))}
        </Tip>
      )}
    </div>
  );
}
