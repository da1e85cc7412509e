// When Chromium types over a selection, it copies the old text's colours into a style attribute,
// which the Content-Security-Policy refuses. So that edit is made here, before the browser can.
import { EditorView } from "@codemirror/view";

export const overtyping = EditorView.domEventHandlers({
  beforeinput({ inputType, data, cancelable }, view) {
    const { state } = view;
    const { from, to, empty } = state.selection.main;
    if (inputType !== "insertText" || !data || empty || !cancelable) return false;
    const insert = () =>
      state.update(state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
    const handlers = state.facet(EditorView.inputHandler); // such as the one that closes brackets
    if (!handlers.some((handle) => handle(view, from, to, data, insert))) view.dispatch(insert());
    return true;
  },
});
