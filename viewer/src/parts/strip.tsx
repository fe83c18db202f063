// The whole run at a glance, above every page. Dragging over it selects a time.
import { GREY, type Key } from "../colours";
import { codeAt } from "../data/cells";
import type { Answers } from "../data/types";
import { formatSpan } from "../format";
import { go } from "../place";
import { spellTime, useAsk, useScene, windowOf, type Scene } from "../scene";
import { themed, ticksOf, useCanvas, useDrag, useSize, type Size } from "./canvas";

const AXIS = 15;
const BAR = 3; // pixels
const CELLS_IN_BAR = 144; // of all lanes

// Many lanes are each looked at less often.
const cellsInLane = ({ run }: Scene) => Math.min(Math.ceil(CELLS_IN_BAR / run.threads), 6);

function drawBars(
  pen: CanvasRenderingContext2D,
  size: Size,
  answer: Answers["timeline"],
  scene: Scene,
) {
  const lanes = answer.lanes.rows;
  const keys = answer.palette.rows.map((paint): Key | null =>
    paint.off_cpu || !paint.in_focus ? null : scene.moduleOf(paint),
  );
  const order = [
    ...new Set([
      ...scene.info.about.modules.rows
        .map((row) => scene.moduleOf(row)[1])
        .filter((colour) => colour !== GREY),
      GREY,
    ]),
  ];
  const places = Int8Array.from([
    -1,
    order.length - 1,
    ...keys.map((key) => (key ? order.indexOf(key[1]) : -1)),
  ]); // by code
  const step = cellsInLane(scene);
  const count = (lanes[0]?.cells.length ?? 0) / 2 / step;
  const all = new Uint16Array(count * order.length);
  for (const { cells } of lanes)
    for (let cell = 0; cell < count * step; cell++) {
      const place = places[codeAt(cells, cell)] ?? -1;
      const at = Math.floor(cell / step) * order.length + place;
      if (place >= 0) all[at] = (all[at] ?? 0) + 1;
    }
  const bars = Array.from({ length: count }, (_, bar) =>
    all.subarray(bar * order.length, (bar + 1) * order.length),
  );
  const most = Math.max(step, ...bars.map((sums) => sums.reduce((a, b) => a + b)));
  const edge = (bar: number) => Math.round((bar * size.width) / count);
  bars.forEach((sums, bar) => {
    let top = size.height - AXIS;
    sums.forEach((sum, place) => {
      if (!sum) return;
      const height = (sum / most) * (size.height - AXIS - 3);
      pen.fillStyle = order[place] ?? GREY;
      pen.fillRect(edge(bar), (top -= height), edge(bar + 1) - edge(bar), height);
    });
  });
}

export function Strip() {
  const scene = useScene();
  const { end } = scene.run;
  const [element, size] = useSize<HTMLDivElement>();
  const width = Math.min(Math.ceil(size.width / BAR), 680) * cellsInLane(scene);
  const rows = Math.ceil(CELLS_IN_BAR / cellsInLane(scene));
  const { answer } = useAsk(
    "timeline",
    width ? { time: `0:${end.toFixed(9)}`, width, rows } : null,
  );
  const canvas = useCanvas(
    size,
    (pen) => {
      if (answer) drawBars(pen, size, answer, scene);
      pen.fillStyle = themed("faint");
      pen.font = "10px system-ui, sans-serif";
      for (const { value, label } of ticksOf(0, end, size.width / 110)) {
        const x = (value / end) * size.width;
        pen.fillRect(x, size.height - AXIS, 1, 5);
        if (x < size.width - 40) pen.fillText(`${label} s`, x + 4, size.height - AXIS / 2 + 1);
      }
    },
    [answer],
  );
  const rangeOf = (a: number, b: number) =>
    [Math.min(a, b), Math.max(a, b)].map((x) => Math.max(0, Math.min(x / size.width, 1)) * end) as [
      number,
      number,
    ];
  const [drag, handlers] = useDrag(
    ({ from, to }) => {
      const [first, last] = rangeOf(from.x, to.x);
      if (first < last) go({ time: spellTime(first, last) });
    },
    () => go({ time: "" }),
  );
  const range = drag ? rangeOf(drag.from.x, drag.to.x) : scene.place.time ? windowOf(scene) : null;
  return (
    <div
      class="strip"
      ref={element}
      title="Drag to select a time; click for all of it"
      {...handlers}
    >
      <canvas ref={canvas} role="img" aria-label="Busy threads over time, by module" />
      {range && (
        <div
          class="strip-range"
          style={{
            left: `${(100 * range[0]) / end}%`,
            width: `${(100 * (range[1] - range[0])) / end}%`,
          }}
        >
          <span>{formatSpan(range[1] - range[0])}</span>
        </div>
      )}
    </div>
  );
}
