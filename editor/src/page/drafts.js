// Keeps what has been typed and not run, for each user and address.
import { byId } from "./dom.js";
import { Shelf } from "./shelf.js";

const PAUSE_MS = 150;

const content = (entries) => JSON.stringify(entries.filter(([name]) => name !== "seen").sort());

export class Drafts {
  #timer = null;
  #isEdited = false;

  /** `isUnsaved` says that the form opened with work that is stored nowhere else. */
  constructor(form, uploads, { isUnsaved }) {
    Object.assign(this, { form, uploads, isUnsaved });
    this.shelf = new Shelf(`${form.element.dataset.user} ${location.pathname}${location.search}`);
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
    if (!draft || content(draft.entries) === content(this.opened)) return;
    if (!this.isUnsaved) {
      this.shelf.write(draft.entries); // from now on it is this tab's
      this.#load(draft.entries);
    }
    const notice = byId(this.isUnsaved ? "restorable" : "restored");
    const style = { dateStyle: "medium", timeStyle: "short" };
    notice.querySelector("time").textContent = new Date(draft.at).toLocaleString("en", style);
    notice.querySelector("button").addEventListener("click", () => {
      notice.hidden = true;
      this.#load(this.isUnsaved ? draft.entries : this.opened);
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
    if (!this.isUnsaved && content(entries) === content(this.opened)) {
      this.shelf.clear();
      return "";
    }
    if (this.shelf.write(entries)) return "Draft saved";
    const lighter = entries.filter(([name]) => name !== "kept");
    return this.shelf.write(lighter) ? "Draft saved, without its files" : "Draft not saved";
  }
}
