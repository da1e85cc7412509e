// Chooses what to offer at the cursor.
import { snippet } from "@codemirror/autocomplete";

import { isJson } from "../text/language.js";
import { counted, Vocabulary } from "./cluster.js";
import { contextAt } from "./context.js";
import { outlineAt, statements } from "./schema.js";

const NAME = /^[\w.-]*$/;
const WORDS = {
  bool: ["true", "false"],
  type: ["string", "number", "bool", "list(string)", "map(string)"],
};

const plain = (labels, detail) => labels.map((label) => ({ label, detail }));

export function clusterCompletions(urls) {
  const vocabulary = new Vocabulary(urls);

  return async ({ state, pos, explicit }) => {
    const text = state.doc.toString();
    const context = isJson(text) ? null : contextAt(text, pos);
    if (!context || !(explicit || context.typed || context.inString)) return null;
    const names = await vocabulary.names();
    if (!names) return null;
    const outline = outlineAt(names.schema, context.block.path);
    const offer = (options, validFor = NAME) => ({
      from: pos - context.typed.length,
      options,
      validFor,
    });

    if (context.inString) {
      const open = context.typed.match(/\$\{([\w.-]*)$/);
      if (open) return inInterpolation(context, names, text, pos - open[1].length, pos);
      const choices = outline?.attributes?.[context.attribute]?.values ?? [];
      if (choices.length) return offer(plain(choices));
      const found = await vocabulary.forString(context);
      return found && offer(found.options, found.complete ? NAME : null);
    }
    if (context.attribute !== null) {
      if (/^[-\d]/.test(context.typed)) return null;
      return offer(expressions(context, names, outline?.attributes?.[context.attribute]?.type));
    }
    return outline?.blocks && !context.head.length
      ? offer(statements(outline, context.block))
      : null;
  };
}

/** After `${` in a string. The name's closing brace is added if it is not there. */
function inInterpolation({ declared }, { cluster }, text, from, pos) {
  const [rest, brace] = text
    .slice(pos)
    .match(/^([\w.-]*)(\}?)/)
    .slice(1);
  const apply = (view, { label }, start, end) => {
    const changes = { from: start, to: end + rest.length + brace.length, insert: `${label}}` };
    const selection = { anchor: start + changes.insert.length };
    view.dispatch({ changes, selection, userEvent: "input.complete" });
  };
  const options = [...counted(cluster.targets), ...plain(declared)];
  return { from, options: options.map((option) => ({ ...option, apply })), validFor: NAME };
}

function expressions({ declared }, { functions }, type) {
  const call = (name) => ({ label: name, detail: "function", apply: snippet(`${name}(\${})`) });
  const words = plain(WORDS[type] ?? []).map((option) => ({ ...option, boost: 2 }));
  if (type === "type") return words;
  const references = plain(declared).map((option) => ({ ...option, boost: 1 }));
  return [...words, ...(type ? [] : plain(WORDS.bool)), ...references, ...functions.map(call)];
}
