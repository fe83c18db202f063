import type { Cell, Unit } from "./data/types";
import { printable } from "./names";

const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 1 });

export const formatCount = (count: number) => grouped.format(count);

export const counted = (count: number, noun: string, plural = noun + "s") =>
  `${formatCount(count)} ${count === 1 ? noun : plural}`;

// Tables keep one unit, so that their numbers line up.
export function formatSeconds(seconds: number): string {
  return seconds && Math.abs(seconds) < 0.0005
    ? `${(seconds * 1e6).toFixed(0)} µs`
    : `${seconds.toFixed(3)} s`;
}

export function formatSpan(seconds: number): string {
  const [scale, unit] =
    seconds >= 1 || !seconds ? [1, "s"] : seconds >= 1e-3 ? [1e3, "ms"] : [1e6, "µs"];
  return `${Number((seconds * scale).toPrecision(3))} ${unit}`;
}

export function formatBytes(bytes: number): string {
  const power = Math.min(Math.floor(Math.log10(bytes || 1) / 3), 5);
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["", "k", "M", "G", "T", "P"][power] ?? ""}B`;
}

// Never rounded to all or nothing.
export function formatShare(share: number): string {
  if (share > 0 && share < 0.0005) return "<0.1%";
  return share < 1 && share >= 0.9995 ? ">99.9%" : `${(100 * share).toFixed(1)}%`;
}

export function formatCell(value: Cell | undefined, unit: Unit | undefined): string {
  if (value === null || value === undefined) return "–";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value === "string") return printable(value);
  if (unit === "time") return formatSeconds(value);
  if (unit === "share") return formatShare(value);
  if (unit === "figure")
    return Math.abs(value) < 1000 ? String(Number(value.toPrecision(3))) : formatCount(value);
  return unit === "count" ? formatCount(value) : String(value);
}

export function formatChange(change: number, unit: Unit | undefined): string {
  return (change > 0 ? "+" : change < 0 ? "−" : "") + formatCell(Math.abs(change), unit);
}

// Sonde's messages start in lower case, and have no full stop.
export function sentence(message: string): string {
  const text = printable(message);
  return (
    (/^[a-z]+ /.test(text) ? text.charAt(0).toUpperCase() + text.slice(1) : text) +
    (text.endsWith(".") ? "" : ".")
  );
}
