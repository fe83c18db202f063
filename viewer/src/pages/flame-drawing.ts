// Where the flame graph's boxes are, and how they look.
import { totalOf, type Branch, type Branches } from "../calls";
import { INK } from "../colours";
import { amount } from "../data/types";
import { labelOf } from "../names";
import { themed, writeFitted, type Size } from "../parts/canvas";

export const ROW = 21;

export interface Box {
  branch: Branch | null; // none for the whole
  level: number;
  left: number; // as shares of the width
  width: number;
  isAbove: boolean; // the subject, and so drawn wider than it is
  rest?: [left: number, width: number]; // of its callees that are too narrow for a box
}

// By level, each from left to right.
export function layOut(
  { all, subject }: Branches,
  metric: string,
  whole: number,
  isInverted: boolean,
): Box[][] {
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
    const box: Box = { branch, level: depth + 1, left, width, isAbove };
    (levels[depth + 1] ??= []).push(box);
    if (branch.call.left_out && !isAbove && !isInverted) {
      const shown = branch.children.reduce((sum, child) => sum + totalOf(child, metric), 0) / scale;
      box.rest = [left + shown, width - shown - amount(branch.call, `${metric}.self`) / scale];
    }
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
  for (const { branch, level, left, width, isAbove, rest } of levels
    .slice(Math.max(Math.floor(top / ROW) - 1, 0), Math.ceil((top + size.height) / ROW))
    .flat()) {
    const [x, y, room] = [left * size.width, level * ROW - top, width * size.width];
    const isMuted = !branch || (look.matches !== null && !look.matches(branch));
    pen.fillStyle = isMuted ? plain : look.colourOf(branch);
    pen.globalAlpha = 0.25; // a gap would pass for self time
    if (rest && rest[1] * size.width > 2)
      pen.fillRect(rest[0] * size.width, y + ROW, rest[1] * size.width - 1, ROW - 1);
    pen.globalAlpha = isAbove && branch ? 0.7 : 1;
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
