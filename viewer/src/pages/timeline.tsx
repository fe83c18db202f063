// A lane for each thread over the selected time, and the stacks of one of them.
import { useMemo } from "preact/hooks";
import { STATES } from "../colours";
import { codeAt, FIRST } from "../data/cells";
import type { Lane } from "../data/types";
import { counted, formatCount } from "../format";
import { laneLabel, placeOf, printable, shortName } from "../names";
import { useCanvas, useDrag, useSize, pointOf, type Drag, type Point } from "../parts/canvas";
import { functionPlace } from "../parts/cells";
import { Choice, Legend, pick } from "../parts/controls";
import { onKeys, useShortcuts } from "../parts/keys";
import { Empty, Waiting, whyNoSamples } from "../parts/notices";
import { Tip, usePointer } from "../parts/tip";
import { amend, go, type Place } from "../place";
import { spellTime, useAsk, useScene, windowOf, type Scene } from "../scene";
import { readTime } from "../data/filters";
import {
  AXIS,
  COLOURINGS,
  compose,
  drawPicture,
  inksOf,
  LABELS,
  LANES_SHARE,
  LEAST_LANE,
  type Picture,
} from "./timeline-drawing";

const LEAST_LANE_DRAG = 30; // pixels; less is a hand's wobble
const LEVELS = 64; // of the stacks, that are asked for at a time
const LEAST_SPAN = 1e-7;

const clamp = (value: number, least: number, most: number) =>
  Math.max(least, Math.min(most, value));

const timeAt = ({ window: [start, end], width }: Picture, x: number) =>
  start + clamp((x - LABELS) / width, 0, 1) * (end - start);

function lookAt(picture: Picture, { x, y }: Point) {
  const { samples, trace, laneHeight, stacksTop, levelHeight } = picture;
  const level =
    y >= stacksTop ? picture.firstLevel + Math.floor((y - stacksTop) / levelHeight) : null;
  const row = level === null ? Math.floor((y - AXIS) / laneHeight) : samples.subject;
  const rowOf = (cells = "") =>
    codeAt(cells, Math.floor((((x - LABELS) / picture.width) * cells.length) / 2)) - FIRST;
  const lane = samples.lanes.rows[row];
  const paint =
    samples.palette.rows[rowOf((level === null ? lane : samples.stacks.rows[level])?.cells)];
  return {
    lane,
    level,
    paint,
    call: level === null ? trace?.palette.rows[rowOf(trace.lanes.rows[row]?.cells)] : undefined,
  };
}

// The narrowest selection that has both lanes.
function placeOfLanes(scene: Scene, first: Lane, last: Lane): Place {
  const span = (a: number | null, b: number | null) =>
    a === b ? `${a}` : `${Math.min(a ?? 0, b ?? 0)}-${Math.max(a ?? 0, b ?? 0)}`;
  const thread =
    first.process === last.process && scene.run.threads > scene.run.processes
      ? { thread: span(first.thread, last.thread) }
      : {};
  if (first.rank !== null && last.rank !== null)
    return { rank: span(first.rank, last.rank), ...thread };
  return { process: scene.run.processes > 1 ? span(first.process, last.process) : "", ...thread };
}

function rowsOf(picture: Picture, { from, to }: Drag): [number, number] | null {
  const last = picture.samples.lanes.rows.length - 1;
  const rows = [Math.min(from.y, to.y), Math.max(from.y, to.y)].map((y) =>
    clamp(Math.floor((y - AXIS) / picture.laneHeight), 0, last),
  ) as [number, number];
  const isMeant =
    Math.abs(from.y - to.y) > LEAST_LANE_DRAG && from.y < AXIS + (last + 1) * picture.laneHeight;
  return isMeant && (rows[0] > 0 || rows[1] < last) ? rows : null;
}

function placeOfDrag(scene: Scene, picture: Picture, drag: Drag): Place {
  const [start, end] = [Math.min(drag.from.x, drag.to.x), Math.max(drag.from.x, drag.to.x)].map(
    (x) => timeAt(picture, x),
  ) as [number, number];
  const [first, last] = rowsOf(picture, drag)?.map((row) => picture.samples.lanes.rows[row]) ?? [];
  return {
    ...(Math.abs(drag.from.x - drag.to.x) > 4 &&
      end - start > LEAST_SPAN && { time: spellTime(start, end) }),
    ...(first && last && placeOfLanes(scene, first, last)),
  };
}

