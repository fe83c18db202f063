// How functions, loops and lanes are called.
import type { Frame, Lane, Named, Row } from "./data/types";

// As --function takes it.
export function nameOf(named: Named | Row): string {
  return [named.function, named.module, named.qualifier].filter(Boolean).join("@");
}

export const baseName = (path: string) => path.slice(path.lastIndexOf("/") + 1);

// Its file and line, or else its address.
export function placeOf(row: { file?: unknown; line?: unknown; address?: unknown }): string {
  return typeof row.file === "string"
    ? [baseName(row.file), row.line].filter(Boolean).join(":")
    : String(row.address ?? "");
}

// Control characters and those that turn the text around could disguise a name.
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (character) => {
    const code = character.charCodeAt(0);
    return code < 256 ? `\\x${code.toString(16).padStart(2, "0")}` : `\\u${code.toString(16)}`;
  });
}

const shortened = new Map<string, string>();

function dropBrackets(name: string): string {
  const MOST_KEPT = 20; // letters of the function's own template arguments, which tell instances apart
  let [short, depth] = ["", 0];
  for (const character of name.replaceAll("(anonymous namespace)::", "")) {
    const isName = !depth && (!short || /operator[<(-]?$/.test(short));
    if (!isName && "<(".includes(character)) depth++;
    else if (!depth) short += character;
    else if (">)".includes(character)) depth--;
  }
  if (depth) return name;
  short = short
    .replace(/ const\b/g, "")
    .replace(/^(?:[\w:*&]+ )+(?=[\w~]+(?:::|$))(?<!operator )/, "");
  const own = /\w+$/.exec(short)?.[0];
  const kept = own && new RegExp(`\\b${own}(<[^<>()]{1,${MOST_KEPT}}>)(\\(|$)`).exec(name)?.[1];
  return short + (kept ?? "");
}

// Without its arguments, its return type and long arguments of templates.
export function shortName(name: string): string {
  let short = shortened.get(name);
  if (short === undefined) {
    short = printable(
      name.includes("(") || name.includes("::") ? dropBrackets(name).trimEnd() : name,
    );
    shortened.set(name, short);
  }
  return short;
}

export function widthOf(bits: unknown): string {
  return typeof bits !== "number" ? "" : bits ? `${bits}-bit` : "scalar";
}

export function labelOf(frame: Frame): string {
  return frame.kind === "loop" ? `loop at ${printable(placeOf(frame))}` : shortName(frame.function);
}

export function laneLabel(lane: Lane, hasProcesses: boolean): string {
  if (lane.rank !== null) return `rank ${lane.rank}${lane.thread ? ` thr ${lane.thread}` : ""}`;
  return `${hasProcesses ? lane.lane : `thr ${lane.thread}`} · ${printable(lane.name ?? "")}`;
}
