// Who is grading. A tab keeps its own name, and a new tab starts with the last one that was typed in this browser.

import { $ } from "./dom.js";

const field = $("reviewer");
const given = field.defaultValue;
/** A name typed over one `--reviewer` says nothing of who has started the server under another. */
const KEY = `reviewer, when given “${given}”`;

const plain = (name) => name.normalize().trim().toLowerCase().replace(/\s+/g, " ");

export const samePerson = (one, other) => plain(one) === plain(other);
export let reviewer = field.readOnly ? given : (sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY) ?? given);
field.value = reviewer;
if (reviewer) sessionStorage.setItem(KEY, reviewer);

export const ownReading = ({ readings }, name = reviewer) => readings.find((one) => samePerson(one.reviewer, name));

export function onRenamed(renamed) {
  field.addEventListener("change", () => {
    reviewer = field.value.trim();
    for (const storage of [sessionStorage, localStorage]) storage.setItem(KEY, reviewer);
    renamed();
  });
}
