// "7 of 60 nodes pass", at the end of a constraint's first line.
import { StateEffect, StateField } from "@codemirror/state";
import { Decoration, EditorView, WidgetType } from "@codemirror/view";

const MOST_ON_A_LINE = 4;

class Tally extends WidgetType {
  constructor({ text, title, tone }) {
    super();
    Object.assign(this, { text, title, tone });
  }

  eq(other) {
    return other.text === this.text && other.title === this.title && other.tone === this.tone;
  }

  toDOM() {
    const properties = { className: `passing ${this.tone}`, textContent: this.text };
    return Object.assign(document.createElement("span"), properties, { title: this.title });
  }
}

export const setTallies = StateEffect.define();

export const tallies = StateField.define({
  create: () => Decoration.none,
  update(drawn, { effects, changes, newDoc }) {
    const fresh = effects.find((effect) => effect.is(setTallies));
    return fresh ? decorations(newDoc, fresh.value) : drawn.map(changes);
  },
  provide: (field) => EditorView.decorations.from(field),
});

function decorations(doc, counts) {
  const onLine = new Map();
  const shown = counts.filter(({ line }) => {
    onLine.set(line, (onLine.get(line) ?? 0) + 1);
    return line <= doc.lines && onLine.get(line) <= MOST_ON_A_LINE;
  });
  const widget = (count) => Decoration.widget({ widget: new Tally(count), side: 1 });
  return Decoration.set(
    shown.map((count) => widget(count).range(doc.line(count.line).to)),
    true,
  );
}
