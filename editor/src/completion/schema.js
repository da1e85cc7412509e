// Blocks and attributes, from the server's outline of the job specification.
import { snippet, startCompletion } from "@codemirror/autocomplete";

const block = (hint, labels = [], attributes = {}, blocks = {}) => ({
  hint,
  labels,
  attributes,
  blocks,
});
const attribute = (type, hint) => ({ type, hint, values: [], default: null });

// The language's own blocks, which are no part of a job.
const DECLARATIONS = {
  variable: block(
    "A value that is given from outside.",
    ["name"],
    {
      type: attribute("type", "Such as string, number, bool or list(string)."),
      default: attribute("any", "Without one, a value must be given."),
      description: attribute("string", "Shown beside its field."),
    },
    {
      validation: block("A test that the value must pass.", [], {
        condition: attribute("bool", "True of a good value."),
        error_message: attribute("string", "A full sentence."),
      }),
    },
  ),
  variables: block("Variables with only a default each."),
  locals: block("Names for values that are worked out here."),
};
const DYNAMIC = block(
  "A block for each item of a collection.",
  ["block"],
  {
    for_each: attribute("any", "The collection."),
    iterator: attribute("any", "The item's name; the block's type if left out."),
    labels: attribute("list", "The labels of each block."),
  },
  { content: block("The body of each block.") },
);

const VALUE_SNIPPETS = {
  string: '"${}"',
  duration: '"${}"',
  "list(string)": '["${}"]',
  "list(number)": "[${}]",
  "map(string)": "{ ${} }",
};

/** The outline of the block at that path, or undefined if the schema does not know it. */
export function outlineAt(schema, path) {
  if (path.at(-1) === "dynamic") return DYNAMIC;
  const file = block("", [], {}, { ...schema, ...DECLARATIONS });
  return path.reduce((outer, type) => outer?.blocks?.[type], file);
}

/** What may start a statement in a block. An attribute that is set is not offered again. */
export function statements(outline, { attributes: alreadySet, path }) {
  const attributes = Object.entries(outline.attributes).filter(([name]) => !alreadySet.has(name));
  const mayRepeat = path[0] === "job" && outline !== DYNAMIC && Object.keys(outline.blocks).length;
  const blocks = Object.entries({ ...outline.blocks, ...(mayRepeat && { dynamic: DYNAMIC }) });
  return [...attributes.map(attributeOption), ...blocks.map(blockOption)];
}

function attributeOption([name, { type, hint, default: usual }]) {
  const insert = snippet(`${name} = ${VALUE_SNIPPETS[type] ?? "${}"}`);
  const hasDefault = usual !== null && usual !== "";
  return {
    label: name,
    detail: type,
    info: `${hint} ${hasDefault ? `Default: ${usual}.` : ""}`.trim() || undefined,
    boost: hint ? 1 : 0, // those with a hint are the ones that bear on placement
    apply(view, ...rest) {
      insert(view, ...rest);
      if (type !== "number") startCompletion(view);
    },
  };
}

function blockOption([name, { labels, hint }]) {
  const quoted = labels.map((label) => `"\${1:${label}}" `).join("");
  return {
    label: name,
    detail: "block",
    info: hint || undefined,
    boost: hint ? 1 : 0,
    apply: snippet(`${name} ${quoted}{\n\t\${2}\n}`),
  };
}
