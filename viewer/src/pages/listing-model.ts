// A function's instructions with their blocks and jumps.
import { amount, type Answers, type Row } from "../data/types";

export interface Jump {
  from: number; // rows
  to: number;
  lane: number; // from the code outwards
}

export interface Block {
  first: number;
  row: Row;
}

export interface Code {
  blocks: (Block | undefined)[]; // by instruction
  jumps: Jump[];
  rows: Map<unknown, number>; // by address
}

export const JUMP_LANES = 8;

// Short ones go inside. Those for which no lane is free share the last.
function assignLanes(jumps: Jump[], count: number): void {
  const taken = new Uint8Array(count); // a bit for each lane
  for (const jump of jumps.sort((a, b) => Math.abs(a.to - a.from) - Math.abs(b.to - b.from))) {
    const span = taken.subarray(Math.min(jump.from, jump.to), Math.max(jump.from, jump.to) + 1);
    const isOver = span.length > 2000;
    const used = isOver ? 0xff : span.reduce((all, bits) => all | bits, 0);
    while (jump.lane < JUMP_LANES - 1 && (used >> jump.lane) & 1) jump.lane++;
    if (!isOver) span.forEach((bits, i) => (span[i] = bits | (1 << jump.lane)));
  }
}

export function readCode({ asm, blocks }: Answers["listing"]): Code {
  const rows = new Map<unknown, number>(asm.rows.map((row, i) => [row.address, i]));
  const code: Code = { blocks: [], jumps: [], rows };
  for (const row of blocks.rows) {
    const block = { first: rows.get(row.address) ?? Infinity, row };
    for (let i = block.first; i < block.first + amount(row, "instructions"); i++)
      code.blocks[i] = block;
  }
  asm.rows.forEach((row, from) => {
    const to = rows.get(/^(?:\w+ )?(?:j|loop)\w* (0x[0-9a-f]+)/.exec(String(row.text))?.[1]);
    if (to !== undefined) code.jumps.push({ from, to, lane: 0 });
  });
  assignLanes(code.jumps, asm.rows.length);
  return code;
}

export function hottestOf(rows: Row[], among: number[], column: string): number | undefined {
  return among.reduce<number | undefined>(
    (best, at) =>
      best === undefined || amount(rows[at], column) > amount(rows[best], column) ? at : best,
    undefined,
  );
}
