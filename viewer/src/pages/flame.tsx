// The call tree as boxes, with the callers on top.
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { frameKeys, link, pathOf, totalOf, type Branch } from "../calls";
import { changeColour, CHANGES, kindOf, mix, type Key } from "../colours";
import { amount, type Answers } from "../data/types";
import { formatCell, formatShare } from "../format";
import { printable } from "../names";
import { useCanvas, useSize, type Point } from "../parts/canvas";
import { Choice, Legend, pick, Search } from "../parts/controls";
import { CallFacts, Details } from "../parts/details";
import { onKeys, useShortcuts } from "../parts/keys";
import { Empty, Waiting, Warnings, whyNoSamples } from "../parts/notices";
import { Tip, usePointer } from "../parts/tip";
import { go } from "../place";
import { hasBaseline, useAsk, useScene, type Scene } from "../scene";
import { drawBoxes, layOut, ROW, type Box } from "./flame-drawing";

const LEVELS = 20; // that are asked for at a time, as one scrolls down
const LEAST_BOX = 3; // pixels; a narrower one can hardly be seen or hit
const COLOURINGS = { module: "Module", kind: "Kind", change: "Change" };

const canCompare = (scene: Scene) =>
  hasBaseline(scene) &&
  scene.info.about.metrics.rows.some(
    (row) => row.name === scene.metric && row["total.base"] !== null,
  );

function colouringOf(scene: Scene) {
  const colouring = pick(
    COLOURINGS,
    scene.place.colour ?? (hasBaseline(scene) && !scene.place.side ? "change" : ""),
  );
  return colouring === "change" && !canCompare(scene) ? "module" : colouring;
}

function keyOf(scene: Scene, metric: string, branch: Branch): Key {
  const colouring = colouringOf(scene);
  const base = branch.call[`${metric}.total.base`];
  if (colouring === "change" && typeof base === "number")
    return ["", changeColour(totalOf(branch, metric), base)];
  return colouring === "kind" ? kindOf(branch.frame) : scene.moduleOf(branch.frame);
}

// The legend has the largest areas first.
function keysOf(scene: Scene, metric: string, boxes: Box[]): Key[] {
  const areas = new Map<Key, number>();
  for (const { branch, width } of colouringOf(scene) === "change" ? [] : boxes) {
    const key = branch && keyOf(scene, metric, branch);
    if (key) areas.set(key, (areas.get(key) ?? 0) + width);
  }
  return [...areas].sort(([, a], [, b]) => b - a).map(([key]) => key);
}

// Loops are lighter than their module's functions.
function colourOf(scene: Scene, metric: string, branch: Branch): string {
  const [, colour] = keyOf(scene, metric, branch);
  return colouringOf(scene) === "module" && branch.frame.kind === "loop"
    ? mix(colour, "#ffffff", 0.4)
    : colour;
}

const outline = (box: Box) => ({
  left: `${100 * box.left}%`,
  width: `${100 * box.width}%`,
  top: box.level * ROW,
  height: ROW - 1,
});

function Tools({ answer, keys }: { answer?: Answers["tree"]; keys: Key[] }) {
  const scene = useScene();
  const { place } = scene;
  const { change, ...plain } = COLOURINGS;
  return (
    <div class="bar">
      <Choice
        label="Direction"
        value={place.up ? "up" : "down"}
        options={{ down: "Top-down", up: "Inverted" }}
        choose={(way) => go({ up: way === "up" ? "1" : "", zoom: "" })}
      />
      <Choice
        label="Colour"
        value={colouringOf(scene)}
        options={canCompare(scene) ? { ...plain, change } : plain}
        choose={(colour) => go({ colour })}
      />
      <Search label="Search functions" />
      {place.search && typeof answer?.found === "number" && (
        <output>{formatShare(answer.found)} match</output>
      )}
      {place.zoom && <button onClick={() => go({ zoom: "" })}>Zoom out</button>}
      <Legend keys={colouringOf(scene) === "change" ? CHANGES : keys} />
    </div>
  );
}

