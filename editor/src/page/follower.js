// Plans again when the cluster has changed.
import { byId } from "./dom.js";

const LEAST_PAUSE_MS = 2000;
// On a cluster that never rests, an open editor should take only a small share of the server.
const PAUSE_PER_WORK = 10;

export class Follower {
  /** `index` is the cluster's, as of the plan on the page. */
  constructor(form, planner, index) {
    Object.assign(this, { form, planner, index });
    // The sign-in too may have changed while the author was elsewhere.
    document.addEventListener("visibilitychange", () => document.hidden || planner.follow());
    this.#wait();
  }

  #wait() {
    const pause = Math.max(LEAST_PAUSE_MS, PAUSE_PER_WORK * this.#workMs());
    setTimeout(() => this.#look().finally(() => this.#wait()), pause);
  }

  /** What following last cost: a plan, and the search for fixes that comes after one. */
  #workMs() {
    const { follow = 0, fixes = 0 } = this.form.tookMs;
    return follow + (byId("fixes") ? fixes : 0);
  }

  async #look() {
    if (document.hidden) return;
    const options = { headers: { Accept: "application/json" }, redirect: "manual" };
    const answer = await fetch(location.href, { ...options, cache: "no-store" })
      .then((response) => response.json())
      .catch(() => null);
    if (answer && answer.index !== this.index) await this.planner.follow();
  }
}
