import type { Cell, Row } from "./data/types";
import { printable } from "./names";

// As in `sonde report`, a spreadsheet must not take text for a formula.
function field(value: Cell | undefined): string {
  if (typeof value !== "string") return String(value ?? "");
  const text = (/^ *[=+\-@]/.test(value) ? "'" : "") + printable(value);
  return /[,";]|^ | $/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export function saveCsv(name: string, columns: string[], rows: Row[]): void {
  const lines = [columns, ...rows.map((row) => columns.map((column) => row[column]))];
  const text = lines.map((line) => line.map(field).join(",") + "\n");
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(text, { type: "text/csv" }));
  link.download = `${name}.csv`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
