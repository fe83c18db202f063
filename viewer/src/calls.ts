// The rows of the route `tree`, linked as a tree.
import { amount, type Answers, type Call, type Frame } from "./data/types";
import { patternFor } from "./data/filters";
import { functionPlace } from "./parts/cells";
import { go } from "./place";

export interface Branch {
  call: Call;
  frame: Frame;
  parent: Branch | null; // of the top level, none
  children: Branch[];
}

export interface Branches {
  all: Branch[]; // in pre-order
  top: Branch[];
  subject: Branch | null;
}

export function link(answer: Answers["tree"]): Branches {
  const frames = new Map(answer.frames.rows.map((frame) => [frame.frame, frame]));
  const top: Branch[] = [];
  const latest: Branch[] = []; // by depth
  const all = answer.calls.rows.map((call) => {
    const parent = latest[call.depth - 1] ?? null;
    const branch = { call, frame: frames.get(call.frame) as Frame, parent, children: [] };
    (parent?.children ?? top).push(branch);
    return (latest[call.depth] = branch);
  });
  return { all, top, subject: all[answer.subject ?? -1] ?? null };
}

// The address of a page cannot hold a longer one, so it then leads to a caller.
const MOST_STEPS = 1200;

export function pathOf(branch: Branch | null | undefined): string {
  const steps = [];
  for (let step = branch; step; step = step.parent) steps.push(step.call.frame);
  return steps.reverse().slice(0, MOST_STEPS).join(".");
}

export const totalOf = (branch: Branch, metric: string) => amount(branch.call, `${metric}.total`);

// What can be done with a function wherever it is shown.
export const frameKeys = (frame: Frame | undefined) => ({
  f: () => frame && go({ focus: patternFor(frame.function) }),
  o: () => frame && go(functionPlace(frame)),
});
