// Where the flame graph's boxes are, and how they look.
import { totalOf, type Branch, type Branches } from "../calls";
import { INK } from "../colours";
import { labelOf } from "../names";
import { themed, writeFitted, type Size } from "../parts/canvas";

export const ROW = 21;

export interface Box {
  branch: Branch | null; // none for the whole
  level: number;
  left: number; // as shares of the width
  width: number;
  isAbove: boolean; // the subject, and so drawn wider than it is
}

// By level, each from left to right.
export function layOut({ all, subject }: Branches, metric: string, whole: number): Box[][] {
  const root: Box = { branch: null, level: 0, left: 0, width: 1, isAbove: subject !== null };
  const levels = [[root]];
  const scale = subject ? totalOf(subject, metric) : whole;
  const next = [0]; // by depth, where the next box starts
  for (const branch of all) {
    const { depth } = branch.call;
    const isAbove = depth < (subject?.call.depth ?? 0);
    const [left, width] = [
      next[depth] ?? 0,
      isAbove || branch === subject ? 1 : totalOf(branch, metric) / scale,
    ];
    (levels[depth + 1] ??= []).push({ branch, level: depth + 1, left, width, isAbove });
    next[depth + 1] = left;
    next[depth] = left + width;
  }
  return levels;
}

export interface Look {
  colourOf: (branch: Branch) => string;
  matches: ((branch: Branch) => boolean) | null;
  wholeLabel: string;
}

export function drawBoxes(
  pen: CanvasRenderingContext2D,
  size: Size,
  levels: Box[][],
  top: number,
  look: Look,
) {
  const PADDING = 5;
  const LEAST_LABELLED = 34;
  const [plain, text] = [themed("rule"), themed("text")];
  for (const { branch, level, left, width, isAbove } of levels
    .slice(Math.floor(top / ROW), Math.ceil((top + size.height) / ROW))
    .flat()) {
    const [x, y, room] = [left * size.width, level * ROW - top, width * size.width];
    const isMuted = !branch || (look.matches !== null && !look.matches(branch));
    pen.globalAlpha = isAbove && branch ? 0.7 : 1;
    pen.fillStyle = isMuted ? plain : look.colourOf(branch);
    if (room < LEAST_LABELLED) {
      pen.fillRect(x, y, room - Math.min(room / 4, 1), ROW - 1);
      continue;
    }
    pen.beginPath();
    pen.roundRect(x, y, room - 1, ROW - 1, 2.5);
    pen.fill();
    pen.globalAlpha = 1;
    pen.fillStyle = isMuted ? text : INK;
    const label = branch ? labelOf(branch.frame) : look.wholeLabel;
    writeFitted(pen, label, x + PADDING, y + ROW / 2, room - 2 * PADDING);
  }
}