function dragStyle(picture: Picture, drag: Drag) {
  const [left, right] = [Math.min(drag.from.x, drag.to.x), Math.max(drag.from.x, drag.to.x)];
  const rows = rowsOf(picture, drag);
  const across =
    right > LABELS && right - left > 4
      ? { left: Math.max(left, LABELS), width: right - Math.max(left, LABELS) }
      : { left: 0, right: 0 };
  return {
    ...across,
    ...(rows
      ? {
          top: AXIS + rows[0] * picture.laneHeight,
          height: (rows[1] - rows[0] + 1) * picture.laneHeight,
        }
      : { top: 0, bottom: 0 }),
  };
}

// Scales the window about a point of it, and then shifts it; both as shares of its width.
function moved(scene: Scene, scale: number, shift: number, about = 0.5): Place {
  const [start, end] = windowOf(scene);
  const span = clamp((end - start) * scale, LEAST_SPAN, scene.run.end);
  const first = clamp(start + about * (end - start - span) + shift * span, 0, scene.run.end - span);
  return { time: span < scene.run.end ? spellTime(first, first + span) : "" };
}

function Hints({ picture, traceError }: { picture: Picture; traceError?: string }) {
  const { run, info, metric } = useScene();
  const { lanes, marks, palette } = picture.samples;
  const arrows = picture.trace?.arrows;
  const hints = [
    "Drag to select a time and lanes",
    metric !== "cpu" &&
      `lanes show time; select some to see its ${printable(metric)} on the other pages`,
    lanes.left_out &&
      `showing ${lanes.rows.length} of ${formatCount(lanes.rows.length + lanes.left_out)} lanes`,
    arrows?.left_out &&
      `${arrows.rows.length} of about ${counted(arrows.rows.length + arrows.left_out, "message")}`,
    marks.left_out && `${formatCount(marks.left_out)} marks left out`,
    run.has_trace && !picture.trace && (traceError ?? "reading the trace…"),
    (run.has_mpi || run.has_omp) &&
      !run.has_trace &&
      "record with --trace for each call and message",
    palette.rows.some((paint) => paint.off_cpu) && "pale is off the CPU",
    !info.about.metrics.rows.some(({ name }) => name === "blocked") &&
      "record with --blocked to fill the gaps",
  ];
  return <footer class="details dim">{hints.filter(Boolean).join(" · ")}</footer>;
}

function Pointed({ picture, at }: { picture: Picture; at: Point }) {
  const { run } = useScene();
  const { lane, level, paint, call } = lookAt(picture, at);
  const [time] = spellTime(
    timeAt(picture, at.x),
    timeAt(picture, at.x) + picture.window[1] - picture.window[0],
  ).split(":");
  return (
    <>
      {paint && <b class="code">{printable(paint.function)}</b>}
      {paint && (
        <span>
          {printable(
            [paint.module, STATES[paint.state][0], paint.off_cpu && "off the CPU"]
              .filter(Boolean)
              .join(" · "),
          )}
        </span>
      )}
      {call && (
        <span>
          {printable(
            [call.call, call.function && shortName(call.function), placeOf(call)]
              .filter(Boolean)
              .join(" · "),
          )}
        </span>
      )}
      <span class="dim">
        {lane && laneLabel(lane, run.processes > 1)} at {time} s
        {level !== null && `, depth ${level + 1}`}
      </span>
    </>
  );
}

