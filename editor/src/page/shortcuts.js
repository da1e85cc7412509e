// The shortcuts that work anywhere on the page. Those for editing are in text/setup.js.

const isApple = /Mac|iPhone|iPad/.test(navigator.platform);

export function watchShortcuts({ plan, run, open, download }) {
  const actions = { enter: plan, "shift enter": run, o: open, s: download };
  document.addEventListener(
    "keydown",
    (event) => {
      if (!(isApple ? event.metaKey : event.ctrlKey) || event.altKey) return;
      const action = actions[`${event.shiftKey ? "shift " : ""}${event.key.toLowerCase()}`];
      if (!action) return;
      event.preventDefault();
      event.stopPropagation();
      if (!event.repeat) action();
    },
    { capture: true },
  );
  if (isApple) for (const key of document.querySelectorAll("[data-mod]")) key.textContent = "⌘";
}
