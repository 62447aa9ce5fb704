import type { EditorView } from "codemirror";
import { useEffect, useRef, useState } from "preact/hooks";
import { amend } from "../lib/address.ts";
import { query } from "../lib/api.ts";
import { downloadCsv } from "../lib/csv.ts";
import type { Graph, Grid } from "../lib/documents.ts";
import { counted, duration } from "../lib/format.ts";
import { useLoaded } from "../lib/loading.ts";
import { selectAll, splitName, type ViewProps } from "../lib/warehouse.ts";
import { Await, Card } from "../parts/basics.tsx";
import { Editor } from "../parts/sql.tsx";
import { Result } from "../parts/table.tsx";

const draftItem = "draft";

function tablesOf(graph: Graph) {
  return graph.nodes.filter((node) => "columns" in node);
}

// The editor takes a dot for a step into a schema, unless it is escaped.
function completions(graph: Graph): Record<string, string[]> {
  const path = (name: string) =>
    splitName(name)
      .map((part) => part.replaceAll(".", "\\."))
      .join(".");
  return Object.fromEntries(tablesOf(graph).map(({ name, columns }) => [path(name), columns.map(({ name }) => name)]));
}

function Answer({ grid, seconds }: { grid: Grid; seconds: number }) {
  const tools = (
    <>
      <span class="muted">{duration(seconds)}</span>
      <button type="button" onClick={() => downloadCsv(grid, "query")}>
        Download CSV
      </button>
    </>
  );
  return (
    <Card title={counted(grid.rows.length, "row")} tools={tools}>
      <Result key={grid.columns.join()} grid={grid} />
    </Card>
  );
}

export function ConsoleView({ warehouse: { graph }, parameters }: ViewProps) {
  const editor = useRef<EditorView>(null);
  const [asked, setAsked] = useState<{ sql: string; turn: number } | null>(null);
  const answer = useLoaded(asked && String(asked.turn), async (signal) => {
    const start = performance.now();
    const grid = await query(asked?.sql ?? "", signal);
    return { grid, seconds: (performance.now() - start) / 1000 };
  });
  const run = () => {
    const state = editor.current?.state;
    if (!state) return;
    const sql = state.sliceDoc(state.selection.main.from, state.selection.main.to) || state.doc.toString();
    setAsked((last) => ({ sql, turn: (last?.turn ?? 0) + 1 }));
  };
  // As an edit, which can be undone.
  const write = (insert: string) => {
    editor.current?.dispatch({ changes: { from: 0, to: editor.current.state.doc.length, insert } });
    editor.current?.focus();
  };
  // A link fills the editor, but never runs a query.
  const linked = parameters.get("text");
  useEffect(() => {
    if (linked === null) return;
    write(linked);
    amend({ text: null });
  }, [linked]);

  const tables = tablesOf(graph).map(({ name }) => name);
  const preview = (table: string) => {
    write(selectAll(table));
    run();
  };
  const tools = (
    <>
      <span class="muted">Ctrl+Enter runs the selection, or all</span>
      <button type="button" class="primary" onClick={run}>
        Run
      </button>
    </>
  );
  return (
    <div class="split side-first">
      <nav class="card menu" aria-label="Tables">
        <h3>Tables</h3>
        <div class="list">
          {[...tables, "meta.runs", "meta.steps", "meta.quarantine"].map((table) => (
            <button key={table} type="button" onClick={() => preview(table)}>
              <span class="clip">{table}</span>
            </button>
          ))}
        </div>
      </nav>
      <div class="stack">
        <Card title="Query" tools={tools}>
          <Editor
            view={editor}
            text={sessionStorage.getItem(draftItem) ?? selectAll(tables.at(-1) ?? "meta.runs")}
            schema={completions(graph)}
            onChange={(text) => sessionStorage.setItem(draftItem, text)}
            onRun={run}
          />
        </Card>
        <Await loaded={answer}>{(value) => <Answer {...value} />}</Await>
      </div>
    </div>
  );
}
