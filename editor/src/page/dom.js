export const byId = (id) => document.getElementById(id);

/** Calls `handle(number)` for a click on anything in `parent` that has `data-NAME="number"`. */
export function onNumberedClick(parent, name, handle) {
  parent.addEventListener("click", (event) => {
    const clicked = event.target.closest(`[data-${name}]`);
    if (clicked) handle(Number(clicked.getAttribute(`data-${name}`)));
  });
}

/** The server's HTML as an element that is not yet on the page. */
export function parsed(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content.firstElementChild;
}

const shown = new WeakMap();

/** HTML that is already there is left alone, and so keeps its focus and is not read out again. */
export function fill(element, html) {
  if (shown.get(element) !== html) element.innerHTML = html;
  shown.set(element, html);
}

export function hiddenInput(name, value) {
  return Object.assign(document.createElement("input"), { type: "hidden", name, value });
}
