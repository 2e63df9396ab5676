// The questions that the page asks. Each names its photograph, which stays on screen until it is answered.

import { call } from "./api.js";
import { $, called, sentence } from "./dom.js";
import { digitOf } from "./keys.js";
import { notice } from "./notices.js";
import { reviewer } from "./reviewer.js";

function open(dialog, photo) {
  const form = dialog.querySelector("form");
  form.reset();
  dialog.querySelector(".whose").textContent = called(photo);
  dialog.showModal();
  return form;
}

/** `chosen(cause)` is called unless the grader cancels. */
export function askCause(verdict, photo, chosen) {
  const dialog = $(verdict);
  const form = open(dialog, photo);
  const { cause: typed, other } = form.elements;
  form.onsubmit = (event) => {
    const cause = event.submitter === other ? typed.value.trim() : event.submitter.value;
    if (!cause && event.submitter === other) return event.preventDefault();
    dialog.close();
    if (cause) chosen(cause);
  };
  // No cause has the focus, so that a space or Enter chooses none. Writing goes into the field.
  form.focus();
  dialog.onkeydown = (event) => {
    if (/^\p{L}$/u.test(event.key) && !digitOf(event)) return typed.focus();
    const choice = event.target === typed ? event.key === "Enter" && !event.isComposing && other : form.querySelector(`[data-digit="${digitOf(event)}"]`);
    if (!choice) return;
    event.preventDefault();
    event.stopPropagation();
    choice.click();
  };
}

/** The dialog stays, with what was typed, until the server has it. `saved(photo)` is called then. */
export function askDetails(editor, saved) {
  const dialog = $("details");
  const form = open(dialog, editor.photo);
  const { id, stated } = editor.photo;
  const fields = ["patient", "date", "eye"].map((name) => form.elements[name]);
  for (const field of fields) field.value = stated[field.name] ?? "";
  $("details-problem").textContent = "";
  form.onsubmit = async (event) => {
    if (event.submitter.value !== "save") return;
    event.preventDefault();
    const changed = fields.filter(({ name, value }) => value !== (stated[name] ?? ""));
    const said = Object.fromEntries(changed.map(({ name, value }) => [name, value || null]));
    $("details-problem").textContent = "Saving…";
    try {
      const photo = await call("PUT", `photographs/${id}/details`, { ...said, tag: editor.photo.tag, reviewer });
      if (dialog.open) dialog.close();
      saved(photo);
    } catch (error) {
      editor.stale ||= error.status === 409;
      $("details-problem").textContent = `Not saved. ${sentence(error.message)}.`;
      const text = `Not saved: the details of ${called(editor.photo)}. ${sentence(error.message)}.`;
      if (!dialog.open) notice("details", text, { actions: { Close: () => notice("details") } });
    }
  };
}
