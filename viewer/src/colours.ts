// Fills that colour-blind people can tell apart, and that carry dark text in both themes.
import type { Frame, Named, State } from "./data/types";

// Paul Tol's light scheme.
const [BLUE, ORANGE, YELLOW, MINT, PINK, CYAN, PEAR] = [
  "#77aadd",
  "#ee8866",
  "#eedd88",
  "#44bb99",
  "#ffaabb",
  "#99ddff",
  "#bbcc33",
];
export const HUES = [BLUE, ORANGE, YELLOW, MINT, PINK, CYAN, PEAR];
export const GREY = "#dddddd";
export const INK = "#14181f";

export type Key = [label: string, colour: string];

export const STATES: Record<State, Key> = {
  computing: ["computing", BLUE],
  mpi: ["MPI", ORANGE],
  openmp: ["OpenMP", YELLOW],
  kernel: ["kernel", MINT],
};

export const KINDS = {
  call: ["function", BLUE],
  inline: ["inlined", CYAN],
  loop: ["loop", PEAR],
  java: ["Java", PINK],
  ...STATES,
  other: ["no code", GREY],
} satisfies Record<string, Key>;

export function kindOf(frame: Frame): Key {
  if (frame.module === "[mpi]") return KINDS.mpi;
  if (frame.module === "[openmp]") return KINDS.openmp;
  return frame.module === null ? KINDS.other : KINDS[frame.kind];
}

// These have the colour of their state wherever they are.
export const RUNTIMES = new Map<string | null, Key>([
  ["[mpi]", STATES.mpi],
  ["[openmp]", STATES.openmp],
  ["[kernel]", STATES.kernel],
]);

// The heaviest modules of the whole run have the colours, so that they keep them in any selection.
export function moduleColours(
  modules: { module: string | null }[],
): (named: Pick<Named, "module">) => Key {
  const names = modules.flatMap(({ module }) => module ?? []);
  const taken = names.map((name) => RUNTIMES.get(name)?.[1]);
  const free = [BLUE, PEAR, PINK, CYAN, YELLOW, ORANGE, MINT].filter((hue) => !taken.includes(hue));
  const keys = new Map<string | null, Key>();
  for (const name of names) {
    const hue = RUNTIMES.get(name)?.[1] ?? free.shift();
    if (hue) keys.set(name, [name, hue]);
  }
  const other: Key = ["other", GREY];
  return ({ module }) => keys.get(module) ?? other;
}

export const channels = (colour: string) =>
  [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));

export function mix(from: string, to: string, share: number): string {
  const target = channels(to);
  const mixed = channels(from).map((value, i) =>
    Math.round(value + share * ((target[i] ?? 0) - value)),
  );
  return "#" + mixed.map((value) => value.toString(16).padStart(2, "0")).join("");
}

export const CHANGES: Key[] = [
  ["half or less", "#5c9ae0"],
  ["the same", "#e9e9e9"],
  ["twice or more", "#f0743e"],
];

export function changeColour(now: number, base: number): string {
  const doublings = Math.max(-1, Math.min(1, Math.log2(now / base) || 0));
  return mix(
    CHANGES[1]?.[1] ?? GREY,
    CHANGES[doublings < 0 ? 0 : 2]?.[1] ?? GREY,
    Math.abs(doublings),
  );
}

const remembered = new Map<string, string>();

// Gives the first names a hue each, and if it can the one that they had before.
export function shareHues(names: string[], taken: string[]): Map<string, string> {
  const hues = new Map<string, string>();
  const free = new Set(HUES.filter((hue) => !taken.includes(hue)));
  const leaders = names.slice(0, free.size);
  for (const name of leaders) {
    const hue = remembered.get(name);
    if (hue && free.delete(hue)) hues.set(name, hue);
  }
  for (const name of leaders.filter((each) => !hues.has(each))) {
    const [hue = GREY] = free;
    free.delete(hue);
    hues.set(name, hue);
    remembered.set(name, hue);
  }
  return hues;
}

// For the rest: nearly grey, but different enough for their edges to show.
export function tintOf(name: string, isDark: boolean): string {
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = (hash * 31 + name.charCodeAt(i)) % 1009;
  return mix(isDark ? "#9299a5" : "#d3d7de", HUES[hash % HUES.length] ?? GREY, 0.24);
}
