// The route `flat`, for the one-file form.
import { nameOf } from "../names";
import { sortRows } from "../sorting";
import { addAt, type Node, type StoredForest } from "./stored-forest";
import type { Answers, Frame, Words } from "./types";

type Flat = Answers["flat"]["table"];

const COLUMNS = [
  "frame",
  "kind",
  "function",
  "module",
  "qualifier",
  "file",
  "line",
  "address",
  "vector_bits",
];

interface Group {
  frame: Frame;
  self: Float64Array;
  total: Float64Array;
  open: number; // how many of its nodes the walk is in
}

// A loop's own time includes what is inlined into it, and the kernel's that it causes.
function keyOf(frame: Frame, of: string | undefined, callers: string | null): string | null {
  if (of === "modules") return frame.module ?? frame.function;
  if (of !== "loops") return nameOf(frame);
  return frame.kind === "loop" ? frame.frame : frame.kind === "call" ? null : callers;
}

export function storedFlat(forest: StoredForest, words: Words): Flat {
  const weighed = forest.weigh(words);
  const groups = new Map<string, Group>();
  const stack: (Group | [Node, string | null])[] = (forest.nodes[0]?.children ?? []).map((node) => [
    node,
    null,
  ]);
  for (let step; (step = stack.pop());) {
    if (!Array.isArray(step)) {
      step.open--;
      continue;
    }
    const [node, callers] = step;
    const key = keyOf(node.frame, words.of, callers);
    if (key !== null) {
      const [self, total] = [new Float64Array(forest.width), new Float64Array(forest.width)];
      const group = groups.get(key) ?? { frame: node.frame, self, total, open: 0 };
      groups.set(key, group);
      for (let i = 0, at = node.index * forest.width; i < forest.width; i++, at++) {
        addAt(group.self, i, weighed.self[at]);
        addAt(group.total, i, group.open ? 0 : weighed.total[at]);
      }
      group.open++;
      stack.push(group);
    }
    for (const child of node.children) stack.push([child, key]);
  }
  const { cells, table, shows } = forest.scales(words);
  const rows = [...groups.values()].filter(({ total }) => shows(total));
  return table(
    rows.map(({ frame, self, total }) => ({ ...frame, ...cells(self, total) })),
    COLUMNS,
  );
}

export function finishFlat(table: Flat, words: Words): Flat {
  const search = words.search?.toLowerCase() ?? "";
  const found = table.rows.filter((row) => row.function.toLowerCase().includes(search));
  const rows = sortRows(found, words.sort ?? `${words.metric ?? "cpu"}.self`, table.units);
  const kept = rows.slice(0, Number(words.limit) || undefined);
  return { ...table, rows: kept, left_out: table.left_out + rows.length - kept.length };
}
