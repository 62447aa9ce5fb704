import type { Cell, Grid, Member, ModelNode } from "../../lib/documents.ts";
import { toDate } from "../../lib/format.ts";

export type Row = Map<string, Cell>;

export interface Version {
  key: string;
  row: Row;
  /** Null for the beginning and the end of time. */
  from: Date | null;
  to: Date | null;
  /** The version before it, if that is on this page. */
  before?: Row;
  facts: { fact: string; role: string; rows: number }[];
}

export function rowsOf({ columns, rows }: Grid): Row[] {
  return rows.map((row) => new Map(columns.map((name, i) => [name, row[i] ?? null])));
}

export function textOf(row: Row, columns: string[]): string {
  return columns.map((name) => row.get(name) ?? "NULL").join(", ");
}

/** The columns whose change starts a version. */
export function trackedColumns(dimension: ModelNode): string[] {
  return dimension.columns.filter(({ history }) => history === 2).map(({ name }) => name);
}

/** Newest first. */
export function versionsOf(dimension: ModelNode, member: Member): Version[] {
  const bound = (cell: Cell | undefined) =>
    typeof cell !== "string" || /^(1900-01-01|9999-12-31)/.test(cell) ? null : toDate(cell);
  return rowsOf(member.versions).map((row, i, all) => {
    const key = String(row.get(dimension.surrogate ?? ""));
    const facts = member.facts.map(({ fact, role, rows }) => ({ fact, role, rows: rows[key] ?? 0 }));
    return {
      key,
      row,
      from: bound(row.get("valid_from")),
      to: bound(row.get("valid_to")),
      before: all[i + 1],
      facts: facts.filter(({ rows }) => rows > 0),
    };
  });
}
