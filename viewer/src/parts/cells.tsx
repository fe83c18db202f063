// How one value of a table looks.
import { amount, type Row, type Table } from "../data/types";
import { formatBytes, formatCell, formatChange, formatShare } from "../format";
import { nameOf, placeOf, printable, shortName, widthOf } from "../names";
import { linkTo, type Place } from "../place";
import { useScene } from "../scene";
import { Swatch } from "./controls";

export type Scales = Pick<Table, "units" | "wholes">;

export const functionPlace = (row: Row): Place => ({
  page: "function",
  function: nameOf(row),
  address: "",
});

const HEADINGS: Record<string, string> = {
  vector_bits: "vectors",
  file: "place",
  mpi_time: "in MPI",
  cause_rank: "caused by rank",
  cause_function: "which was in",
};

export const headingOf = (column: string) =>
  HEADINGS[column] ?? printable(column).replace(/\.(?=(self|total|base|delta|ratio)\b)/g, " ");

export function FunctionLink({ row }: { row: Row }) {
  const { place } = useScene();
  const name = String(row.function);
  return (
    <a class="code" tabIndex={-1} href={linkTo(functionPlace(row), place)} title={printable(name)}>
      {shortName(name)}
    </a>
  );
}

export function Module({ name }: { name: string }) {
  return (
    <span class="dim" title={printable(name)}>
      <Swatch colour={useScene().moduleOf({ module: name })[1]} />
      {printable(name)}
    </span>
  );
}

export function Amount({
  value,
  column,
  scales,
}: {
  value: number;
  column: string;
  scales: Scales;
}) {
  const whole = scales.wholes[column];
  const text = formatCell(value, scales.units[column]);
  if (!value || !whole)
    return <span class={value ? "amount" : "amount faint"}>{value ? text : "·"}</span>;
  return (
    <span class="amount" style={{ "--share": Math.min(value / whole, 1) }}>
      {text}
      <small>{formatShare(value / whole)}</small>
    </span>
  );
}

export function Value({ row, column, scales }: { row: Row; column: string; scales: Scales }) {
  const value = row[column] ?? null;
  const unit = scales.units[column];
  if (column === "vector_bits")
    return (
      <>{value !== null && <span class={value ? "tag good" : "tag"}>{widthOf(value)}</span>}</>
    );
  if (value === null && !(column === "file" && row.address)) return <span class="faint">–</span>;
  if (column.endsWith("function"))
    return <FunctionLink row={column === "function" ? row : { function: value }} />;
  if (column === "module") return <Module name={String(value)} />;
  if (column === "file")
    return <span title={printable(String(value ?? ""))}>{printable(placeOf(row))}</span>;
  if (column === "bytes") return <span class="amount">{formatBytes(amount(row, column))}</span>;
  if (typeof value !== "number")
    return <span title={formatCell(value, unit)}>{formatCell(value, unit)}</span>;
  if (column.endsWith(".delta"))
    return (
      <span
        class={`amount ${row.significant === false || !value ? "faint" : value > 0 ? "worse" : "better"}`}
      >
        {formatChange(value, unit)}
      </span>
    );
  return unit === "label" ? <>{value}</> : <Amount value={value} column={column} scales={scales} />;
}
