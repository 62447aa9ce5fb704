import * as Plot from "@observablehq/plot";
import { change } from "../../lib/address.ts";
import type { Activity, Bucket } from "../../lib/documents.ts";
import { compact, count, counted, duration, time, toDate } from "../../lib/format.ts";
import { Card, Figures } from "../../parts/basics.tsx";
import { Chart } from "../../parts/chart.tsx";

const changes = ["inserted", "updated", "deleted", "quarantined"] as const;
// So that a single run doesn't fill the chart.
const fewestBuckets = 30;

type Span = Bucket & { from: Date; to: Date };

function spansOf({ buckets, bucket_seconds }: Activity): Span[] {
  return buckets.map((bucket) => {
    const from = toDate(bucket.start);
    return { ...bucket, from, to: new Date(+from + bucket_seconds * 1000) };
  });
}

function summaryOf(span: Span): string {
  return [
    `${time(span.from)}: ${counted(span.runs, "run")}${span.failed > 0 ? `, ${count(span.failed)} failed` : ""}`,
    `mean ${duration(span.mean_seconds)}, longest ${duration(span.max_seconds)}`,
    ...changes.filter((name) => span[name] > 0).map((name) => `${count(span[name])} ${name}`),
  ].join("\n");
}

function tickOf(instant: Date): string {
  const [day = "", clock = ""] = time(instant).split(" ");
  return clock === "00:00:00" ? day.slice(5) : clock.replace(/:00$/, "");
}

function frameOf(activity: Activity, spans: Span[], width: number, marks: Plot.Markish[]): Plot.PlotOptions {
  const end = Math.max(+toDate(activity.to), +(spans.at(-1)?.to ?? 0));
  const start = Math.min(+(spans[0]?.from ?? 0), end - fewestBuckets * activity.bucket_seconds * 1000);
  const pointer = Plot.pointerX({ x1: "from", x2: "to", title: summaryOf, frameAnchor: "top" as const });
  return {
    height: 220,
    marginLeft: 56,
    x: { type: "utc", domain: [start, end], label: null, ticks: width / 160, tickFormat: tickOf },
    marks: [...marks, Plot.ruleY([0], { strokeOpacity: 0.4 }), Plot.tip(spans, pointer)],
  };
}

const bar = { x1: "from", x2: "to", insetLeft: 0.5, insetRight: 0.5 };

function rowsChart(activity: Activity, spans: Span[], width: number): Plot.PlotOptions {
  const parts = spans.flatMap((span) => changes.map((name) => ({ ...span, name, rows: span[name] })));
  const hasRows = parts.some(({ rows }) => rows > 0);
  const tickFormat = (rows: number) => (Number.isInteger(rows) ? compact(rows) : "");
  return {
    ...frameOf(activity, spans, width, [Plot.rectY(parts, { ...bar, y: "rows", fill: "name" })]),
    y: { grid: true, label: null, ticks: 4, nice: true, tickFormat, domain: hasRows ? undefined : [0, 1] },
    color: {
      legend: true,
      domain: changes,
      range: ["var(--series-3)", "var(--series-1)", "var(--series-4)", "var(--series-2)"],
    },
  };
}

function secondsChart(activity: Activity, spans: Span[], width: number): Plot.PlotOptions {
  const failed = spans.filter((span) => span.failed > 0);
  return {
    ...frameOf(activity, spans, width, [
      Plot.rectY(spans, { ...bar, y2: "max_seconds", y1: 0, fill: () => "longest" }),
      Plot.rectY(spans, { ...bar, y2: "mean_seconds", y1: 0, fill: () => "mean" }),
      Plot.rectY(failed, { ...bar, y2: "mean_seconds", y1: 0, fill: () => "with a failure" }),
    ]),
    y: { grid: true, label: null, ticks: 4, nice: true, tickFormat: duration },
    color: {
      legend: true,
      domain: ["mean", "longest", "with a failure"],
      range: ["var(--series-1)", "var(--edge)", "var(--bad)"],
    },
  };
}

export function ActivityCharts({ activity }: { activity: Activity }) {
  const spans = spansOf(activity);
  const total = (of: (span: Span) => number) => spans.reduce((sum, span) => sum + of(span), 0);
  const runs = total((span) => span.runs);
  const figures = {
    Runs: count(runs),
    "With a failure": count(total((span) => span.failed)),
    "Rows read": count(total((span) => span.rows_read)),
    "Rows written": count(total((span) => span.inserted + span.updated + span.deleted)),
    "Mean duration": duration(total((span) => span.mean_seconds * span.runs) / runs),
  };
  const showRuns = (span: Span) => change({ until: time(span.to), offset: null });
  const chart = (label: string, draw: typeof rowsChart) => (
    <Card title={label} tools={<span class="muted">a bar is {duration(activity.bucket_seconds)}; UTC</span>}>
      <Chart label={label} of={[activity]} options={(width) => draw(activity, spans, width)} onPick={showRuns} />
    </Card>
  );
  return (
    <>
      <Figures of={figures} />
      <div class="halves">
        {chart("Rows", rowsChart)}
        {chart("Duration", secondsChart)}
      </div>
    </>
  );
}
