// Asks the server that sent the page.
import type { Answers, Route, Source, Words } from "./types";

// These may read the whole experiment, and must leave some of a browser's six connections free.
const SLOW: Route[] = ["table", "listing", "matrix", "spread", "trace"];
const MOST_SLOW = 3;

export function served(token: string): Source {
  let slow = 0;
  const waiting: (() => void)[] = [];

  async function fetchAnswer<R extends Route>(route: R, words: Words): Promise<Answers[R]> {
    const query = new URLSearchParams({ ...words, token });
    const response = await fetch(`api/${route}?${query}`).catch(() => {
      throw new Error("the server does not answer; start 'sonde view' again, or check the tunnel");
    });
    if (!response.ok) throw new Error((await response.text()).trim());
    return (await response.json()) as Answers[R];
  }

  return {
    async ask(route, words, isWanted) {
      if (!SLOW.includes(route)) return fetchAnswer(route, words);
      while (slow >= MOST_SLOW) await new Promise<void>((go) => waiting.push(go));
      slow++;
      try {
        if (isWanted?.() === false) throw new Error("no longer wanted");
        return await fetchAnswer(route, words);
      } finally {
        slow--;
        waiting.shift()?.();
      }
    },
  };
}