export function TimelinePage() {
  const scene = useScene();
  const { place, run } = scene;
  const [element, size] = useSize<HTMLDivElement>();
  const [pointer, pointing] = usePointer();
  const view = {
    time: windowOf(scene)
      .map((time) => time.toFixed(9))
      .join(":"),
    width: clamp(size.width - LABELS, 1, 4096),
  };
  const rows = clamp(Math.floor(((size.height - AXIS) * LANES_SHARE) / LEAST_LANE), 1, 1024);
  const levels = clamp(Math.ceil((Number(place.depth ?? 0) + 1) / LEVELS) * LEVELS, LEVELS, 256);
  const { answer, words, error } = useAsk(
    "timeline",
    size.width ? { ...view, rows, levels, depth: place.depth, lane: place.lane } : null,
  );
  const lanes = answer?.lanes.rows ?? [];
  const names = lanes.map(({ lane }) => lane).join();
  const traced = useAsk(
    "trace",
    run.has_trace && names ? { time: words?.time, width: view.width, lanes: names } : null,
  );
  const trace =
    traced.words?.time === words?.time && traced.words?.lanes === names ? traced.answer : undefined;
  const layout = useMemo(
    () =>
      answer && lanes.length
        ? compose(
            size,
            answer,
            readTime(words?.time ?? ""),
            run.has_trace,
            Number(words?.depth ?? 0),
          )
        : null,
    [answer, size],
  );
  const picture = layout && { ...layout, trace };
  const colouring = pick(COLOURINGS, place.paint);
  const inks = useMemo(
    () => answer && inksOf(scene, colouring, answer),
    [answer, colouring, scene.isDark],
  );
  const canvas = useCanvas(
    size,
    (pen) => picture && inks && drawPicture(pen, picture, scene, inks, colouring === "state"),
    [inks, trace, place.arrows],
  );

  const subject = lanes[answer?.subject ?? 0];
  const deepest = answer?.stacks.rows.length ?? 0;
  const depth = Number(place.depth) || deepest + 1;
  const setDepth = (to: number) => amend({ depth: to > deepest ? "" : String(Math.max(to, 1)) });
  const select = (lane: Lane | undefined) => lane && go(placeOfLanes(scene, lane, lane));
  const step = (by: number) =>
    amend({ lane: (lanes[(answer?.subject ?? 0) + by] ?? subject)?.lane });
  const [drag, dragging] = useDrag(
    (done) => picture && go(placeOfDrag(scene, picture, done)),
    (point) => {
      const { lane, level = null } = picture ? lookAt(picture, point) : {};
      if (level !== null) setDepth(level + 1 === depth ? deepest + 1 : level + 1);
      else if (point.x < LABELS) select(lane);
      else if (lane) amend({ lane: lane.lane });
    },
  );
  const actions = {
    "+": () => go(moved(scene, 0.5, 0)),
    "=": () => go(moved(scene, 0.5, 0)),
    "-": () => go(moved(scene, 2, 0)),
    ArrowLeft: () => amend(moved(scene, 1, -0.25)),
    ArrowRight: () => amend(moved(scene, 1, 0.25)),
    ArrowUp: () => step(-1),
    ArrowDown: () => step(1),
    "[": () => setDepth(Math.min(depth, deepest + 1) - 1),
    "]": () => setDepth(depth + 1),
    Enter: () => select(subject),
    Escape: () => go({ time: "" }),
  };
  useShortcuts(scene.isBaseline ? {} : actions);
  const onWheel = (event: WheelEvent) => {
    event.preventDefault();
    const scale = Math.exp(clamp(event.deltaY, -100, 100) / 300);
    amend(
      moved(
        scene,
        scale,
        event.deltaX / view.width,
        clamp((pointOf(event).x - LABELS) / view.width, 0, 1),
      ),
    );
  };
  const open = (event: MouseEvent) => {
    const paint = picture && lookAt(picture, pointOf(event)).paint;
    if (paint) go(functionPlace(paint));
  };

  return (
    <>
      <div class="bar">
        <Choice
          label="Colour"
          value={colouring}
          options={COLOURINGS}
          choose={(paint) => go({ paint })}
        />
        <label class="field depth">
          Depth
          <input
            type="range"
            min={1}
            max={deepest + 1}
            value={depth}
            onInput={(event) => setDepth(event.currentTarget.valueAsNumber)}
          />
          <output>{place.depth ?? "innermost"}</output>
        </label>
        {run.has_trace && run.has_mpi && (
          <button
            aria-pressed={place.arrows !== "off"}
            onClick={() => go({ arrows: place.arrows === "off" ? "" : "off" })}
          >
            Messages
          </button>
        )}
        <Legend keys={inks?.keys ?? []} />
      </div>
      <div
        class="timeline"
        ref={element}
        data-main
        tabIndex={0}
        role="application"
        aria-label="Timeline; + and - zoom, and the arrow keys move"
        onKeyDown={onKeys(actions)}
      >
        {!picture &&
          (answer ? (
            <Empty
              text={
                scene.run.is_imported
                  ? "an imported profile has no times; see the flame graph"
                  : whyNoSamples({ ...scene, metric: "cpu" })
              }
            />
          ) : (
            <Waiting error={error} />
          ))}
        <canvas
          ref={canvas}
          hidden={!picture}
          {...pointing}
          {...dragging}
          onWheel={onWheel}
          onDblClick={open}
        />
        {picture && drag && <i class="marquee" style={dragStyle(picture, drag)} />}
      </div>
      {picture && <Hints picture={picture} traceError={traced.error} />}
      {picture &&
        pointer &&
        !drag &&
        pointer.x >= LABELS &&
        (lookAt(picture, pointer).paint || lookAt(picture, pointer).call) && (
          <Tip at={pointer}>
            <Pointed picture={picture} at={pointer} />
          </Tip>
        )}
    </>
  );
}
