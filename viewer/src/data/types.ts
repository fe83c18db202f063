// The server's answers. docs/viewer.md describes the routes.

export type Cell = string | number | boolean | null;
export type Row = Record<string, Cell | undefined>;
export type Unit = "text" | "count" | "time" | "share" | "figure" | "label" | "none";

export interface Table<R = Row> {
  view: string;
  columns: string[];
  rows: R[];
  warnings: string[];
  units: Record<string, Unit>;
  wholes: Record<string, number>;
  left_out: number;
}

export type Named = { function: string; module: string | null; qualifier: string | null };

export type Frame = Named & {
  frame: string;
  kind: "call" | "inline" | "loop" | "kernel" | "java";
  file: string | null;
  line: number | null;
  address: string | null; // of a loop
  vector_bits: number | null;
};

export type Call = Row & { depth: number; frame: string; opens: boolean; left_out: number };
export type State = "computing" | "kernel" | "mpi" | "openmp";
export type Paint = Named & { state: State; off_cpu: boolean; in_focus: boolean };
export type Lane = {
  lane: string;
  process: number;
  thread: number;
  rank: number | null;
  name: string | null;
};
export type Mark = Lane & { time: number; mark: string };
export type TracedCall = {
  call: string;
  function: string | null;
  file: string | null;
  line: number | null;
  state: State;
};
export type Arrow = { from: number; to: number; sent: number; received: number; bytes: number };
export type Cells = { cells: string };

export type Run = {
  experiment: string;
  command: string | null;
  wall: number;
  end: number;
  processes: number;
  threads: number;
  ranks: number;
  has_mpi: boolean;
  has_omp: boolean;
  has_locks: boolean;
  has_trace: boolean;
  is_imported: boolean;
};
export type Metric = {
  name: string;
  is_time: boolean;
  total: number | null;
  "total.base"?: number | null;
};

export interface Info {
  generation: number;
  is_running: boolean;
  withholds_source: boolean;
  about: { runs: Table<Run>; metrics: Table<Metric>; modules: Table<{ module: string | null }> };
}

export interface Answers {
  info: Info;
  tree: {
    calls: Table<Call>;
    frames: Table<Frame>;
    subject: number | null;
    left_out: number;
    found?: number | null;
  };
  flat: { table: Table<Row & Frame> };
  timeline: {
    lanes: Table<Lane & Cells>;
    stacks: Table<Cells>;
    palette: Table<Paint>;
    marks: Table<Mark>;
    subject: number;
  };
  trace: { lanes: Table<Cells>; palette: Table<TracedCall>; arrows: Table<Arrow> };
  table: { table: Table; title: string | null };
  listing: { source: Table; asm: Table; blocks: Table; links: number[]; names: string[] };
  matrix: {
    table: Table<{ from: number; to: number; count: number; bytes: number }>;
    side: number;
  };
  spread: { table: Table<Row & { first: string; last: string; members: number }> };
}

export type Route = keyof Answers;
export type Words = Record<string, string>;

export interface Source {
  // `isWanted` lets a question that is still waiting be dropped.
  ask<R extends Route>(route: R, words: Words, isWanted?: () => boolean): Promise<Answers[R]>;
  // How the data was thinned, if it comes from the page's own file.
  notes?: string[];
}

export function amount(row: Row | undefined, column: string): number {
  const value = row?.[column];
  return typeof value === "number" ? value : 0;
}

export function tableOf<R>(rows: R[], more: Partial<Table<R>> = {}): Table<R> {
  return { view: "", columns: [], rows, warnings: [], units: {}, wholes: {}, left_out: 0, ...more };
}
