// Where the cursor is in a job file. Text that is being typed seldom parses, so this only scans.

const TOKEN = new RegExp(
  [
    /(?<comment>(?:#|\/\/).*|\/\*[^]*?(?:\*\/|$))/,
    /(?<heredoc><<-?(?<marker>[\w-]+)\n(?:[^]*?\n)??[ \t]*\k<marker>(?![\w-]))/,
    /(?<string>"(?:\\.|\$\{[^}\n]*\}|[^"\\\n])*(?<closed>")?)/,
    /(?<word>[\w.-]+)/,
    /[{}[\]()=\n]/,
  ]
    .map((part) => part.source)
    .join("|"),
  "g",
);

class Block {
  /** Each attribute that it sets, with its value if that is a string. */
  attributes = new Map();
  // The statement being read: its words before any "=", its attribute, and its open brackets.
  head = [];
  attribute = null;
  brackets = 0;

  constructor(parent = null, [type = "", label = ""] = []) {
    Object.assign(this, { parent, type, label });
  }

  /** The types from the top down. `dynamic "x" { content {` counts as `x {`. */
  get path() {
    if (!this.parent) return [];
    if (this.type !== "content" || this.parent.type !== "dynamic") {
      return [...this.parent.path, this.type];
    }
    return [...this.parent.parent.path, this.parent.label];
  }

  /** Returns the block that the next token is in. */
  read(token, { string, word }) {
    if (this.attribute !== null) return this.#readValue(token, string);
    if (string || word) this.head.push(unquoted(token));
    else if (token === "=") this.attributes.set((this.attribute = this.head[0] ?? ""), null);
    else if (token === "{") return new Block(this, this.head.splice(0));
    else if (token === "}") return this.parent ?? this;
    else this.head = [];
    return this;
  }

  #readValue(token, string) {
    if (string && !this.brackets) this.attributes.set(this.attribute, unquoted(token));
    else if (/^[{[(]$/.test(token)) this.brackets += 1;
    else if (/^[}\])]$/.test(token) && this.brackets) this.brackets -= 1;
    else if (token === "}") return this.parent ?? this;
    else if (token === "\n" && !this.brackets) [this.attribute, this.head] = [null, []];
    return this;
  }
}

const unquoted = (text) => text.replace(/^"|"$/g, "");

/**
 * Null in a comment or a heredoc. Otherwise:
 * - block: the one that the cursor is in, with all its attributes, even later ones
 * - attribute: the one whose value it is in, or null
 * - head: else the words before it, such as a block's type
 * - typed, inString: the part of the present word or string that is before it
 * - declared: `var.x` and `local.y` for all that the file declares
 */
export function contextAt(text, cursor) {
  let block = new Block();
  let context;
  const topLevel = new Set();
  const here = (typed = "", inString = false) => {
    return { block, attribute: block.attribute, head: [...block.head], typed, inString };
  };
  for (const { 0: token, index, groups } of text.matchAll(TOKEN)) {
    const end = index + token.length;
    if (context === undefined && cursor <= index) context = here();
    if (context === undefined && cursor <= end - (groups.closed ? 1 : 0)) {
      if (groups.comment || groups.heredoc) return null;
      if (groups.string) context = here(text.slice(index + 1, cursor), true);
      if (groups.word) context = here(text.slice(index, cursor));
    }
    if (!groups.comment && !groups.heredoc) block = block.read(token, groups);
    if (block.parent && !block.parent.parent) topLevel.add(block);
  }
  return { ...(context ?? here()), declared: [...topLevel].flatMap(declarations) };
}

function declarations({ type, label, attributes }) {
  if (type === "variable") return [`var.${label}`];
  const root = { variables: "var", locals: "local" }[type];
  return root ? [...attributes.keys()].map((name) => `${root}.${name}`) : [];
}
