// Where the user is: the page, the selection and each page's settings. It lives in the address.
import { useEffect, useState } from "preact/hooks";

export type Place = Readonly<Record<string, string | undefined>>;

const MOVED = "popstate";

const read = (): Place => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export function linkTo(changes: Place, from: Place = read()): string {
  const pairs = Object.entries({ ...from, ...changes }).filter((pair): pair is [string, string] =>
    Boolean(pair[1]),
  );
  return "#" + String(new URLSearchParams(pairs)).replace(/%3A|%2C|%40/g, decodeURIComponent);
}

function move(changes: Place, method: "pushState" | "replaceState"): void {
  const link = linkTo(changes);
  if (link === linkTo({})) return;
  history[method](null, "", link);
  dispatchEvent(new Event(MOVED));
}

export const go = (changes: Place) => move(changes, "pushState");

// For steps too small for Back.
export const amend = (changes: Place) => move(changes, "replaceState");

export function usePlace(): Place {
  const [place, setPlace] = useState(read);
  useEffect(() => {
    const follow = () => setPlace(read());
    addEventListener(MOVED, follow);
    return () => removeEventListener(MOVED, follow);
  }, []);
  return place;
}
