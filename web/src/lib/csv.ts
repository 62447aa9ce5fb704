import { csvFormatRows } from "d3-dsv";
import type { Cell, Grid } from "./documents.ts";
import { isNumeric } from "./format.ts";

// A spreadsheet would take such a text for a formula.
function inert(cell: Cell): string {
  return String(cell ?? "").replace(/^(?=\s*[=+\-@]|[\t\r])/, "'");
}

export function downloadCsv(grid: Grid, name: string): void {
  const rows = grid.rows.map((row) => row.map((cell, i) => (isNumeric(grid.types[i]) ? `${cell ?? ""}` : inert(cell))));
  // Without the byte-order mark, spreadsheets guess another encoding.
  const file = new Blob(["\uFEFF", csvFormatRows([grid.columns.map(inert), ...rows]), "\n"], { type: "text/csv" });
  const href = URL.createObjectURL(file);
  Object.assign(document.createElement("a"), { href, download: `${name}.csv` }).click();
  URL.revokeObjectURL(href);
}
