import { type PlotOptions, plot } from "@observablehq/plot";
import { useLayoutEffect, useRef } from "preact/hooks";
import { useWidth } from "../lib/size.ts";

export const palette = Array.from({ length: 8 }, (_, i) => `var(--series-${i + 1})`);

interface ChartProps {
  label: string;
  /** It is drawn again when one of these changes. */
  of: unknown[];
  options: (width: number) => PlotOptions;
  /** Gets the datum under the pointer. */
  onPick?: (datum: never) => void;
}

export function Chart({ label, of, options, onPick }: ChartProps) {
  const frame = useRef<HTMLDivElement>(null);
  const width = useWidth(frame);
  useLayoutEffect(() => {
    if (width === 0) return;
    const figure = plot({
      width,
      ariaLabel: label,
      style: { fontSize: "12px", fontFamily: "inherit" },
      ...options(width),
    });
    figure.addEventListener("click", () => figure.value && onPick?.(figure.value as never));
    frame.current?.replaceChildren(figure);
  }, [width, ...of]);
  return <div class="chart" ref={frame} />;
}
