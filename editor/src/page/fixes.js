// Fixes take many plans to find, so they are asked for after the plan, and one search at a time.
import { byId, fill, onNumberedClick } from "./dom.js";

const PAUSE_MS = 400;

export class Fixes {
  #timer;
  #edits = [];
  #isSearching = false;
  #isWanted = false;

  constructor(form, editor) {
    Object.assign(this, { form, editor });
    onNumberedClick(byId("plan"), "fix", (number) => this.#apply(this.#edits[number]));
    form.onChange(() => this.#withdraw());
  }

  seek() {
    clearTimeout(this.#timer);
    this.#isWanted = byId("fixes") !== null && !byId("plan").inert;
    if (this.#isWanted) this.#timer = setTimeout(() => this.#search(), PAUSE_MS);
  }

  /** A fix holds the whole text, so applying an old one would undo what was typed since. */
  #withdraw() {
    clearTimeout(this.#timer);
    this.#isWanted = false;
    this.#enable(false);
  }

  async #search() {
    if (this.#isSearching) return;
    [this.#isSearching, this.#isWanted] = [true, false];
    const revision = this.form.revision;
    const answer = await this.form.post("fixes");
    this.#isSearching = false;
    if (revision === this.form.revision && byId("fixes")) {
      this.#edits = answer?.edits ?? [];
      fill(byId("fixes"), answer?.fixes ?? "");
      this.#enable(true);
    }
    if (this.#isWanted) this.seek();
  }

  #enable(isEnabled) {
    for (const button of byId("plan").querySelectorAll("[data-fix]")) button.disabled = !isEnabled;
  }

  #apply({ text, values }) {
    for (const [name, value] of Object.entries(values)) this.form.setVariable(name, value);
    if (text !== null) this.editor.replace(text, { reveal: true });
    this.form.changed();
  }
}
