// The one-file form's call tree, weighed for a selection as the server weighs its own.
import { readLanes, readPattern, readTime, SELECTION } from "./filters";
import type { Frame, Lane, Metric, Row, Table, Words } from "./types";
import { tableOf } from "./types";

export interface StoredCalls {
  frames: Table<Frame>;
  parents: number[];
  keys: number[];
}

interface StoredRun {
  threads: Table<Lane>;
  step: number; // of its periods, in nanoseconds; 0 if there is only one
  cells: number[]; // period, thread, place, metric, weight
}

export type StoredTree = StoredCalls & { runs: StoredRun[] };

export interface Node {
  frame: Frame;
  parent: Node | null;
  children: Node[];
  index: number;
}

export interface Weighed {
  self: Float64Array; // by node and column; the columns are each run's metrics in turn
  total: Float64Array;
  warnings: string[];
}

const NAMELESS = {
  module: null,
  qualifier: null,
  file: null,
  line: null,
  address: null,
  vector_bits: null,
};
const ROOT: Frame = { ...NAMELESS, frame: "", kind: "call", function: "" };
const THINNED: Frame = { ...ROOT, frame: "thinned", function: "<thinned>" };

function addNode(nodes: Node[], parent: Node | undefined, frame: Frame | undefined): Node {
  const node = { frame: frame ?? ROOT, parent: parent ?? null, children: [], index: nodes.length };
  parent?.children.push(node);
  nodes.push(node);
  return node;
}

// The first is the root, and a parent comes before its children.
export function plant(calls: StoredCalls): Node[] {
  const nodes: Node[] = [];
  addNode(nodes, undefined, ROOT);
  calls.parents.forEach((parent, i) => {
    addNode(nodes, nodes[parent], calls.frames.rows[calls.keys[i] ?? 0]);
  });
  return nodes;
}

// By node, whether the patterns keep its stacks.
export function findFocus(nodes: Node[], words: Words): boolean[] {
  const [focuses, ignores] = [readPattern(words.focus), readPattern(words.ignore)];
  const verdicts = new Map<Frame, number>();
  const met = [0];
  for (const { frame, parent } of words.focus || words.ignore ? nodes.slice(1) : []) {
    if (!verdicts.has(frame))
      verdicts.set(frame, Number(focuses(frame.function)) | (2 * Number(ignores(frame.function))));
    met.push((met[parent?.index ?? 0] ?? 0) | (verdicts.get(frame) ?? 0));
  }
  return nodes.map((node) => (met[node.index] ?? 0) === (words.focus ? 1 : 0));
}

// Those whose middle is in the range, or else the one that the range is in.
function choosePeriods(run: StoredRun, time: string | undefined): [number, number] {
  if (!time || !run.step) return [0, Infinity];
  const [start, end] = readTime(time).map((seconds) => (seconds * 1e9) / run.step) as [
    number,
    number,
  ];
  const middle = Math.floor((start + end) / 2);
  return Math.round(start) < Math.round(end)
    ? [Math.round(start), Math.round(end)]
    : [middle, middle + 1];
}

export function addAt(numbers: Float64Array, at: number, more: number | undefined): void {
  numbers[at] = (numbers[at] ?? 0) + (more ?? 0);
}

export class StoredForest {
  readonly nodes: Node[];
  readonly width: number;
  private readonly thinned = new Map<number, number>(); // nodes, by their places
  private last?: { selection: string; weighed: Weighed };

  constructor(
    private readonly tree: StoredTree,
    private readonly metrics: Metric[],
  ) {
    this.nodes = plant(tree);
    this.width = tree.runs.length * metrics.length;
    for (const { cells } of tree.runs)
      for (let at = 2; at < cells.length; at += 5) {
        const place = cells[at] ?? 0;
        if (place % 2 && !this.thinned.has(place))
          this.thinned.set(place, addNode(this.nodes, this.nodes[place >> 1], THINNED).index);
      }
  }

  private weighRun(
    run: StoredRun,
    first: number,
    words: Words,
    isInFocus: boolean[],
    into: Weighed,
  ) {
    const isListed = run.threads.rows.map(readLanes(words));
    const [start, end] = choosePeriods(run, words.time);
    if (words.time && !run.step)
      into.warnings.push("this file has the tree only for the whole time");
    if (!isListed.length && (words.rank || words.process || words.thread))
      into.warnings.push("this file has the tree only for all ranks and threads together");
    for (let at = 0; at < run.cells.length; at += 5) {
      const [period = 0, thread = 0, place = 0, metric = 0, weight] = run.cells.slice(at, at + 5);
      const node = this.thinned.get(place) ?? place / 2;
      if (period >= start && period < end && (isListed[thread] ?? true) && isInFocus[node])
        addAt(into.self, node * this.width + first + metric, weight);
    }
  }

  weigh(words: Words): Weighed {
    const selection = JSON.stringify(SELECTION.map((name) => words[name]));
    if (this.last?.selection === selection) return this.last.weighed;
    const self = new Float64Array(this.nodes.length * this.width);
    const weighed: Weighed = { self, total: self, warnings: [] };
    const isInFocus = findFocus(this.nodes, words);
    this.tree.runs.forEach((run, i) => {
      this.weighRun(run, i * this.metrics.length, words, isInFocus, weighed);
    });
    const total = (weighed.total = self.slice());
    for (let i = this.nodes.length - 1; i > 0; i--)
      for (let column = 0; column < this.width; column++)
        addAt(
          total,
          (this.nodes[i]?.parent?.index ?? 0) * this.width + column,
          total[i * this.width + column],
        );
    this.last = { selection, weighed };
    return weighed;
  }

  rowOf(numbers: Float64Array, node: Node): Float64Array {
    return numbers.subarray(node.index * this.width, (node.index + 1) * this.width);
  }

  // How the weights of the asked run, and of the baseline after it, become a table's cells.
  scales(words: Words) {
    const first = Number(words.run ?? 0) * this.metrics.length;
    const metric = this.metrics.findIndex(({ name }) => name === (words.metric ?? "cpu"));
    if (metric < 0) throw new Error(`there is no metric '${words.metric}'; choose another`);
    const columns = this.tree.runs
      .flatMap((_, run) => this.metrics.map((each) => ({ each, run })))
      .map(({ each, run }, at) => ({
        at,
        names: ["self", "total"].map(
          (part) => `${each.name}.${part}${at < first + this.metrics.length ? "" : ".base"}`,
        ),
        scale: each.is_time ? 1e9 : 1,
        isKnown: (run ? each["total.base"] : each.total) !== null,
      }))
      .slice(first);
    const cells = (self: Float64Array | null, total: Float64Array) => {
      const row: Row = {};
      for (const { at, names, scale, isKnown } of columns)
        names.forEach(
          (name, i) => (row[name] = isKnown ? ((i ? total : self)?.[at] ?? 0) / scale : null),
        );
      return row;
    };
    const table = <R>(rows: R[], leading: string[]): Table<R> => {
      const { total, warnings } = this.weigh(words);
      const each = <T>(value: (at: number, scale: number) => T) =>
        Object.fromEntries(
          columns.flatMap(({ at, names, scale }) => names.map((name) => [name, value(at, scale)])),
        );
      return tableOf(rows, {
        columns: [...leading, ...columns.flatMap(({ names }) => names)],
        units: each((_, scale) => (scale > 1 ? "time" : "count")),
        wholes: each((at, scale) => (total[at] ?? 0) / scale),
        warnings,
      });
    };
    const shows = (total: Float64Array) => columns.some(({ at }) => total[at]);
    return { column: first + metric, cells, table, shows };
  }
}
