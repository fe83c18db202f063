// Reads a selection as `sonde report` reads its options.
import type { Lane, Words } from "./types";

export const SELECTION = ["time", "rank", "process", "thread", "focus", "ignore"] as const;

const SECONDS: Record<string, number> = { "": 1, ms: 1e-3, s: 1, m: 60, h: 3600 };

function readSeconds(text: string, absent: number): number {
  const [, number, unit] = /^(\d+\.?\d*|\.\d+)(ms|s|m|h|)$/.exec(text.trim()) ?? [];
  return text.trim() ? Number(number) * (SECONDS[unit ?? ""] ?? NaN) : absent;
}

export function readTime(text: string): [number, number] {
  const parts = text.split(":");
  const start = readSeconds(parts[0] ?? "", 0);
  const end = readSeconds(parts[1] ?? "", Infinity);
  if (parts.length !== 2 || !(start < end) || text === ":")
    throw new Error(`the time cannot be '${text}'; write A:B in seconds, such as 0.5:2 or 3:`);
  return [start, end];
}

function readList(name: string, text: string | undefined): (number: number | null) => boolean {
  if (!text) return () => true;
  const ranges = text.split(",").map((item) => {
    const [, first, last = first] = /^ *(\d+) *(?:- *(\d+) *)?$/.exec(item) ?? [];
    if (!(Number(first) <= Number(last)))
      throw new Error(`the ${name} cannot be '${text}'; write a list such as 0,2-5`);
    return [Number(first), Number(last)] as const;
  });
  return (number) =>
    number !== null && ranges.some(([first, last]) => number >= first && number <= last);
}

export function readLanes(words: Words): (lane: Lane) => boolean {
  const hasRank = readList("rank", words.rank);
  const hasProcess = readList("process", words.process);
  const hasThread = readList("thread", words.thread);
  return (lane) => hasRank(lane.rank) && hasProcess(lane.process) && hasThread(lane.thread);
}

const CLASSES: Record<string, string> = {
  alpha: "A-Za-z",
  digit: "0-9",
  alnum: "A-Za-z0-9",
  upper: "A-Z",
  lower: "a-z",
  space: "\\s",
  xdigit: "0-9A-Fa-f",
};

// A name that is pasted matches too, and an OpenMP body matches as the function that holds it.
export function readPattern(text: string | undefined): (name: string) => boolean {
  if (!text) return () => false;
  let pattern: RegExp;
  try {
    pattern = new RegExp(text.replace(/\[:(\w+):\]/g, (all, name: string) => CLASSES[name] ?? all));
  } catch {
    throw new Error(
      `the pattern cannot be '${text}'; write a \\ before each ( [ { * + ? that stands for itself`,
    );
  }
  const matches = (name: string) => name === text || pattern.test(name);
  return (name) => matches(name) || matches(name.split(" [omp")[0] ?? name);
}

export function patternFor(name: string): string {
  return `^${name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$`;
}
