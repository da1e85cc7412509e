// Turns the upload form into the editor. The form stays the one place that holds the job.
import { clusterCompletions } from "./completion/source.js";
import { byId } from "./page/dom.js";
import { download } from "./page/download.js";
import { Drafts } from "./page/drafts.js";
import { watchDrops } from "./page/drops.js";
import { Fixes } from "./page/fixes.js";
import { Follower } from "./page/follower.js";
import { JobForm } from "./page/form.js";
import { Outlook } from "./page/outlook.js";
import { Planner } from "./page/planner.js";
import { watchShortcuts } from "./page/shortcuts.js";
import { Uploads } from "./page/uploads.js";
import { TextEditor } from "./text/editor.js";

const element = byId("draft");
const start = JSON.parse(byId("editor-start").textContent);
// On a slow line, the author may have pasted before this script came.
const isAhead = element.elements.text.value !== element.elements.text.defaultValue;

const editor = new TextEditor(element.elements.text, {
  nonce: byId("editor-script").nonce,
  completions: clusterCompletions(element.dataset),
  onCursor: (line, column) => (byId("cursor").textContent = `Line ${line}, column ${column}`),
});
const form = new JobForm(element, editor);
const outlook = new Outlook(form, editor);
const fixes = new Fixes(form, editor);
const uploads = new Uploads(form, editor);
const drafts = new Drafts(form, uploads, { isUnsaved: isAhead || "posted" in element.dataset });
const planner = new Planner(form, {
  onAnswer(answer) {
    follower.index = answer.index;
    outlook.show(answer);
    fixes.seek();
    drafts.refresh();
  },
  onRun: () => drafts.forget(),
});
const follower = new Follower(form, planner, start.answer.index);

const actions = {
  plan: () => planner.planNow(),
  run: () => byId("run")?.click(),
  open: () => element.elements.file.click(),
  download: () => download(editor.text, outlook.jobId),
};

element.addEventListener("submit", (event) => {
  event.preventDefault();
  const button = event.submitter;
  if (button.name === "remove") uploads.remove(button.closest("li"));
  else if (button.value === "merge") uploads.merge();
  else if (button.value.startsWith("run")) planner.run(button.value).then(() => outlook.reveal());
  else planner.planNow();
});
element.addEventListener("click", (event) => {
  const link = event.target.closest("[data-starter]");
  if (!link || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  event.stopPropagation(); // or the page's own script would keep the menu open
  link.closest("details")?.removeAttribute("open");
  uploads.take("file", [new File([start.starters[link.dataset.starter]], link.textContent)]);
});
// Pasting over the whole text may be opening another job, which must not get this one's files.
byId("editor").addEventListener(
  "paste",
  (event) => {
    const text = event.clipboardData.getData("text/plain");
    if (!text.trim() || !editor.isAllSelected || !form.hasInputs) return;
    event.preventDefault();
    event.stopPropagation();
    uploads.take("file", [new File([text], "What you pasted")]);
  },
  { capture: true },
);
byId("download").addEventListener("click", actions.download);
watchShortcuts(actions);
watchDrops(byId("drop-zone"), (files) => uploads.take("dropped", files));

element.classList.add("enhanced");
if (isAhead) {
  planner.planNow();
} else {
  outlook.draw(start.answer);
  fixes.seek();
}
drafts.offer();
