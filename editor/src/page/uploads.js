// The server reads uploads, so that a file is decoded alike with the editor and without it.
import { byId, hiddenInput } from "./dom.js";

const MAX_BYTES = 16 * 2 ** 20;
const MAX_FILES = 100;

export class Uploads {
  #queue = Promise.resolve();
  #last = []; // kept, to be read again in another encoding

  constructor(form, editor) {
    Object.assign(this, { form, editor });
    for (const input of form.element.querySelectorAll("input[type=file]")) {
      input.addEventListener("change", () => {
        this.take(input.name, [...input.files]);
        input.value = ""; // so that the same file can be chosen again
      });
    }
    byId("refusals").addEventListener("change", ({ target }) =>
      this.#enqueue("take", [...this.#last, ["encoding", target.value]]),
    );
  }

  take(name, files) {
    const isTooMuch = files.length > MAX_FILES || sum(files.map(({ size }) => size)) > MAX_BYTES;
    byId("too-much").hidden = !isTooMuch;
    if (isTooMuch) return;
    this.#last = files.map((file) => [name, file]);
    this.#enqueue("take", this.#last);
  }

  /** Takes in the changes of the newer version. */
  merge() {
    this.#enqueue("merge", []);
  }

  remove(item) {
    item.remove();
    this.form.element.elements.files.focus();
    this.form.changed();
  }

  /** `kept` are the hidden fields of a saved draft. */
  restore(kept) {
    byId("files").replaceChildren(...kept.map((value) => hiddenInput("kept", value)));
    if (kept.length) this.take("files", []);
  }

  /** One after another, since each answer lists all the files. */
  #enqueue(action, fields) {
    this.#queue = this.#queue.then(() => this.#send(action, fields));
  }

  async #send(action, fields) {
    const revision = this.form.revision;
    const before = new Map(this.form.entries());
    const countBefore = byId("files").querySelectorAll("li").length;
    const answer = await this.form.post(action, fields);
    if (!answer) return;
    // The answer holds the whole draft, so taking it would undo what was typed meanwhile.
    if (revision !== this.form.revision) return this.#send(action, fields);
    byId("refusals").innerHTML = answer.refusals;
    byId("files").innerHTML = answer.files;
    const hasNewValues = answer.varFile !== (before.get("var_file") ?? "");
    if (hasNewValues) this.form.set("var_file", answer.varFile);
    if (hasNewValues || byId("files").children.length > countBefore) byId("companions").open = true;
    this.form.setVariables(answer.values);
    if (action === "merge") {
      this.form.set("seen", answer.seen);
      this.editor.replace(answer.text, { reveal: true });
    } else if (answer.text !== before.get("text")) {
      this.editor.open(answer.text);
    }
    this.form.changed();
  }
}

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
