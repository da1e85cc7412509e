// Keeps what has been typed and not run, for each user and address.
import { byId } from "./dom.js";
import { Shelf } from "./shelf.js";

const PAUSE_MS = 150;

const isAuthored = ([name]) => name !== "seen" && name !== "shown";
const content = (entries) => JSON.stringify(entries.filter(isAuthored).sort());

export class Drafts {
  #timer = null;
  #isEdited = false;
  #restored = null; // the content of the saved draft, until the form differs from it

  /** `isUnsaved` says that the form opened with work that is stored nowhere else. */
  constructor(form, uploads, { isUnsaved }) {
    Object.assign(this, { form, uploads, isUnsaved });
    this.shelf = new Shelf(form.element.dataset.user, location.pathname + location.search);
    this.opened = form.entries();
    form.onChange(() => {
      this.#isEdited = true;
      byId("restorable").hidden = true;
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.#save(), PAUSE_MS);
    });
    addEventListener("pagehide", () => this.#timer !== null && this.#save());
  }

  /** Opens the saved draft; or, over unsaved work, only offers to. */
  offer() {
    const draft = this.shelf.read();
    if (!draft) return;
    if (content(draft.entries) === content(this.opened)) return this.shelf.takeOver(draft);
    if (!this.isUnsaved) this.#restore(draft);
    const notice = byId(this.isUnsaved ? "restorable" : "restored");
    const style = { dateStyle: "medium", timeStyle: "short" };
    notice.querySelector("time").textContent = new Date(draft.at).toLocaleString("en", style);
    notice.querySelector("button").addEventListener("click", () => {
      notice.hidden = true;
      if (this.isUnsaved) this.#restore(draft);
      else this.#load(this.opened);
    });
    notice.hidden = false;
  }

  /** An answer may add to the versions that the author has seen, which belong to the draft. */
  refresh() {
    if (this.#isEdited) this.#save();
  }

  forget() {
    this.#save();
    this.shelf.clear();
    this.#isEdited = false;
  }

  #restore(draft) {
    this.shelf.takeOver(draft);
    this.#restored = content(draft.entries);
    this.#load(draft.entries);
  }

  #load(entries) {
    this.form.restore(entries);
    this.uploads.restore(entries.filter(([name]) => name === "kept").map(([, value]) => value));
  }

  #save() {
    clearTimeout(this.#timer);
    this.#timer = null;
    byId("saved").textContent = this.#write(this.form.entries());
  }

  #write(entries) {
    // Merely opening another tab's draft makes no copy, which would outlive that tab's Run.
    if (content(entries) === this.#restored) return "Draft saved";
    this.#restored = null;
    if (!this.isUnsaved && content(entries) === content(this.opened)) {
      this.shelf.clear();
      return "";
    }
    if (this.shelf.write(entries)) return "Draft saved";
    const lighter = entries.filter(([name]) => name !== "kept");
    return this.shelf.write(lighter) ? "Draft saved, without its files" : "Draft not saved";
  }
}
