// Asks for a plan after each pause in typing, and runs the job.

const PAUSE_MS = 300;

export class Planner {
  #timer;
  #asked = 0;
  #isRunning = false;

  constructor(form, { onAnswer, onRun }) {
    Object.assign(this, { form, onAnswer, onRun });
    form.onChange(() => this.#planSoon());
  }

  async planNow() {
    if (!this.#isRunning) await this.#ask("plan");
  }

  /** Plans again unasked, unless a plan is on its way. */
  async follow() {
    const isBusy = this.#isRunning || this.form.element.classList.contains("planning");
    if (!isBusy) await this.#ask("follow");
  }

  async run(action) {
    if (this.#isRunning) return;
    this.#isRunning = true;
    const revision = this.form.revision;
    const answer = await this.#ask(action);
    if (answer?.next) {
      if (revision === this.form.revision) this.onRun(); // what was typed since is still a draft
      location.assign(answer.next);
      return;
    }
    this.#isRunning = false;
    if (revision !== this.form.revision) this.#planSoon();
  }

  #planSoon() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.planNow(), PAUSE_MS);
    this.form.element.classList.add("planning");
  }

  /** An answer is shown only if it is to the last question, and nothing has been edited since. */
  async #ask(action) {
    clearTimeout(this.#timer);
    if (action !== "follow") this.form.element.classList.add("planning");
    const [question, revision] = [++this.#asked, this.form.revision];
    const answer = await this.form.post(action);
    if (question === this.#asked && revision === this.form.revision && !answer?.next) {
      this.form.element.classList.remove("planning");
      if (answer) this.onAnswer(answer);
    }
    return answer;
  }
}