export function FlamePage() {
  const scene = useScene();
  const { place } = scene;
  const [element, size] = useSize<HTMLDivElement>();
  const [top, setTop] = useState(0);
  const [cursor, setCursor] = useState<string>();
  const [pointer, pointing] = usePointer();
  const asked = {
    metric: place.metric,
    path: place.zoom,
    up: place.up,
    search: place.search,
    width: Math.ceil(size.width / LEAST_BOX / 100) * 100,
    levels: Math.ceil((top + size.height) / ROW / LEVELS) * LEVELS + LEVELS / 2,
  };
  const { answer, words, error } = useAsk("tree", size.width ? asked : null);
  const metric = words?.metric ?? "cpu";
  const whole = answer?.calls.wholes[`${metric}.total`] ?? 0;
  const branches = useMemo(() => answer && link(answer), [answer]);
  const levels = useMemo(
    () => (branches && whole ? layOut(branches, metric, whole, Boolean(words?.up)) : []),
    [branches],
  );
  const keys = useMemo(() => keysOf(scene, metric, levels.flat()), [branches, colouringOf(scene)]);
  const search = words?.search?.toLowerCase();
  const look = {
    colourOf: (branch: Branch) => colourOf(scene, metric, branch),
    matches: search ? ({ frame }: Branch) => frame.function.toLowerCase().includes(search) : null,
    wholeLabel: `all ${printable(metric)}: ${formatCell(whole, answer?.calls.units[`${metric}.total`])}`,
  };
  const canvas = useCanvas(size, (pen) => drawBoxes(pen, size, levels, top, look), [
    levels,
    top,
    keys,
  ]);

  const boxOf = (branch: Branch | null | undefined) =>
    levels[(branch?.call.depth ?? -1) + 1]?.find((box) => box.branch === branch);
  const boxAt = ({ x, y }: Point) =>
    levels[Math.floor((y + top) / ROW)]?.find(
      ({ left, width }) => x >= left * size.width && x < (left + width) * size.width,
    );
  const current = useMemo(
    () =>
      levels[cursor ? cursor.split(".").length : 0]?.find((box) => pathOf(box.branch) === cursor) ??
      boxOf(branches?.subject ?? null),
    [levels, cursor],
  );
  const hovered = pointer && boxAt(pointer);
  const move = (box: Box | undefined) => box && setCursor(pathOf(box.branch));
  const beside = (step: number) =>
    levels[current?.level ?? 0]?.[
      (levels[current?.level ?? 0]?.indexOf(current as Box) ?? 0) + step
    ];
  const below = (box: Box | undefined) => boxOf((box?.branch?.children ?? branches?.top)?.[0]);
  const zoom = (box: Box | undefined) => box && (move(box), go({ zoom: pathOf(box.branch) }));
  const followHeat = () => {
    let box = current;
    for (
      let next;
      (next = below(box))?.branch &&
      (!box?.branch ||
        words?.up ||
        totalOf(next.branch, metric) >= amount(box.branch.call, `${metric}.self`));
    )
      box = next;
    move(box);
  };
  const actions = {
    ArrowUp: () => move(boxOf(current?.branch?.parent ?? null)),
    ArrowDown: () => move(below(current)),
    ArrowLeft: () => move(beside(-1)),
    ArrowRight: () => move(beside(1)),
    Enter: () => zoom(current),
    Escape: () => go({ zoom: "" }),
    h: followHeat,
    i: () => go({ up: place.up ? "" : "1", zoom: "" }),
    ...frameKeys(current?.branch?.frame),
  };
  useShortcuts(scene.isBaseline ? {} : actions);
  useLayoutEffect(
    () => element.current?.querySelector(".cursor")?.scrollIntoView({ block: "nearest" }),
    [cursor, words?.path],
  );

  return (
    <>
      <Tools answer={answer} keys={keys} />
      <div
        class="flame"
        ref={element}
        data-main
        tabIndex={0}
        role="application"
        aria-label="Flame graph; the arrow keys move, and Enter zooms"
        onKeyDown={onKeys(actions)}
        onScroll={(event) => setTop(event.currentTarget.scrollTop)}
      >
        {!levels.length &&
          (answer ? <Empty text={whyNoSamples(scene)} /> : <Waiting error={error} />)}
        <div style={{ height: levels.length && Math.max(levels.length * ROW, size.height) }}>
          <canvas
            ref={canvas}
            hidden={!levels.length}
            class={hovered ? "has-target" : ""}
            {...pointing}
            onClick={() => zoom(hovered ?? undefined)}
          />
          {hovered && <i class="outline" style={outline(hovered)} />}
          {current?.branch && <i class="outline cursor" style={outline(current)} />}
        </div>
      </div>
      {answer && <Warnings of={[answer.calls]} />}
      {answer && (
        <Details
          branch={current?.branch}
          scales={answer.calls}
          hint="Click a box to zoom into it, or press h for the hot path."
        />
      )}
      {answer && pointer && hovered?.branch && (
        <Tip at={pointer}>
          <CallFacts branch={hovered.branch} scales={answer.calls} />
        </Tip>
      )}
    </>
  );
}
