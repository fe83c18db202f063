// Where the timeline's parts are, and how they look.
import {
  channels,
  GREY,
  INK,
  mix,
  RUNTIMES,
  shareHues,
  STATES,
  tintOf,
  type Key,
} from "../colours";
import { codeAt, countCodes, FIRST, NOTHING } from "../data/cells";
import type { Answers, Cells, Paint } from "../data/types";
import { laneLabel, nameOf, printable, shortName } from "../names";
import { FONT, themed, ticksOf, writeFitted, type Size } from "../parts/canvas";
import type { Scene } from "../scene";

export const LABELS = 112;
export const AXIS = 22;
export const LANES_SHARE = 0.64; // of the height, at most
export const LEAST_LANE = 2;
const LEAST_LEVEL = 13;
const MOST_LANE = 46;
const MOST_LEVEL = 20;
const MOST_SHOWN_LEVELS = 100;
const TITLE = 26;

const OFF_CPU: Key = ["off the CPU", "#9299a5"];

export const COLOURINGS = { function: "Function", module: "Module", state: "State" };
export type Colouring = keyof typeof COLOURINGS;

export interface Picture {
  samples: Answers["timeline"];
  trace?: Answers["trace"];
  window: [number, number];
  width: number; // of the lanes
  laneHeight: number;
  callShare: number; // of a lane, for its traced calls
  stacksTop: number;
  levelHeight: number;
  firstLevel: number; // of the stacks, counted from 0
}

// How many outer levels nearly all of the stacks have in common.
function countCommon({ stacks, palette }: Answers["timeline"]): number {
  const NEARLY_ALL = 0.9;
  let whole = 0;
  const first = stacks.rows.findIndex((level) => {
    const counts = countCodes([level]);
    const sums = new Map<string, number>();
    palette.rows.forEach(
      (paint, i) =>
        counts[FIRST + i] &&
        sums.set(paint.function, (sums.get(paint.function) ?? 0) + (counts[FIRST + i] ?? 0)),
    );
    whole ||= level.cells.length / 2 - (counts[NOTHING] ?? 0);
    return Math.max(...sums.values()) < NEARLY_ALL * whole;
  });
  return first < 0 ? stacks.rows.length : first;
}

// The lane shows when its thread did not run. In its stacks a narrow gap would only cut the names.
function bridge(levels: Cells[]): Cells[] {
  const LONGEST = 4; // cells
  const top = levels[0]?.cells ?? "";
  const sources = Array.from({ length: top.length / 2 }, (_, cell) => cell);
  let last = -Infinity;
  for (const cell of sources.keys()) {
    if (codeAt(top, cell) === NOTHING) continue;
    if (cell - last <= LONGEST) sources.fill(last, last, cell);
    last = cell;
  }
  return levels.map(({ cells }) => ({
    cells: sources.map((cell) => cells.slice(2 * cell, 2 * cell + 2)).join(""),
  }));
}

// Of stacks too deep to fit, it takes the levels around `depth`, or from where they differ.
export function compose(
  size: Size,
  samples: Answers["timeline"],
  window: [number, number],
  hasTrace: boolean,
  depth: number,
): Picture {
  const [count, levels] = [samples.lanes.rows.length, samples.stacks.rows.length];
  const room = ((size.height - AXIS) * LANES_SHARE) / count;
  const laneHeight = Math.min(MOST_LANE, room > 6 ? Math.floor(room) : room);
  const stacksTop = Math.round(AXIS + count * laneHeight + TITLE);
  const levelHeight = Math.max(
    Math.min(MOST_LEVEL, Math.floor((size.height - stacksTop) / levels)),
    LEAST_LEVEL,
  );
  const fitting = Math.floor((size.height - stacksTop) / levelHeight);
  const usual = Math.max(Math.min(countCommon(samples) - 2, levels - fitting), 0);
  const firstLevel = depth
    ? Math.max(Math.min(usual, depth - 1), Math.min(depth, levels) - fitting)
    : usual;
  const callShare = hasTrace && laneHeight >= 9 ? 0.34 : 0;
  const stacks = { ...samples.stacks, rows: bridge(samples.stacks.rows) };
  return {
    samples: { ...samples, stacks },
    window,
    width: size.width - LABELS,
    laneHeight,
    callShare,
    stacksTop,
    levelHeight,
    firstLevel,
  };
}

interface Inks {
  colours: string[]; // by a palette's row
  labels: string[];
  keys: Key[];
}

