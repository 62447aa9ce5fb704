import { Graph, layout } from "@dagrejs/dagre";

export interface Box {
  id: string;
  width: number;
  height: number;
}

export interface Link {
  from: string;
  to: string;
}

interface Point {
  x: number;
  y: number;
}

export interface Layout {
  width: number;
  height: number;
  /** By id: a box's style. */
  places: Map<string, Record<"left" | "top" | "width" | "height", string>>;
  links: (Link & { path: string })[];
}

// Level at every point, so that it leaves and meets its boxes squarely.
function curveThrough(points: Point[]): string {
  const segments = points.map(({ x, y }, i) => {
    const last = points[i - 1];
    return last ? `C${(last.x + x) / 2},${last.y} ${(last.x + x) / 2},${y} ${x},${y}` : `M${x},${y}`;
  });
  return segments.join("");
}

/** From left to right. */
export function layOut(boxes: Box[], links: Link[], gap: number): Layout {
  const graph = new Graph().setGraph({
    rankdir: "LR",
    nodesep: 14,
    edgesep: 8,
    ranksep: gap,
    marginx: 20,
    marginy: 20,
  });
  // By number, because the library keeps ids as the keys of plain objects.
  const numbers = new Map(boxes.map(({ id }, i) => [id, String(i)]));
  const number = (id: string) => numbers.get(id) ?? "";
  const known = links.filter(({ from, to }) => numbers.has(from) && numbers.has(to));
  for (const { id, width, height } of boxes) graph.setNode(number(id), { width, height });
  for (const { from, to } of known) graph.setEdge(number(from), number(to), {});
  layout(graph);

  const place = (id: string) => {
    const { x, y, width, height } = graph.node(number(id));
    return { left: `${x - width / 2}px`, top: `${y - height / 2}px`, width: `${width}px`, height: `${height}px` };
  };
  const path = ({ from, to }: Link) => {
    const [start, end] = [graph.node(number(from)), graph.node(number(to))];
    // Every other point lies in a column of boxes, and the line passes straight through its gap there.
    const points: Point[] = graph.edge(number(from), number(to)).points.slice(1, -1);
    const passes = points
      .filter((_, i) => i % 2 === 1)
      .flatMap(({ x, y }) => [-1, 1].map((side) => ({ x: x + (side * start.width) / 2, y })));
    return curveThrough([
      { x: start.x + start.width / 2, y: start.y },
      ...passes,
      { x: end.x - end.width / 2, y: end.y },
    ]);
  };
  return {
    width: graph.graph().width,
    height: graph.graph().height,
    places: new Map(boxes.map(({ id }) => [id, place(id)])),
    links: known.map((link) => ({ ...link, path: path(link) })),
  };
}
