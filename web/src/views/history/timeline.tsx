import * as Plot from "@observablehq/plot";
import { count, time } from "../../lib/format.ts";
import { Chart, palette } from "../../parts/chart.tsx";
import { textOf, type Version } from "./versions.ts";

const day = 86_400_000;
const letterWidth = 7;
const [marginLeft, marginRight] = [110, 16];

interface Stretch {
  lane: number;
  text: string;
  colour: string;
  from: number;
  to: number;
  title: string;
}

export function periodOf({ from, to }: Pick<Version, "from" | "to">): string {
  if (!from && !to) return "Always";
  if (!from || !to) return from ? `Since ${time(from)}` : `Until ${time(to as Date)}`;
  return `${time(from)} to ${time(to)}`;
}

// The first and the last version are endless, so each gets a share of the width.
function domainOf(versions: Version[]): [number, number] {
  const instants = versions.flatMap(({ from, to }) => [from ?? [], to ?? []].flat()).map(Number);
  const [first, last] = [Math.min(...instants), Math.max(...instants)];
  const margin = (last - first) / 4 || 30 * day;
  return [versions.at(-1)?.from ? first : first - margin, versions[0]?.to ? last : last + margin];
}

function stretchesOf(versions: Version[], columns: string[], [start, end]: [number, number]): Stretch[] {
  const stretch = (lane: number, text: string, colour: string, { from, to }: Pick<Version, "from" | "to">) => {
    return {
      lane,
      text,
      colour,
      from: +(from ?? start),
      to: +(to ?? end),
      title: `${text}\n${periodOf({ from, to })}`,
    };
  };
  const values = columns.flatMap((column, lane) => {
    const spells: { text: string; from: Date | null; to: Date | null }[] = [];
    for (const { row, from, to } of versions.toReversed()) {
      const text = row.get("is_deleted") ? "deleted" : textOf(row, [column]);
      const last = spells.at(-1);
      if (last?.text === text) last.to = to;
      else spells.push({ text, from, to });
    }
    const texts = [...new Set(spells.map(({ text }) => text))];
    const colourOf = (text: string) => palette[(texts.indexOf(text) + 3 * lane) % palette.length] ?? "";
    return spells.map((spell) => stretch(lane, spell.text, colourOf(spell.text), spell));
  });
  const facts = versions.map((version) => {
    const rows = version.facts.reduce((sum, each) => sum + each.rows, 0);
    return stretch(columns.length, count(rows), "var(--muted)", version);
  });
  return [...values, ...facts];
}

function shortened(text: string, pixels: number): string {
  const room = Math.floor(pixels / letterWidth) - 1;
  return text.length <= room ? text : room < 3 ? "" : `${text.slice(0, room - 1)}…`;
}

function timeline(versions: Version[], columns: string[], width: number): Plot.PlotOptions {
  const domain = domainOf(versions);
  const stretches = stretchesOf(versions, columns, domain);
  const lanes = [...columns, "fact rows"];
  const pixels = ({ from, to }: Stretch) =>
    ((to - from) / (domain[1] - domain[0])) * (width - marginLeft - marginRight);
  return {
    height: 44 + 36 * lanes.length,
    marginTop: 4,
    marginBottom: 40,
    marginLeft,
    marginRight,
    x: { type: "utc", domain, label: null, ticks: width / 130 },
    y: { type: "band", label: null, tickSize: 0, tickFormat: (lane) => shortened(lanes[lane] ?? "", marginLeft) },
    color: { type: "identity" },
    marks: [
      Plot.barX(stretches, {
        x1: "from",
        x2: "to",
        y: "lane",
        fill: "colour",
        fillOpacity: 0.3,
        inset: 1,
        r: 4,
        title: "title",
      }),
      Plot.text(stretches, {
        x: (each: Stretch) => (each.from + each.to) / 2,
        y: "lane",
        text: (each: Stretch) => shortened(each.text, pixels(each)),
        pointerEvents: "none",
      }),
    ],
  };
}

export function Timeline({ versions, columns }: { versions: Version[]; columns: string[] }) {
  return <Chart label="Timeline" of={[versions]} options={(width) => timeline(versions, columns, width)} />;
}
