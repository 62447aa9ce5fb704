// A chart for each measure. The first group runs along the axis, and any others make the series.
import * as Plot from "@observablehq/plot";
import type { Cell, Grid } from "../../lib/documents.ts";
import { compact, count, isNumeric, isTemporal, toDate } from "../../lib/format.ts";
import { Card, Figures } from "../../parts/basics.tsx";
import { Chart, palette } from "../../parts/chart.tsx";

export const shapes = ["bars", "lines"];
const mostBars = 30;

interface Point {
  cell: Cell;
  group: string;
  series: string;
  value: number;
  title: string;
}

const textOf = (cell: Cell | undefined) => String(cell ?? "NULL");

/** Lines suit groups that have an order and distances. */
export function usualShape(grid: Grid): string {
  return isTemporal(grid.types[0]) || (isNumeric(grid.types[0]) && grid.rows.length > mostBars) ? "lines" : "bars";
}

function pointsOf(grid: Grid, groups: number, column: number): Point[] {
  return grid.rows
    .filter((row) => row[column] !== null && Number.isFinite(Number(row[column])))
    .map((row) => ({
      cell: row[0] ?? null,
      group: textOf(row[0]),
      series: row.slice(1, groups).map(textOf).join(", "),
      value: Number(row[column]),
      title: `${row.slice(0, groups).map(textOf).join(", ")}\n${grid.columns[column]}: ${row[column]}`,
    }));
}

/** The values of `part`, from the one with the largest total down. */
function ranked(points: Point[], part: "group" | "series"): string[] {
  const totals = new Map<string, number>();
  for (const point of points) totals.set(point[part], (totals.get(point[part]) ?? 0) + Math.abs(point.value));
  return [...totals].sort(([, a], [, b]) => b - a).map(([name]) => name);
}

// With the scale named, a series called "red" is not taken for a colour.
const bySeries = { value: "series", scale: "color" } as const;

// Side by side, since not every measure may be added up.
function bars(points: Point[], groups: string[], series: string[], width: number): Plot.PlotOptions {
  const longest = Math.max(...groups.map((group) => group.length));
  const marginLeft = Math.min(width / 3, 16 + 7.5 * longest);
  return {
    height: 34 + groups.length * Math.max(30, 6 + 11 * series.length),
    marginLeft,
    marginTop: 4,
    x: { grid: true, label: null, nice: true, ticks: width / 110, tickFormat: compact },
    y: { axis: null, domain: series, padding: 0.1 },
    fy: { domain: groups, label: null, padding: 0.2 },
    marks: [
      Plot.axisFy({ anchor: "left", lineWidth: (marginLeft - 10) / 12, textOverflow: "ellipsis" }),
      Plot.barX(points, { x: "value", y: "series", fy: "group", fill: bySeries, title: "title", tip: true }),
    ],
  };
}

function lines(points: Point[], type: string | undefined, width: number): Plot.PlotOptions {
  const isScale = isTemporal(type) || isNumeric(type);
  const x = ({ cell, group }: Point) => {
    if (!isScale) return group;
    return cell === null ? undefined : isTemporal(type) ? toDate(group) : Number(group);
  };
  const groups = [...new Set(points.map(({ group }) => group))];
  const step = Math.ceil((groups.length * 90) / width);
  const axis = isScale
    ? { ticks: width / 110, tickFormat: isNumeric(type) ? String : undefined }
    : { type: "point" as const, domain: groups, ticks: groups.filter((_, i) => i % step === 0) };
  const line = { x, y: "value", z: "series", title: "title" };
  return {
    height: 300,
    marginLeft: 48,
    marginBottom: 36,
    x: { label: null, ...axis },
    y: { grid: true, label: null, nice: true, zero: true, ticks: 5, tickFormat: compact },
    marks: [
      Plot.line(points, { x, y: "value", z: "series", stroke: bySeries, strokeWidth: 2 }),
      groups.length <= 60 ? Plot.dot(points, { ...line, fill: bySeries, r: 3 }) : null,
      Plot.tip(points, Plot.pointer(line)),
    ],
  };
}

interface ChartsProps {
  grid: Grid;
  groups: number;
  shape: string;
}

function MeasureChart({ grid, groups, shape, column }: ChartsProps & { column: number }) {
  const all = pointsOf(grid, groups, column);
  const [allGroups, allSeries] = [ranked(all, "group"), ranked(all, "series")];
  const keptGroups = new Set(shape === "bars" ? allGroups.slice(0, mostBars) : allGroups);
  const series = allSeries.slice(0, palette.length).sort();
  const points = all.filter((point) => keptGroups.has(point.group) && series.includes(point.series));
  const order = grid.types[0] === "VARCHAR" ? [...keptGroups] : [...new Set(points.map(({ group }) => group))];
  const cuts = [
    keptGroups.size < allGroups.length && `${keptGroups.size} of ${count(allGroups.length)} groups`,
    series.length < allSeries.length && `${series.length} of ${count(allSeries.length)} series`,
  ].filter(Boolean);
  const options = (width: number): Plot.PlotOptions => ({
    ...(shape === "bars" ? bars(points, order, series, width) : lines(points, grid.types[0], width)),
    color: { type: "ordinal", domain: series, range: palette.slice(0, series.length), legend: groups > 1 },
  });
  const title = `${grid.columns[column]} by ${grid.columns.slice(0, groups).join(", ")}`;
  return (
    <Card title={title} tools={cuts.length > 0 && <span class="muted">the largest {cuts.join(" and ")}</span>}>
      {points.length > 0 ? (
        <Chart label={title} of={[grid, shape]} options={options} />
      ) : (
        <p class="empty">No number to draw.</p>
      )}
    </Card>
  );
}

export function MeasureCharts(props: ChartsProps) {
  const { grid, groups } = props;
  if (groups === 0) {
    return <Figures of={Object.fromEntries(grid.columns.map((name, i) => [name, textOf(grid.rows[0]?.[i])]))} />;
  }
  return (
    <div class="halves">
      {grid.columns.map((name, column) => column >= groups && <MeasureChart key={name} {...props} column={column} />)}
    </div>
  );
}