// The functions that fill most of the lanes get the hues.
export function inksOf(scene: Scene, colouring: Colouring, samples: Answers["timeline"]): Inks {
  const paints = samples.palette.rows;
  const inStacks = countCodes(samples.stacks.rows);
  const counts = Array.from(
    countCodes(samples.lanes.rows),
    (count, code) => count + (inStacks[code] ?? 0) / 1e6,
  );
  const runtimeOf = (paint: Paint) =>
    paint.module === "[kernel]" ? undefined : RUNTIMES.get(paint.module);
  const keyOf = (paint: Paint): Key =>
    colouring === "state"
      ? paint.off_cpu && paint.state !== "mpi" && paint.state !== "openmp"
        ? OFF_CPU
        : STATES[paint.state]
      : colouring === "module"
        ? scene.moduleOf(paint)
        : (runtimeOf(paint) ?? [nameOf(paint), ""]);
  const areas = new Map<string, { area: number; paint: Paint }>();
  paints.forEach((paint, i) => {
    const area =
      (areas.get(keyOf(paint)[0])?.area ?? 0) +
      (counts[FIRST + i] ?? 0) / (paint.off_cpu || !paint.in_focus ? 1000 : 1);
    if (area) areas.set(keyOf(paint)[0], { area, paint });
  });
  const leaders = [...areas.values()].sort((a, b) => b.area - a.area).map(({ paint }) => paint);
  const taken = [scene.run.has_mpi ? STATES.mpi[1] : "", scene.run.has_omp ? STATES.openmp[1] : ""];
  const hues = shareHues(leaders.filter((paint) => !keyOf(paint)[1]).map(nameOf), taken);
  const hueOf = (paint: Paint) => keyOf(paint)[1] || hues.get(nameOf(paint));
  const ground = themed("ground");
  return {
    colours: paints.map((paint) =>
      mix(
        hueOf(paint) ?? tintOf(paint.function, scene.isDark),
        ground,
        !paint.in_focus ? 0.88 : paint.off_cpu ? (scene.isDark ? 0.45 : 0.65) : 0,
      ),
    ),
    labels: paints.map((paint) => (paint.in_focus ? shortName(paint.function) : "")),
    keys: leaders
      .filter(hueOf)
      .map((paint) =>
        keyOf(paint)[1]
          ? keyOf(paint)
          : [shortName(paint.function).split("::").slice(-2).join("::"), hueOf(paint) ?? GREY],
      ),
  };
}

// One pixel for each cell, stretched.
function drawCells(
  pen: CanvasRenderingContext2D,
  lanes: Cells[],
  colours: string[],
  width: number,
  place: (lane: number) => [top: number, height: number],
) {
  const cells = (lanes[0]?.cells.length ?? 0) / 2;
  if (!cells) return;
  const pixelOf = (colour: string) =>
    channels(colour).reduce((pixel, value, i) => pixel | (value << (8 * i)), 0xff << 24);
  const pixels = Int32Array.from([NOTHING, pixelOf(GREY), ...colours.map(pixelOf)]);
  const image = new ImageData(cells, lanes.length);
  const data = new Int32Array(image.data.buffer);
  lanes.forEach((lane, row) => {
    for (let cell = 0; cell < cells; cell++)
      data[row * cells + cell] = pixels[codeAt(lane.cells, cell)] ?? 0;
  });
  const sheet = Object.assign(document.createElement("canvas"), {
    width: cells,
    height: lanes.length,
  });
  sheet.getContext("2d")?.putImageData(image, 0, 0);
  pen.imageSmoothingEnabled = false;
  lanes.forEach((_, row) => {
    const [top, height] = place(row);
    pen.drawImage(
      sheet,
      0,
      row,
      cells,
      1,
      LABELS,
      Math.round(top),
      width,
      Math.round(top + height) - Math.round(top),
    );
  });
}

function drawBands(
  pen: CanvasRenderingContext2D,
  lanes: Cells[],
  inks: Omit<Inks, "keys">,
  width: number,
  place: (lane: number) => [number, number],
) {
  drawCells(pen, lanes, inks.colours, width, place);
  pen.fillStyle = INK;
  lanes.forEach(({ cells }, row) => {
    const [top, height] = place(row);
    const scale = width / (cells.length / 2);
    pen.font = height < 16 ? "10px system-ui, sans-serif" : FONT;
    for (let start = 0, cell = 1; height >= 11 && cell <= cells.length / 2; cell++) {
      const label = inks.labels[codeAt(cells, start) - FIRST];
      if (inks.labels[codeAt(cells, cell) - FIRST] === label) continue;
      if ((cell - start) * scale > 12) pen.clearRect(LABELS + cell * scale - 1, top, 1, height);
      if (label && (cell - start) * scale > 36)
        writeFitted(
          pen,
          label,
          LABELS + start * scale + 4,
          top + height / 2 + 0.5,
          (cell - start) * scale - 8,
        );
      start = cell;
    }
  });
  pen.font = FONT;
}

const xOf = ({ window: [start, end], width }: Picture, time: number) =>
  LABELS + ((time - start) / (end - start)) * width;

