// Where a draft is kept: in the tab, so that two tabs never swap drafts, and in the browser.

const PREFIX = "schedweb-draft ";
const KEPT_MS = 7 * 24 * 3600 * 1000;
const STORES = ["sessionStorage", "localStorage"];

/** A browser may refuse its storage outright, or have no room left in it. */
function attempt(name, use) {
  try {
    return use(window[name]);
  } catch {
    return null;
  }
}

export class Shelf {
  constructor(name) {
    this.key = PREFIX + name;
    for (const store of STORES) attempt(store, dropExpired);
  }

  /** `{ at, entries }`, or undefined. */
  read() {
    return STORES.map((name) => attempt(name, (store) => JSON.parse(store[this.key]))).find(
      Boolean,
    );
  }

  /** Returns whether it could be kept. */
  write(entries) {
    const text = JSON.stringify({ at: Date.now(), entries });
    const put = (store) => {
      store.setItem(this.key, text);
      return true;
    };
    return STORES.map((name) => attempt(name, put)).every(Boolean);
  }

  /** The browser's copy is left alone if another tab has written it since. */
  clear() {
    const own = attempt("sessionStorage", (store) => store.getItem(this.key));
    for (const name of STORES) {
      attempt(name, (store) => store.getItem(this.key) === own && store.removeItem(this.key));
    }
  }
}

function dropExpired(store) {
  for (const key of Object.keys(store).filter((each) => each.startsWith(PREFIX))) {
    if (Date.now() - JSON.parse(store[key]).at > KEPT_MS) store.removeItem(key);
  }
}
