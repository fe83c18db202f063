// Who sends how much to whom.
import { useState } from "preact/hooks";
import { mix } from "../colours";
import type { Answers } from "../data/types";
import { counted, formatBytes, formatCount } from "../format";
import { themed, useCanvas, useSize } from "../parts/canvas";
import { Card, Choice } from "../parts/controls";
import { SaveAll } from "../parts/grid";
import { Empty, ownWarnings, Waiting } from "../parts/notices";
import { Tip, usePointer } from "../parts/tip";
import { useAsk, useScene } from "../scene";

const [LEFT, TOP, SCALE] = [64, 32, 86];

// One hue from light to dark, or the other way on a dark ground.
const shade = (share: number) => mix(themed("scale-low"), themed("scale-high"), share);

function Squares({
  answer: { table, side },
  value,
}: {
  answer: Answers["matrix"];
  value: "bytes" | "count";
}) {
  const [element, size] = useSize<HTMLDivElement>();
  const [pointer, pointing] = usePointer();
  const axisOf = (end: "from" | "to") => {
    const ranks = table.rows.map((row) => row[end]);
    return {
      first: Math.min(...ranks),
      count: (Math.max(...ranks) - Math.min(...ranks)) / side + 1,
    };
  };
  const [senders, receivers] = [axisOf("from"), axisOf("to")];
  const step = Math.max(
    Math.min(
      (size.width - LEFT - SCALE) / receivers.count,
      (size.height - TOP) / senders.count,
      70,
    ),
    0.5,
  );
  const most = Math.max(...table.rows.map((row) => row[value]));
  const format = value === "bytes" ? formatBytes : formatCount;

  function draw(pen: CanvasRenderingContext2D) {
    const [gap, every, height] = [
      step > 8 ? 1 : 0,
      Math.ceil(34 / step),
      Math.max(senders.count * step, 60),
    ];
    const shades = Array.from({ length: 33 }, (_, i) => shade(i / 32));
    pen.fillStyle = themed("ground");
    pen.fillRect(LEFT, TOP, receivers.count * step, senders.count * step);
    for (const row of table.rows) {
      pen.fillStyle = shades[Math.round((32 * row[value]) / (most || 1))] ?? "";
      pen.fillRect(
        LEFT + ((row.to - receivers.first) / side) * step,
        TOP + ((row.from - senders.first) / side) * step,
        Math.max(step - gap, 1),
        Math.max(step - gap, 1),
      );
    }
    const right = LEFT + receivers.count * step + 14;
    shades.forEach(
      (colour, i) => (
        (pen.fillStyle = colour),
        pen.fillRect(right, TOP + ((32 - i) * height) / 33, 10, height / 33 + 0.5)
      ),
    );
    pen.fillStyle = themed("dim");
    pen.font = "11px system-ui, sans-serif";
    pen.fillText(format(most), right + 14, TOP + 6);
    pen.fillText("0", right + 14, TOP + height - 6);
    pen.fillText("to rank", LEFT, 7);
    pen.fillText("from", 0, TOP + height / 2);
    pen.textAlign = "center";
    for (let i = 0; i < receivers.count; i += every)
      pen.fillText(String(receivers.first + i * side), LEFT + (i + 0.5) * step, TOP - 9);
    pen.textAlign = "right";
    for (let i = 0; i < senders.count; i += Math.ceil(18 / step))
      pen.fillText(String(senders.first + i * side), LEFT - 6, TOP + (i + 0.5) * step);
  }

  const canvas = useCanvas(size, draw, [table, value]);
  const rankAt = (first: number, offset: number) => first + Math.floor(offset / step) * side;
  const pair =
    pointer &&
    table.rows.find(
      ({ from, to }) =>
        from === rankAt(senders.first, pointer.y - TOP) &&
        to === rankAt(receivers.first, pointer.x - LEFT),
    );
  const ranks = (first: number) =>
    side > 1 ? `ranks ${first}-${first + side - 1}` : `rank ${first}`;
  return (
    <div class="chart" ref={element}>
      <canvas ref={canvas} role="img" aria-label="The message matrix" {...pointing} />
      {pair && (
        <Tip at={pointer}>
          <b>
            {ranks(pair.from)} to {ranks(pair.to)}
          </b>
          <span>
            {counted(pair.count, "message")} · {formatBytes(pair.bytes)}
          </span>
        </Tip>
      )}
    </div>
  );
}

export function Matrix() {
  const scene = useScene();
  const { answer, error } = useAsk("matrix", {});
  const [value, setValue] = useState("bytes");
  const tools = [
    <Choice
      label="Value of the matrix"
      value={value}
      options={{ bytes: "Bytes", count: "Count" }}
      choose={setValue}
    />,
    <SaveAll name="messages" route="table" asked={{ view: "messages", limit: 500 }} />,
  ];
  return (
    <Card name="matrix" title="Messages" tools={tools}>
      {!answer ? (
        <Waiting error={error} />
      ) : answer.table.rows.length ? (
        <Squares answer={answer} value={value === "bytes" ? value : "count"} />
      ) : (
        <Empty text={ownWarnings(scene, [answer.table]).join(". ")} />
      )}
    </Card>
  );
}
