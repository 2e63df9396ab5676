// New photographs, dropped on the page or chosen from a dialog, each with whose it is.

import { call } from "./api.js";
import { $, sentence } from "./dom.js";
import { notice } from "./notices.js";

const dialog = $("upload");
const form = dialog.querySelector("form");
/** The files in the dialog, by their row. One leaves when the server has it. */
const files = new Map();
let sending = false;

function offer(chosen) {
  if (!files.size) $("upload-list").replaceChildren();
  for (const file of chosen) {
    const row = $("upload-row").content.firstElementChild.cloneNode(true);
    row.querySelector(".name").textContent = file.name;
    $("upload-list").append(row);
    files.set(row, file);
  }
  if (!dialog.open) dialog.showModal();
}

async function send(row, file) {
  const fields = [...row.querySelectorAll("[name]")];
  const report = (text) => (row.querySelector(".state").textContent = text);
  const body = new FormData();
  body.append("file", file);
  for (const { name, value } of fields) if (value) body.append(name, value);
  report("Analysing…");
  try {
    if (file.size > Number($("files").dataset.limit)) throw new Error($("files").dataset.tooLarge);
    const photo = await call("POST", "photographs", body);
    report(photo.added ? "Added" : "Already here");
    files.delete(row);
    for (const field of fields) field.disabled = true;
    return photo;
  } catch (error) {
    report(`Not added. ${sentence(error.message)}.`);
  }
}

/** `added()` follows each photograph. `show(id)` is called unasked only for a grader who has waited in the dialog. */
export function acceptUploads({ added, show }) {
  form.addEventListener("submit", async (event) => {
    if (event.submitter.value !== "add") return;
    event.preventDefault();
    if (sending) return;
    sending = true;
    const photos = [];
    for (const [row, file] of [...files]) {
      notice("upload", `Analysing ${file.name}…`, { kind: "news" });
      photos.push(await send(row, file));
      added();
    }
    sending = false;
    const count = (test, words) => photos.some(test) && `${photos.filter(test).length} ${words}`;
    const counts = [count((one) => one?.added, "added"), count((one) => one && !one.added, "already here"), count((one) => !one, "not added")];
    const [first, waited] = [photos.find(Boolean), dialog.open && !files.size];
    const closing = (action) => () => (notice("upload"), action?.());
    const actions = { ...(first && !waited && { Show: closing(() => show(first.id)) }), ...(files.size && { Why: closing(() => offer([])) }), Close: closing() };
    const plain = waited && photos.every((one) => one.added);
    notice("upload", !plain && `Photographs: ${counts.filter(Boolean).join(", ")}.`, { kind: files.size ? "error" : "news", actions });
    if (!waited) return;
    dialog.close();
    if (first) show(first.id);
  });
  dialog.addEventListener("close", () => {
    if (sending || dialog.open) return;
    if (files.size) notice("upload");
    files.clear();
  });

  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    $("drop").hidden = dialog.open;
  });
  $("drop").addEventListener("dragleave", () => ($("drop").hidden = true));
  addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    $("drop").hidden = true;
    offer(event.dataTransfer.files);
  });
  $("files").addEventListener("change", ({ target }) => {
    offer([...target.files]);
    target.value = "";
  });
}

export const uploading = () => sending;
