// A lane is a string with two letters for each cell, which are the number of a palette's row.

const LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
export const NOTHING = 0;
export const OTHER = 1;
export const FIRST = 2;
export const CODES = LETTERS.length ** 2;

const digit = (character: number) => character - (character < 97 ? 65 : 71);

export function codeAt(cells: string, cell: number): number {
  return digit(cells.charCodeAt(2 * cell)) * LETTERS.length + digit(cells.charCodeAt(2 * cell + 1));
}

export function spell(code: number): string {
  return LETTERS.charAt(code / LETTERS.length) + LETTERS.charAt(code % LETTERS.length);
}

// By code, how many cells have it.
export function countCodes(lanes: { cells: string }[]): Uint32Array {
  const counts = new Uint32Array(CODES);
  for (const { cells } of lanes)
    for (let cell = 0; cell < cells.length / 2; cell++) {
      const code = codeAt(cells, cell);
      counts[code] = (counts[code] ?? 0) + 1;
    }
  return counts;
}
