// The stretches of text that the server's review points at, kept in step with later typing.
import { StateEffect, StateField } from "@codemirror/state";

/** Its value is a Map of `{ from, to, correction }` by name. */
export const setPlaces = StateEffect.define();

export const places = StateField.define({
  create: () => new Map(),
  update(known, { effects, changes, docChanged }) {
    const fresh = effects.find((effect) => effect.is(setPlaces));
    if (fresh || !docChanged) return fresh?.value ?? known;
    const untouched = [...known].filter(([, { from, to }]) => !changes.touchesRange(from, to));
    const moved = (place) => ({
      ...place,
      from: changes.mapPos(place.from),
      to: changes.mapPos(place.to),
    });
    return new Map(untouched.map(([name, place]) => [name, moved(place)]));
  },
});

/** The server counts characters from 1; JavaScript counts UTF-16 units from 0. */
export function offsetOf(doc, [line, column]) {
  if (line > doc.lines) return doc.length;
  const { from, text } = doc.line(line);
  return from + [...text].slice(0, column - 1).join("").length;
}
