// New photographs, dropped on the page or chosen from a dialog.

import { call } from "./api.js";
import { $, element, say } from "./dom.js";

/** `added` is called after each batch, with the id of its first photograph. */
export function acceptDrops(added) {
  async function upload(files) {
    const [ids, failures] = [[], []];
    for (const [index, file] of files.entries()) {
      say(`Analysing ${index + 1} of ${files.length}: ${file.name}`);
      const form = new FormData();
      form.append("file", file);
      try {
        if (file.size > Number($("files").dataset.limit)) throw new Error($("files").dataset.tooLarge);
        ids.push((await call("POST", "photographs", form)).id);
      } catch (error) {
        failures.push(element("li", "", `${file.name}: ${error.message}`));
      }
    }
    say(`Added ${ids.length} of ${files.length}`);
    if (ids.length) await added(ids[0]);
    $("refused-list").replaceChildren(...failures);
    if (failures.length) $("refused").showModal();
  }

  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    $("drop").hidden = false;
  });
  $("drop").addEventListener("dragleave", () => ($("drop").hidden = true));
  addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    $("drop").hidden = true;
    upload([...event.dataTransfer.files]);
  });
  $("files").addEventListener("change", ({ target }) => {
    upload([...target.files]);
    target.value = "";
  });
}
