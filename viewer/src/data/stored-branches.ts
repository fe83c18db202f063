// The route `tree`, for the one-file form.
import { addAt, type Node, type StoredForest, type Weighed } from "./stored-forest";
import { tableOf, type Answers, type Call, type Frame, type Words } from "./types";

const MOST_ROWS = 6000;
const MOST_CHILDREN = 500;

interface Branch {
  frame: Frame;
  self: Float64Array | null;
  total: Float64Array;
  opens: boolean;
  list: () => Branch[];
}

function callees(forest: StoredForest, weighed: Weighed, parent: Node): Branch[] {
  return parent.children.map((node) => {
    const [self, total] = [forest.rowOf(weighed.self, node), forest.rowOf(weighed.total, node)];
    const opens = total.some((weight, i) => weight !== self[i]);
    return { frame: node.frame, self, total, opens, list: () => callees(forest, weighed, node) };
  });
}

// A stack's own weight, and the frame that it has reached on its way up.
type Climber = [Float64Array, Node | null];

function callers(climbers: Climber[], isTop: boolean): Branch[] {
  const groups = new Map<Frame, Branch & { above: Climber[] }>();
  for (const [weights, reached] of climbers) {
    let node = reached;
    while (node?.frame.kind === "loop") node = node.parent;
    if (!node?.parent) continue;
    let group = groups.get(node.frame);
    if (!group) {
      const total = new Float64Array(weights.length);
      const above: Climber[] = [];
      const list = () => callers(above, false);
      group = { frame: node.frame, self: isTop ? total : null, total, opens: false, list, above };
      groups.set(node.frame, group);
    }
    for (let i = 0; i < weights.length; i++) addAt(group.total, i, weights[i]);
    group.opens ||= node.parent.parent !== null;
    group.above.push([weights, node.parent]);
  }
  return [...groups.values()];
}

function search(forest: StoredForest, self: Float64Array, column: number, text: string): number {
  const isUnder: boolean[] = [];
  let sum = 0;
  for (const { frame, parent, index } of forest.nodes) {
    isUnder[index] = isUnder[parent?.index ?? 0] || frame.function.toLowerCase().includes(text);
    sum += isUnder[index] ? (self[index * forest.width + column] ?? 0) : 0;
  }
  return sum;
}

function walk(forest: StoredForest, words: Words, least: number): Answers["tree"] | null {
  const weighed = forest.weigh(words);
  const { column, cells, table, shows } = forest.scales(words);
  const weightOf = (branch: Branch) => branch.total[column] ?? 0;
  const root = forest.nodes[0] as Node;
  const climbers = () =>
    forest.nodes
      .map((node): Climber => [forest.rowOf(weighed.self, node), node])
      .filter(([self]) => shows(self));
  const list = () => (words.up ? callers(climbers(), true) : callees(forest, weighed, root));
  const top: Branch = { frame: root.frame, self: null, total: weighed.total, opens: true, list };

  const path = words.path?.split(".") ?? [];
  const calls: Call[] = [];
  const frames = new Set<Frame>();
  let [subject, subjectLevel, threshold, leftOut, below] = [null as number | null, 0, 0, 0, 0];
  const stack = [{ branch: top, depth: -1, isOnPath: true, expands: true }];
  for (let step; (step = stack.pop());) {
    const { branch, depth, isOnPath, expands } = step;
    const all = expands ? branch.list().filter(({ total }) => shows(total)) : [];
    all.sort((a, b) => weightOf(b) - weightOf(a) || (a.frame.frame < b.frame.frame ? -1 : 1));
    const own = words.up ? 0 : (branch.self?.[column] ?? 0);
    const hot =
      words.hot && all[0] && weightOf(all[0]) > 0 && weightOf(all[0]) >= own ? all[0] : undefined;
    const wanted = path[depth + 1];
    const next = !isOnPath
      ? undefined
      : wanted
        ? all.find(({ frame }) => frame.frame === wanted)
        : hot;
    if (isOnPath && !next) {
      subject = depth < 0 ? null : calls.length;
      subjectLevel = depth + 1;
      threshold = least && Math.max(least * weightOf(branch), 1);
    }
    const kept = all.filter(
      (child, i) =>
        child === next ||
        ((!next || words.siblings) &&
          (threshold ? weightOf(child) >= threshold : i < MOST_CHILDREN)),
    );
    for (const child of kept.reverse())
      stack.push({
        branch: child,
        depth: depth + 1,
        isOnPath: child === next,
        expands:
          child === next ||
          (!next && least > 0 && depth + 2 - subjectLevel < Number(words.levels ?? Infinity)),
      });
    if (depth < 0) {
      leftOut = all.length - kept.length;
      continue;
    }
    if (threshold && least < 1 && ++below > MOST_ROWS) return null;
    const { frame, opens } = branch;
    frames.add(frame);
    calls.push({
      depth,
      frame: frame.frame,
      opens,
      left_out: all.length - kept.length,
      ...cells(branch.self, branch.total),
    });
  }
  const found = words.search
    ? search(forest, weighed.self, column, words.search.toLowerCase()) / (weightOf(top) || 1)
    : undefined;
  return {
    calls: table(calls, ["depth", "frame", "opens", "left_out"]),
    frames: tableOf([...frames]),
    subject,
    left_out: leftOut,
    found,
  };
}

export function storedBranches(forest: StoredForest, words: Words): Answers["tree"] {
  for (let least = words.width ? 1 / Number(words.width) : 0; ; least *= 2) {
    const answer = walk(forest, words, least);
    if (answer) return answer;
  }
}
