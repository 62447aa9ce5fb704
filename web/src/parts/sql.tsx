import { PostgreSQL, type SQLNamespace, sql } from "@codemirror/lang-sql";
import { syntaxHighlighting } from "@codemirror/language";
import { keymap } from "@codemirror/view";
import { classHighlighter, highlightCode } from "@lezer/highlight";
import { basicSetup, EditorView } from "codemirror";
import type { ComponentChildren, RefObject } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";

// DuckDB's grammar descends from it.
const dialect = PostgreSQL;

export function Sql({ text }: { text: string }) {
  const pieces = useMemo(() => {
    const found: ComponentChildren[] = [];
    const add = (piece: string, style: string) => found.push(style ? <span class={style}>{piece}</span> : piece);
    highlightCode(text, dialect.language.parser.parse(text), classHighlighter, add, () => found.push("\n"));
    return found;
  }, [text]);
  return <pre class="sql">{pieces}</pre>;
}

interface EditorProps {
  view: RefObject<EditorView | null>;
  /** These are read once. */
  text: string;
  schema: SQLNamespace;
  onChange: (text: string) => void;
  onRun: () => void;
}

export function Editor({ view, text, schema, onChange, onRun }: EditorProps) {
  const frame = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const run = () => {
      onRun();
      return true;
    };
    const editor = new EditorView({
      doc: text,
      parent: frame.current ?? undefined,
      extensions: [
        keymap.of([{ key: "Mod-Enter", run }]),
        basicSetup,
        sql({ dialect, schema }),
        syntaxHighlighting(classHighlighter),
        EditorView.lineWrapping,
        EditorView.contentAttributes.of({ "aria-label": "SQL" }),
        EditorView.updateListener.of((update) => update.docChanged && onChange(update.state.doc.toString())),
      ],
    });
    view.current = editor;
    return () => editor.destroy();
  }, []);
  return <div class="editor" ref={frame} />;
}
