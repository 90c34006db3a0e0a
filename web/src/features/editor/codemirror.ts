import { autocompletion } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { yaml } from "@codemirror/lang-yaml";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { lintGutter, setDiagnostics } from "@codemirror/lint";
import { EditorView, highlightActiveLine, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import type { Problem } from "../../shared/api/types";
import type { Schema } from "../../shared/json-schema";
import { completeFrom, explainFrom } from "./completion";
import { lineBreak } from "./yaml-splices";

export interface Editor {
  mark: (problems: Problem[]) => void;
  reveal: (problem: Problem) => void;
  close: () => void;
}

const theme = EditorView.theme({
  "&": { minHeight: "62vh", fontSize: "13.5px" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.65", minHeight: "62vh" },
  ".cm-content": { caretColor: "var(--text)", padding: "12px 0" },
  ".cm-gutters": {
    minHeight: "62vh",
    background: "var(--sunken)",
    color: "var(--muted)",
    borderRight: "1px solid var(--line)",
  },
  ".cm-activeLine": { background: "color-mix(in srgb, var(--accent) 7%, transparent)" },
  ".cm-explanation": { maxWidth: "420px", padding: "6px 10px", whiteSpace: "pre-line" },
  ".cm-tooltip": { background: "var(--card)", color: "var(--text)", border: "1px solid var(--line)" },
});

const colours = HighlightStyle.define([
  { tag: tags.propertyName, color: "var(--accent)" },
  { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
  { tag: tags.string, color: "var(--good)" },
]);

// Left to Chromium, typing over a selection tries an inline style, which the content security policy blocks.
const typingOver = EditorView.domEventHandlers({
  beforeinput: (event, view) => {
    if (event.inputType !== "insertText" || view.state.selection.main.empty) return false;
    view.dispatch(view.state.replaceSelection(event.data ?? ""), { userEvent: "input.type", scrollIntoView: true });
    return true;
  },
});

export function openEditor(host: HTMLElement, text: string, schema: Schema, onChange: (text: string) => void): Editor {
  // In a shadow root CodeMirror uses constructed style sheets, which the content security policy allows.
  const root = host.shadowRoot ?? host.attachShadow({ mode: "open" });
  const view = new EditorView({
    root,
    parent: root,
    doc: text,
    extensions: [
      lineNumbers(),
      lintGutter(),
      highlightActiveLine(),
      history(),
      yaml(),
      theme,
      typingOver,
      explainFrom(schema),
      syntaxHighlighting(colours),
      autocompletion({ override: [completeFrom(schema)], icons: false }),
      keymap.of([...defaultKeymap, ...historyKeymap, indentWithTab]),
      EditorView.contentAttributes.of({ "aria-label": "Definition", tabindex: "0" }),
      EditorView.updateListener.of(
        (update) => update.docChanged && onChange(update.state.doc.sliceString(0, undefined, lineBreak(text))),
      ),
    ],
  });
  const span = (problem: Problem): { from: number; to: number } => {
    const line = view.state.doc.line(Math.min(Math.max(problem.line, 1), view.state.doc.lines));
    const from = Math.min(line.from + Math.max(problem.column - 1, 0), line.to);
    return { from, to: from + (/^[^\s,{}[\]]*/.exec(line.text.slice(from - line.from))?.[0].length ?? 0) };
  };
  return {
    mark: (problems) =>
      view.dispatch(
        setDiagnostics(
          view.state,
          problems.map((problem) => ({
            ...span(problem),
            severity: problem.severity,
            message: `${problem.message} ${problem.hint}`,
          })),
        ),
      ),
    reveal: (problem) => {
      view.dispatch({ selection: { anchor: span(problem).from, head: span(problem).to }, scrollIntoView: true });
      view.focus();
    },
    close: () => view.destroy(),
  };
}
