// The routes `timeline` and `trace`, for the one-file form.
import { nameOf } from "../names";
import { CODES, FIRST, NOTHING, OTHER, spell } from "./cells";
import { readLanes, readTime } from "./filters";
import { findFocus, plant, type Node, type StoredCalls } from "./stored-forest";
import {
  tableOf,
  type Answers,
  type Arrow,
  type Lane,
  type Mark,
  type Paint,
  type State,
  type Table,
  type TracedCall,
  type Words,
} from "./types";

type Band = number[]; // for each stretch: its start less the last one's, its length, and what it is

export type StoredTimeline = StoredCalls & {
  lanes: Table<Lane>;
  marks: Table<Mark>;
  bands: Band[];
  trace?: { calls: Table<TracedCall>; bands: Band[]; arrows: number[]; stride: number };
};

const [MOST_ARROWS, SAMPLED_ARROWS] = [500, 60];

// What is in the middle of each cell, or -1.
function readBand(band: Band | undefined, words: Words): number[] {
  const [start, end] = readTime(words.time ?? "");
  const width = Number(words.width);
  let [at, began] = [-3, 0];
  return Array.from({ length: width }, (_, cell) => {
    const time = 1e9 * (start + ((cell + 0.5) * (end - start)) / width);
    while (began + (band?.[at + 3] ?? Infinity) <= time) began += band?.[(at += 3)] ?? 0;
    return time - began < (band?.[at + 1] ?? 0) ? (band?.[at + 2] ?? -1) : -1;
  });
}

class Palette<R> {
  readonly rows: R[] = [];
  private readonly codes = new Map<string | number, string>();

  find(key: string | number, describe: () => R): string {
    if (!this.codes.has(key) && FIRST + this.rows.length < CODES)
      this.codes.set(key, spell(FIRST + this.rows.push(describe()) - 1));
    return this.codes.get(key) ?? spell(OTHER);
  }
}

function stateOf({ frame }: Node, callers: State | undefined): State {
  if (callers === "mpi" || frame.module === "[mpi]") return "mpi";
  if (frame.module === "[openmp]") return "openmp";
  return frame.kind !== "kernel" ? "computing" : callers === "openmp" ? callers : "kernel";
}

// From the outermost frame on, without loops.
function stackOf(leaf: Node | undefined): Node[] {
  const stack = [];
  for (let node = leaf; node?.parent; node = node.parent)
    if (node.frame.kind !== "loop") stack.push(node);
  return stack.reverse();
}

export class StoredLanes {
  private readonly nodes: Node[];
  private readonly states: State[] = [];

  constructor(private readonly data: StoredTimeline) {
    this.nodes = plant(data);
    for (const node of this.nodes)
      this.states.push(stateOf(node, this.states[node.parent?.index ?? 0]));
  }

  timeline(words: Words): Answers["timeline"] {
    const isListed = readLanes(words);
    const listed = this.data.lanes.rows
      .map((lane, i) => ({ lane, band: this.data.bands[i] }))
      .filter(({ lane }) => isListed(lane));
    const stride = Math.max(listed.length / Number(words.rows), 1);
    const chosen = listed.filter((_, i) => Math.ceil(i / stride) < Math.ceil((i + 1) / stride));
    const isInFocus = findFocus(this.nodes, words);
    const palette = new Palette<Paint>();
    const paint = (what: number, shown: Node | undefined, state: State = "computing") => {
      const [off_cpu, in_focus] = [what % 2 === 1, isInFocus[what >> 1] ?? true];
      return shown
        ? palette.find([nameOf(shown.frame), state, off_cpu, in_focus].join(), () => ({
            ...shown.frame,
            state,
            off_cpu,
            in_focus,
          }))
        : spell(NOTHING);
    };
    const codes = new Map<number, string>();
    const codeOf = (what: number) => {
      if (!codes.has(what)) {
        const stack = stackOf(this.nodes[what >> 1]);
        const outer = Number(words.depth)
          ? stack.slice(0, Number(words.depth))
          : stack.filter(({ frame }, i) => !i || frame.kind !== "kernel");
        codes.set(what, paint(what, outer.at(-1), this.states[what >> 1]));
      }
      return codes.get(what);
    };
    let [subject, most] = [0, 0];
    const lanes = chosen.map(({ lane, band }, i) => {
      const cells = readBand(band, words);
      const busy =
        lane.lane === words.lane ? Infinity : cells.filter((what) => what % 2 === 0).length;
      if (Math.floor(busy / 2) > most) [subject, most] = [i, busy];
      return { ...lane, cells: cells.map(codeOf).join("") };
    });

    const whats = words.levels ? readBand(chosen[subject]?.band, words) : [];
    const stacks = whats.map((what) => stackOf(this.nodes[what >> 1]));
    const levels = Math.min(
      Math.max(0, ...stacks.map(({ length }) => length)),
      Number(words.levels ?? 0),
    );
    const rows = Array.from({ length: levels }, (_, level) => ({
      cells: stacks
        .map((stack, i) =>
          paint(whats[i] ?? 0, stack[level], this.states[stack[level]?.index ?? 0]),
        )
        .join(""),
    }));
    const [start, end] = readTime(words.time ?? "");
    return {
      lanes: tableOf(lanes, { left_out: listed.length - lanes.length }),
      stacks: tableOf(rows),
      palette: tableOf(palette.rows),
      marks: tableOf(
        this.data.marks.rows.filter(
          (mark) => isListed(mark) && mark.time >= start && mark.time < end,
        ),
      ),
      subject,
    };
  }

  trace(words: Words): Answers["trace"] {
    const trace = this.data.trace;
    if (!trace) throw new Error("this file has no trace");
    const places = (words.lanes ?? "")
      .split(",")
      .map((name) => this.data.lanes.rows.findIndex(({ lane }) => lane === name));
    const palette = new Palette<TracedCall>();
    const codeOf = (what: number) => {
      const call = trace.calls.rows[what];
      return call ? palette.find(what, () => call) : spell(NOTHING);
    };
    const lanes = places.map((place) => ({
      cells: readBand(trace.bands[place], words).map(codeOf).join(""),
    }));
    const [start, end] = readTime(words.time ?? "");
    const rows = new Map(places.map((place, row) => [place, row]));
    const arrows: Arrow[] = [];
    for (let at = 0; at < trace.arrows.length; at += 5) {
      const [sender = 0, receiver = 0, sent = 0, received = 0, bytes = 0] = trace.arrows.slice(
        at,
        at + 5,
      );
      const [from, to] = [rows.get(sender), rows.get(receiver)];
      if (from !== undefined && to !== undefined && received >= start * 1e9 && sent < end * 1e9)
        arrows.push({ from, to, sent: sent / 1e9, received: received / 1e9, bytes });
    }
    // Programs send in patterns, which an irrational step does not follow.
    const kept = arrows.filter(
      (_, i) =>
        arrows.length <= MOST_ARROWS || (i * Math.SQRT2) % 1 < SAMPLED_ARROWS / arrows.length,
    );
    return {
      lanes: tableOf(lanes),
      palette: tableOf(palette.rows),
      arrows: tableOf(kept, { left_out: arrows.length * trace.stride - kept.length }),
    };
  }
}
