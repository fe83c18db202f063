import type { Row, Unit } from "./data/types";

export const isAmount = (unit: Unit | undefined) =>
  unit === "time" || unit === "count" || unit === "share" || unit === "figure";

// Amounts and the sizes of changes go from the largest down, and the rest upwards. What is not known comes last.
export function compareBy(column: string, units: Record<string, Unit>): (a: Row, b: Row) => number {
  const sign = isAmount(units[column]) ? -1 : 1;
  const isChange = column.endsWith(".delta");
  const valueOf = ({ [column]: value = null }: Row) =>
    isChange && typeof value === "number" ? Math.abs(value) : value;
  return (left, right) => {
    const [a, b] = [valueOf(left), valueOf(right)];
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    return a === b ? 0 : a < b ? -sign : sign;
  };
}

export function sortRows<R extends Row>(
  rows: R[],
  column: string,
  units: Record<string, Unit>,
): R[] {
  return [...rows].sort(compareBy(column, units));
}
