// What CodeMirror itself brings: gutters, folding, search, brackets, history and their keys.
import { acceptCompletion, closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { bracketMatching, foldGutter, foldKeymap, indentOnInput } from "@codemirror/language";
import { lintGutter, lintKeymap } from "@codemirror/lint";
import { highlightSelectionMatches, search, searchKeymap } from "@codemirror/search";
import { EditorState } from "@codemirror/state";
import * as view from "@codemirror/view";

function foldMarker(isOpen) {
  const marker = document.createElement("span");
  marker.className = isOpen ? "fold open" : "fold";
  marker.title = isOpen ? "Fold" : "Unfold";
  return marker;
}

// CodeMirror lets Tab leave only after an Escape that did nothing else, such as end a selection.
function letTabLeave(editor) {
  editor.setTabFocusMode(2000);
  return false;
}

export const setup = [
  lintGutter(),
  view.lineNumbers(),
  foldGutter({ markerDOM: foldMarker }),
  view.highlightActiveLine(),
  view.highlightActiveLineGutter(),
  view.highlightSpecialChars(),
  view.drawSelection(),
  view.dropCursor(),
  EditorState.allowMultipleSelections.of(true),
  EditorState.languageData.of(() => [{ indentOnInput: /^\s*[}\]]$/ }]),
  history(),
  indentOnInput(),
  bracketMatching(),
  closeBrackets(),
  search({ top: true }),
  highlightSelectionMatches({ minSelectionLength: 2 }),
  view.keymap.of([
    { key: "Tab", run: acceptCompletion },
    indentWithTab,
    { key: "Escape", run: letTabLeave },
    ...closeBracketsKeymap,
    ...defaultKeymap,
    ...searchKeymap,
    ...historyKeymap,
    ...foldKeymap,
    ...lintKeymap,
  ]),
];
