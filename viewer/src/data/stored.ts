// Answers from the data in the page's own file.
import { SELECTION } from "./filters";
import { storedBranches } from "./stored-branches";
import { StoredForest, type StoredTree } from "./stored-forest";
import { storedFlat, finishFlat } from "./stored-flat";
import { StoredLanes, type StoredTimeline } from "./stored-lanes";
import type { Answers, Info, Route, Source, Words } from "./types";

export interface Stored {
  info: Info;
  tree: StoredTree;
  timelines: StoredTimeline[];
  answers: Record<string, object | undefined>;
  notes: string[];
}

const NOT_KEPT = "this file does not hold that; 'sonde view' on the experiment shows it";

function keyOf(route: Route, words: Words): string {
  const skipped: string[] = [...SELECTION, "run"];
  const pairs = Object.entries(words).filter(([name]) => !skipped.includes(name));
  return [route, words.run ?? "0", ...pairs.sort().flat()].join("\n");
}

const hasSelection = (words: Words) => SELECTION.some((name) => words[name]);

export function stored(data: Stored): Source {
  const forest = new StoredForest(data.tree, data.info.about.metrics.rows);
  const lanes: StoredLanes[] = [];

  function lanesOf(words: Words): StoredLanes {
    const run = Number(words.run ?? 0);
    const timeline = data.timelines[run];
    if (!timeline) throw new Error(NOT_KEPT);
    return (lanes[run] ??= new StoredLanes(timeline));
  }

  // A thinned tree comes with exact tables of the whole run.
  function flat(words: Words): Answers["flat"] {
    const asked = { run: words.run ?? "0", limit: "2000", of: words.of ?? "functions" };
    const exact = data.answers[keyOf("flat", asked)] as Answers["flat"] | undefined;
    const table = exact && !hasSelection(words) && finishFlat(exact.table, words);
    // A light function may be only in the tree.
    return {
      table: table && table.rows.length ? table : finishFlat(storedFlat(forest, words), words),
    };
  }

  function lookUp(route: Route, words: Words): object {
    // Most answers hold every metric.
    const general = Object.fromEntries(Object.entries(words).filter(([name]) => name !== "metric"));
    const answer = data.answers[keyOf(route, words)] ??
      data.answers[keyOf(route, general)] ?? { error: NOT_KEPT };
    if ("error" in answer) throw new Error(String(answer.error));
    return answer;
  }

  function answer(route: Route, words: Words): object {
    if (route === "info") return { ...data.info, is_running: false };
    if (route === "tree") return storedBranches(forest, words);
    if (route === "flat") return flat(words);
    if (route === "timeline") return lanesOf(words).timeline(words);
    return route === "trace" ? lanesOf(words).trace(words) : lookUp(route, words);
  }

  return {
    notes: data.notes,
    ask: <R extends Route>(route: R, words: Words) =>
      Promise.resolve().then(() => answer(route, words) as Answers[R]),
  };
}
