// What every part of a page knows, and how it asks for more.
import { createContext } from "preact";
import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Key } from "./colours";
import { readTime, SELECTION } from "./data/filters";
import type { Answers, Info, Named, Route, Run, Source, Words } from "./data/types";
import type { Place } from "./place";

export interface Scene {
  source: Source;
  info: Info;
  place: Place;
  run: Run;
  isBaseline: boolean;
  metric: string;
  isDark: boolean;
  moduleOf: (named: Pick<Named, "module">) => Key;
}

export const SceneContext = createContext<Scene | null>(null);

export const useScene = () => useContext(SceneContext) as Scene;

export const hasBaseline = ({ info, isBaseline }: Scene) =>
  info.about.runs.rows.length > 1 && !isBaseline;

export type Asked = Record<string, string | number | boolean | undefined>;

// Adds the run and the selection, unless `asked` says otherwise.
export function wordsFor(scene: Scene, asked: Asked): Words {
  const selection = Object.fromEntries(SELECTION.map((name) => [name, scene.place[name]]));
  const pairs = Object.entries<Asked[string]>({ run: scene.isBaseline, ...selection, ...asked });
  return Object.fromEntries(
    pairs.flatMap(([name, value]) =>
      value || value === 0 ? [[name, value === true ? "1" : String(value)]] : [],
    ),
  );
}

// The selected time, or all of the run.
export function windowOf({ place, run }: Scene): [number, number] {
  try {
    const [start, end] = readTime(place.time ?? "0:");
    return [start, end < Infinity ? end : Math.max(run.end, start + 1e-3)];
  } catch {
    return [0, run.end];
  }
}

export function spellTime(start: number, end: number): string {
  const digits = Math.min(Math.max(Math.ceil(3 - Math.log10(end - start)), 0), 9);
  return [start, Math.max(end, start + 2e-9)]
    .map((time) => time.toFixed(digits).replace(/\.0*$|(?<=\..*)0+$/, ""))
    .join(":");
}

let pending = 0;

export async function whileBusy<T>(work: Promise<T>): Promise<T> {
  document.body.ariaBusy = String(++pending > 0);
  try {
    return await work;
  } finally {
    // What the answer causes may ask for more.
    setTimeout(() => (document.body.ariaBusy = String(--pending > 0)));
  }
}

export interface Reply<R extends Route> {
  answer?: Answers[R];
  words?: Words; // that it answers
  error?: string;
}

// The last answer stays until the next has come. A part has one question under way at a time, so a
// quick hand does not pile up work.
export function useAsk<R extends Route>(route: R, asked: Asked | null): Reply<R> {
  const scene = useScene();
  const words = asked && wordsFor(scene, asked);
  const key = JSON.stringify([words, scene.info.generation]);
  const [reply, setReply] = useState<Reply<R>>({});
  const latest = useRef({ words, isUnderWay: false }).current;

  async function askLatest() {
    latest.isUnderWay = true;
    for (let sent: Words | null = null; latest.words && sent !== latest.words;) {
      const own = (sent = latest.words);
      const next = await scene.source
        .ask(route, own, () => latest.words === own)
        .then(
          (answer) => ({ answer, words: own }),
          (error: Error) => ({ error: error.message }),
        );
      if (latest.words === own) setReply(next);
    }
    latest.isUnderWay = false;
  }

  useLayoutEffect(() => {
    latest.words = words;
    if (!words) setReply({});
    else if (!latest.isUnderWay) void whileBusy(askLatest());
    return () => void (latest.words = null);
  }, [key]);
  return reply;
}
