// The form's fields: reading them, setting them, and posting them to the page's own address.
import { byId, hiddenInput, parsed } from "./dom.js";

const VALUE_PREFIX = "var.";
const NOT_GIVEN = ["csrfmiddlewaretoken", "encoding"];
const isText = (field) => field.name && field.type !== "file" && field.type !== "submit";

export class JobForm {
  /** Rises with every edit. An answer about an earlier revision is of no use. */
  revision = 0;
  /** How long the last post of each action took. */
  tookMs = {};
  #listeners = [];

  constructor(element, editor) {
    this.element = element;
    this.editor = editor;
    editor.onChange = () => this.changed();
    element.addEventListener("input", ({ target }) => {
      if (!isText(target) || target.closest("#editor")) return;
      target.removeAttribute("aria-invalid");
      this.changed();
    });
  }

  onChange(listener) {
    this.#listeners.push(listener);
  }

  changed() {
    this.revision += 1;
    for (const listener of this.#listeners) listener();
  }

  /** All that the author has given, as [name, value] pairs. */
  entries() {
    const fields = [...this.element.elements].filter(
      (field) => isText(field) && !NOT_GIVEN.includes(field.name) && !field.closest("#editor"),
    );
    const given = fields.filter((field) => field.value).map(({ name, value }) => [name, value]);
    return [["text", this.editor.text], ...given];
  }

  /** Whether the text comes with variables, a variable file or companion files. */
  get hasInputs() {
    const isInput = ([name]) =>
      ["kept", "var_file"].includes(name) || name.startsWith(VALUE_PREFIX);
    return this.entries().some(isInput);
  }

  /** The reverse of `entries`, but for companion files, which `Uploads` draws. */
  restore(entries) {
    const values = new Map(entries);
    for (const field of this.#variableFields()) field.value = "";
    for (const name of ["seen", "var_file"]) this.set(name, values.get(name) ?? "");
    for (const [name, value] of values) if (name.startsWith(VALUE_PREFIX)) this.set(name, value);
    this.editor.replace(values.get("text"));
    this.changed();
  }

  set(name, value) {
    const field =
      this.element.elements.namedItem(name) ??
      byId("variables").firstElementChild.appendChild(hiddenInput(name, ""));
    field.value = value;
  }

  setVariable(name, value) {
    this.set(VALUE_PREFIX + name, value);
  }

  /** Sets these, and empties the rest. */
  setVariables(values) {
    for (const field of this.#variableFields()) field.value = "";
    for (const [name, value] of Object.entries(values)) this.setVariable(name, value);
  }

  /** The fields are swapped only if the declarations differ, so typing in one is not cut short. */
  showVariables(html) {
    const [present, fresh] = [byId("variables").firstElementChild, parsed(html)];
    if (present.dataset.signature !== fresh.dataset.signature) return present.replaceWith(fresh);
    const lacking = new Set([...fresh.querySelectorAll("[aria-invalid]")].map(({ name }) => name));
    for (const field of this.#variableFields()) field.ariaInvalid = lacking.has(field.name) || null;
  }

  /** Resolves to the server's answer, or to null, in which case a notice says why there is none. */
  async post(action, extra = []) {
    const body = new FormData();
    for (const [name, value] of [["action", action], ...this.entries(), ...extra]) {
      body.append(name, value);
    }
    const headers = { Accept: "application/json", "X-CSRFToken": this.#csrfToken() };
    const started = performance.now();
    const response = await fetch(location.href, {
      method: "POST",
      body,
      headers,
      redirect: "manual",
    }).catch(() => null);
    this.tookMs[action] = performance.now() - started;
    const isSignedOut = response?.type === "opaqueredirect" || response?.status === 403;
    const answer = response?.ok ? await response.json().catch(() => null) : null;
    byId("signed-out").hidden = !isSignedOut;
    byId("unanswered").hidden = isSignedOut || answer !== null;
    return answer;
  }

  #variableFields() {
    return byId("variables").querySelectorAll("[name]");
  }

  /** Signing in again in another tab changes the cookie, but not this page's field. */
  #csrfToken() {
    const inCookie = document.cookie.match(/(?:^|; )csrftoken=(\w+)/)?.[1];
    return inCookie ?? this.element.elements.csrfmiddlewaretoken.value;
  }
}