function drawArrows(pen: CanvasRenderingContext2D, picture: Picture) {
  const arrows = picture.trace?.arrows.rows ?? [];
  const yOf = (lane: number) =>
    AXIS + (lane + (picture.callShare ? 0.78 : 0.5)) * picture.laneHeight;
  pen.save();
  pen.beginPath();
  pen.rect(LABELS, AXIS, picture.width, picture.stacksTop);
  pen.clip();
  pen.strokeStyle = pen.fillStyle = themed("arrow");
  pen.globalAlpha = arrows.length > 60 ? 0.4 : 0.85;
  for (const { from, to, sent, received } of arrows) {
    const [x0, y0, x1, y1] = [xOf(picture, sent), yOf(from), xOf(picture, received), yOf(to)];
    const angle = Math.atan2(y1 - y0, x1 - x0);
    pen.stroke(new Path2D(`M${x0} ${y0}L${x1} ${y1}`));
    pen.fill(
      new Path2D(
        `M${x1} ${y1}` +
          [-0.4, 0.4]
            .map((turn) => `L${x1 - 6 * Math.cos(angle + turn)} ${y1 - 6 * Math.sin(angle + turn)}`)
            .join(""),
      ),
    );
  }
  pen.restore();
}

function drawAxisAndMarks(pen: CanvasRenderingContext2D, picture: Picture) {
  pen.fillStyle = themed("dim");
  for (const { value, label } of ticksOf(...picture.window, picture.width / 130)) {
    pen.fillRect(Math.round(xOf(picture, value)), 6, 1, AXIS - 8);
    if (xOf(picture, value) < LABELS + picture.width - 60)
      pen.fillText(`${label} s`, xOf(picture, value) + 5, AXIS / 2);
  }
  let free = 0;
  const bottom = picture.stacksTop - TITLE;
  for (const { time, mark } of [...picture.samples.marks.rows].sort((a, b) => a.time - b.time)) {
    const x = Math.round(xOf(picture, time));
    pen.fillStyle = themed("text");
    for (let y = AXIS; y < bottom + 6; y += 6) pen.fillRect(x, y, 1, 4);
    if (x < free) continue;
    writeFitted(pen, `▲ ${printable(mark)}`, x - 4, bottom + 10, 160);
    free = x + Math.min(pen.measureText(`▲ ${mark}`).width, 160) + 4;
  }
}

function drawLabels(pen: CanvasRenderingContext2D, picture: Picture, scene: Scene) {
  const { samples, laneHeight, stacksTop, levelHeight } = picture;
  const every = Math.ceil(15 / laneHeight);
  samples.lanes.rows.forEach((lane, i) => {
    const [label, y] = [laneLabel(lane, scene.run.processes > 1), AXIS + (i + 0.5) * laneHeight];
    pen.fillStyle = themed(i === samples.subject ? "accent" : "dim");
    if (i % every === 0) writeFitted(pen, label, 8, Math.max(y, AXIS + 6), LABELS - 14);
    if (i !== samples.subject) return;
    pen.fillRect(0, AXIS + i * laneHeight, 3, Math.max(laneHeight - 2, 2));
    writeFitted(pen, label, 8, stacksTop + 8, LABELS - 14);
    pen.fillStyle = themed("dim");
    pen.fillText(`from depth ${picture.firstLevel + 1}`, 8, stacksTop + 24);
  });
  const depth = Number(scene.place.depth);
  pen.strokeStyle = themed("text");
  if (depth)
    pen.strokeRect(
      LABELS - 0.5,
      stacksTop + (depth - 1 - picture.firstLevel) * levelHeight - 0.5,
      picture.width,
      levelHeight,
    );
}

export function drawPicture(
  pen: CanvasRenderingContext2D,
  picture: Picture,
  scene: Scene,
  inks: Inks,
  showsStates: boolean,
) {
  const { samples, trace, width, laneHeight, callShare, stacksTop, levelHeight } = picture;
  const height = laneHeight - (laneHeight >= 20 ? 4 : laneHeight > 6 ? 1 : 0);
  const split = callShare ? Math.round(height * (1 - callShare)) : height;
  pen.fillStyle = themed("ground");
  samples.lanes.rows.forEach((_, lane) =>
    pen.fillRect(LABELS, Math.round(AXIS + lane * laneHeight), width, Math.ceil(height)),
  );
  drawBands(pen, samples.lanes.rows, inks, width, (lane) => [AXIS + lane * laneHeight, split]);
  if (trace && (callShare || showsStates)) {
    const calls = {
      colours: trace.palette.rows.map(({ state }) =>
        state === "computing" && !showsStates ? tintOf("", scene.isDark) : STATES[state][1],
      ),
      labels: trace.palette.rows.map(({ call }) => printable(call)),
    };
    const top = callShare ? split + 1 : 0;
    drawBands(pen, trace.lanes.rows, calls, width, (lane) => [
      AXIS + lane * laneHeight + top,
      height - top,
    ]);
  }
  drawBands(
    pen,
    samples.stacks.rows.slice(picture.firstLevel, picture.firstLevel + MOST_SHOWN_LEVELS),
    inks,
    width,
    (level) => [stacksTop + level * levelHeight, levelHeight - 1],
  );
  if (scene.place.arrows !== "off") drawArrows(pen, picture);
  drawAxisAndMarks(pen, picture);
  drawLabels(pen, picture, scene);
}
