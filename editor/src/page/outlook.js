// Puts the server's review on the page, and ties what it says to the lines that it is about.
import { byId, fill, onNumberedClick } from "./dom.js";

export class Outlook {
  jobId = null;

  constructor(form, editor) {
    Object.assign(this, { form, editor });
    const [findings, plan] = [byId("findings"), byId("plan")];
    onNumberedClick(findings, "problem", (number) => editor.select(`problem ${number}`));
    onNumberedClick(findings, "correct", (number) => editor.correct(`problem ${number}`));
    onNumberedClick(findings, "count-edit", (number) => editor.correct(`count ${number}`));

    const lineOf = (event) => Number(event.target.closest("[data-line]")?.dataset.line ?? 0);
    for (const name of ["pointerover", "focusin"]) {
      plan.addEventListener(name, (event) => editor.spotlight(lineOf(event)));
    }
    for (const name of ["pointerleave", "focusout"]) {
      plan.addEventListener(name, () => editor.spotlight(0));
    }
    plan.addEventListener("click", (event) => {
      if (event.target.closest(".funnel [data-line]")) editor.goToLine(lineOf(event));
    });
    plan.addEventListener("keydown", (event) => {
      if (!["Enter", " "].includes(event.key) || !event.target.matches(".funnel div")) return;
      event.preventDefault();
      event.target.click();
    });
  }

  show(answer) {
    fill(byId("status"), answer.status);
    fill(byId("findings"), answer.findings);
    for (const name of ["seen", "shown"]) this.form.set(name, answer[name]);
    if (answer.variables !== undefined) this.form.showVariables(answer.variables);
    this.#showPlan(answer.plan);
    this.draw(answer);
  }

  /** The part of showing that a page which comes from the server still lacks. */
  draw(answer) {
    this.jobId = answer.jobId ?? this.jobId;
    this.editor.mark(answer);
    for (const step of byId("plan").querySelectorAll(".funnel [data-line] > div")) {
      Object.assign(step, { tabIndex: 0, role: "button" });
    }
  }

  /** Brings into view why the job was not run. */
  reveal() {
    if (byId("findings").querySelector("[role=alert]")) byId("findings").focus();
  }

  #showPlan(html) {
    const plan = byId("plan");
    const groups = () => [...plan.querySelectorAll("[data-group]")];
    const wasOpen = new Map(groups().map(({ dataset, open }) => [dataset.group, open]));
    if (html !== undefined) fill(plan, html);
    else if (plan.querySelector("[data-welcome]")) fill(plan, "");
    for (const group of groups()) group.open = wasOpen.get(group.dataset.group) ?? group.open;
    plan.inert = html === undefined;
    byId("outdated").hidden = !plan.inert || !plan.firstElementChild;
  }
}
