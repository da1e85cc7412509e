// Files may be dropped anywhere on the page.

export function watchDrops(zone, onFiles) {
  const on = (name, handle) =>
    document.addEventListener(
      name,
      (event) => {
        if (!event.dataTransfer?.types.includes("Files")) return; // dragged text is CodeMirror's
        event.preventDefault();
        event.stopPropagation();
        handle(event);
      },
      { capture: true },
    );

  on("dragenter", () => (zone.hidden = false));
  on("dragover", () => (zone.hidden = false));
  on("dragleave", ({ target }) => (zone.hidden ||= target === zone));
  on("drop", ({ dataTransfer }) => {
    zone.hidden = true;
    const isFile = (item) => item.kind === "file" && !item.webkitGetAsEntry()?.isDirectory;
    onFiles([...dataTransfer.items].filter(isFile).map((item) => item.getAsFile()));
  });
}
