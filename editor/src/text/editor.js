// CodeMirror in the place of the textarea, behind the few verbs that the page needs.
import { autocompletion } from "@codemirror/autocomplete";
import { isolateHistory } from "@codemirror/commands";
import { setDiagnostics } from "@codemirror/lint";
import { EditorView, placeholder } from "@codemirror/view";

import { difference } from "./difference.js";
import { jobLanguage } from "./language.js";
import { overtyping } from "./overtyping.js";
import { offsetOf, places, setPlaces } from "./places.js";
import { setup } from "./setup.js";
import { setSpotlight, spotlight } from "./spotlight.js";
import { setTallies, tallies } from "./tallies.js";

const ownUndoStep = isolateHistory.of("full");

export class TextEditor {
  onChange = () => {};

  constructor(textarea, { nonce, completions, onCursor }) {
    const report = ({ docChanged, selectionSet, state }) => {
      if (docChanged) this.onChange();
      if (!docChanged && !selectionSet) return;
      const line = state.doc.lineAt(state.selection.main.head);
      onCursor(line.number, state.selection.main.head - line.from + 1);
    };
    this.view = new EditorView({
      doc: textarea.value,
      extensions: [
        setup,
        jobLanguage(textarea.value),
        autocompletion({ override: [completions], icons: false }),
        [overtyping, places, tallies, spotlight],
        placeholder(textarea.placeholder),
        EditorView.cspNonce.of(nonce),
        EditorView.contentAttributes.of({ "aria-label": textarea.ariaLabel, tabindex: "0" }),
        EditorView.updateListener.of(report),
      ],
    });
    textarea.replaceWith(this.view.dom);
    if (!textarea.value && matchMedia("(pointer: fine)").matches) this.view.focus();
  }

  get text() {
    return this.view.state.doc.toString();
  }

  get isAllSelected() {
    const { doc, selection } = this.view.state;
    return (
      this.view.hasFocus && doc.length > 0 && selection.main.to - selection.main.from === doc.length
    );
  }

  /** Shows another file from its top. Undo brings the old one back. */
  open(text) {
    this.view.dispatch({
      changes: { from: 0, to: this.view.state.doc.length, insert: text },
      selection: { anchor: 0 },
      scrollIntoView: true,
      annotations: ownUndoStep,
    });
  }

  /** Takes an edited copy of the text. With `reveal`, goes to where it differs. */
  replace(text, { reveal = false } = {}) {
    const changes = difference(this.text, text);
    this.view.dispatch({ changes, annotations: ownUndoStep });
    if (reveal) this.#reveal(changes.from + changes.insert.length);
  }

  /** Draws a review, which must be of the text as it now stands. */
  mark({ underlines, countEdits, tallies: counts }) {
    const { state } = this.view;
    const placed = ({ from, to, correction }) => ({
      from: offsetOf(state.doc, from),
      to: offsetOf(state.doc, to),
      correction,
    });
    const named = new Map([
      ...underlines.map((each) => [`problem ${each.number}`, placed(each)]),
      ...countEdits.flatMap((each, number) => (each ? [[`count ${number}`, placed(each)]] : [])),
    ]);
    const diagnostics = underlines.map((each) => {
      const apply = () => this.correct(`problem ${each.number}`);
      const actions = each.correction ? [{ name: `Use ${each.suggestion}`, apply }] : [];
      return { ...placed(each), severity: each.severity, message: each.message, actions };
    });
    const effects = [setPlaces.of(named), setTallies.of(counts)];
    this.view.dispatch(setDiagnostics(state, diagnostics), { effects });
  }

  select(name) {
    const place = this.view.state.field(places).get(name);
    if (place) this.#reveal(place.from, place.to);
  }

  correct(name) {
    const place = this.view.state.field(places).get(name);
    if (!place) return; // it has been typed over
    const { from, to, correction } = place;
    this.view.dispatch({ changes: { from, to, insert: correction }, annotations: ownUndoStep });
    this.#reveal(from + correction.length);
  }

  goToLine(number) {
    const { doc } = this.view.state;
    if (number <= doc.lines) this.#reveal(doc.line(number).to);
  }

  /** Line 0 is none. */
  spotlight(number) {
    const { doc } = this.view.state;
    const at = number > 0 && number <= doc.lines ? doc.line(number).from : null;
    this.view.dispatch({ effects: setSpotlight.of(at) });
    if (at === null) return;
    // Only the text scrolls: if the page did, the plan would move from under the pointer.
    const [{ top }, scroller] = [this.view.lineBlockAt(at), this.view.scrollDOM];
    if (top < scroller.scrollTop || top > scroller.scrollTop + scroller.clientHeight - 40) {
      scroller.scrollTop = top - scroller.clientHeight / 3;
    }
  }

  #reveal(anchor, head = anchor) {
    this.view.focus();
    this.view.dispatch({
      selection: { anchor, head },
      effects: [setSpotlight.of(anchor), EditorView.scrollIntoView(anchor, { yMargin: 80 })],
    });
  }
}
