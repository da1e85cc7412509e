// HCL or JSON, whichever the text is. The colours are in static/editor/editor.css.
import { json } from "@codemirror/lang-json";
import { syntaxHighlighting } from "@codemirror/language";
import { Compartment, EditorState } from "@codemirror/state";
import { tagHighlighter, tags } from "@lezer/highlight";
import { hcl } from "codemirror-lang-hcl";

const [HCL, JSON_JOB] = [hcl(), json()];
const current = new Compartment();

const classes = tagHighlighter([
  { tag: [tags.typeName, tags.keyword, tags.special(tags.brace)], class: "syntax-keyword" },
  { tag: tags.labelName, class: "syntax-label" },
  { tag: tags.string, class: "syntax-string" },
  { tag: [tags.number, tags.bool, tags.null], class: "syntax-constant" },
  { tag: [tags.variableName, tags.propertyName], class: "syntax-reference" },
  { tag: tags.definition(tags.propertyName), class: "syntax-name" },
  { tag: tags.comment, class: "syntax-comment" },
]);

export const isJson = (text) => /^\s*\{(?![{%#])/.test(text);

const languageOf = (text) => (isJson(text) ? JSON_JOB : HCL);

const followText = EditorState.transactionExtender.of(({ docChanged, newDoc, startState }) => {
  const wanted = docChanged && languageOf(newDoc.sliceString(0, 200));
  if (!wanted || wanted === current.get(startState)) return null;
  return { effects: current.reconfigure(wanted) };
});

export const jobLanguage = (text) => [
  current.of(languageOf(text)),
  followText,
  syntaxHighlighting(classes),
];
