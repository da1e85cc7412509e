// Where drafts are kept. A tab has its own in sessionStorage, so that two tabs never swap drafts.
// localStorage has a copy of each under a key of its own, which outlives the tab.

const PREFIX = "schedweb-draft ";
const SIGNED_OUT = "schedweb-signed-out "; // and a user's name; its value is the time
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

/** The drafts in a store, as `{ key, user, at, entries }`. `name` is a user, and perhaps more. */
function draftsIn(storeName, name = "") {
  const isWanted = (key) => `${key} `.startsWith(name ? `${PREFIX}${name} ` : PREFIX);
  const read = (store) =>
    Object.keys(store)
      .filter(isWanted)
      .map((key) => ({ ...JSON.parse(store[key]), key, user: key.split(" ")[1] }));
  return attempt(storeName, read) ?? [];
}

const remove = (storeName, key) => attempt(storeName, (store) => store.removeItem(key));
const signedOutAt = (user) => Number(attempt("localStorage", (store) => store[SIGNED_OUT + user]));

export const isSignOut = (key) => key?.startsWith(SIGNED_OUT);

export function countDrafts(user) {
  return new Set(STORES.flatMap((name) => draftsIn(name, user)).map(({ key }) => key)).size;
}

/** Other tabs drop their own copies when they see the time that this leaves. */
export function dropDrafts(user) {
  const leaveTime = () =>
    attempt("localStorage", (store) => (store[SIGNED_OUT + user] = Date.now()));
  leaveTime(); // first, or an open editor would put its draft back
  for (const name of STORES) for (const { key } of draftsIn(name, user)) remove(name, key);
  leaveTime(); // again, since a full store has room only now
}

/** Drops the drafts that are too old, or that were written before their user signed out. */
export function dropExpired() {
  for (const name of STORES) {
    for (const { key, user, at } of draftsIn(name)) {
      if (Date.now() - at > KEPT_MS || at <= signedOutAt(user)) remove(name, key);
    }
  }
}

export class Shelf {
  #held = null; // the key of the draft that this page last took over or wrote
  #openedAt = Date.now();

  constructor(user, address) {
    this.user = user;
    this.name = `${user} ${address}`;
    dropExpired();
    this.#putBack();
    addEventListener("storage", ({ key, newValue }) => {
      if (key?.startsWith(PREFIX) && newValue === null) this.#putBack();
    });
  }

  /** This tab's draft, or else the browser's newest for the address: `{ at, entries }`. */
  read() {
    const newestFirst = (name) => draftsIn(name, this.name).sort((a, b) => b.at - a.at);
    const [draft] = STORES.flatMap(newestFirst);
    return draft;
  }

  /** From now on, writing replaces that draft and clearing drops it. */
  takeOver({ key }) {
    this.#held = key;
  }

  /** Returns whether it could be kept. */
  write(entries) {
    if (this.#isSignedOut()) return false;
    this.clear();
    this.#held = `${PREFIX}${this.name} ${Math.random().toString(36).slice(2)}`;
    return STORES.map((name) => this.#put(name, this.#held, { at: Date.now(), entries })).every(
      Boolean,
    );
  }

  clear() {
    if (this.#held) for (const name of STORES) remove(name, this.#held);
    this.#held = null;
  }

  /** A tab that takes over or discards a draft cannot tell whether its first tab is still open. */
  #putBack() {
    if (this.#isSignedOut()) return;
    const kept = new Set(draftsIn("localStorage", this.name).map(({ key }) => key));
    for (const { key, at, entries } of draftsIn("sessionStorage", this.name)) {
      if (!kept.has(key)) this.#put("localStorage", key, { at, entries });
    }
  }

  #put(storeName, key, draft) {
    return attempt(storeName, (store) => {
      store.setItem(key, JSON.stringify(draft));
      return true;
    });
  }

  #isSignedOut() {
    return signedOutAt(this.user) >= this.#openedAt;
  }
}
