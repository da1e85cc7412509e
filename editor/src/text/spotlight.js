// Lights up the line that the pointer's part of the plan is about.
import { StateEffect, StateField } from "@codemirror/state";
import { Decoration, EditorView } from "@codemirror/view";

const lit = Decoration.line({ class: "spotlit" });

/** Its value is a position in the line, or null for none. */
export const setSpotlight = StateEffect.define();

export const spotlight = StateField.define({
  create: () => Decoration.none,
  update(drawn, { effects, docChanged, newDoc }) {
    const fresh = effects.find((effect) => effect.is(setSpotlight));
    if (!fresh) return docChanged ? Decoration.none : drawn;
    if (fresh.value === null) return Decoration.none;
    return Decoration.set(lit.range(newDoc.lineAt(fresh.value).from));
  },
  provide: (field) => EditorView.decorations.from(field),
});
