// What the grader must not miss. A notice stays for as long as it is true, and never takes the keyboard.

import { $, button, element, sentence } from "./dom.js";

/** A save that takes longer than this is shown. */
export const SLOW_MS = 1000;

const standing = new Map();

/** Show a notice under a name, in place of the last one of that name. Without `text` it goes. `actions` are by label. */
export function notice(name, text, { kind = "error", actions = {} } = {}) {
  const content = JSON.stringify([text, kind, Object.keys(actions)]);
  const old = standing.get(name);
  if (old?.content === content) return;
  standing.delete(name);
  if (!text) return old?.item.remove();
  const buttons = Object.entries(actions).map(([label, action]) => button(label, action));
  const item = element("li", kind, element("span", "", sentence(text)), ...buttons);
  standing.set(name, { content, item });
  if (old) old.item.replaceWith(item);
  else $("notices").append(item);
}

let shown = [];

/** One notice for each change that is not saved. `openId` is the photograph on screen. */
export function showUnsaved(outbox, openId, { show, insist }) {
  const stuck = outbox.unsaved.find(({ state, problem }) => state === "waiting" && problem);
  const changes = outbox.unsaved.filter((one) => one.problem || stuck || shown.includes(one) || Date.now() - one.time >= SLOW_MS);
  for (const gone of shown.filter((change) => !changes.includes(change))) notice(gone.key);
  shown = changes;
  for (const change of changes) {
    const { key, id, what, label, state, problem, undoes } = change;
    if (state === "refused") {
      const next = id !== openId ? { Show: () => show(id) } : undoes ? {} : { "Save it now": () => insist(change) };
      notice(key, `Not saved: ${what}, for ${label}. ${sentence(problem)}.`, { actions: { ...next, Discard: () => outbox.discard(change) } });
    } else if (stuck) {
      notice(key, `Not saved: ${what}, for ${label}. It is kept in this tab and tried again. ${stuck.problem}.`, { actions: { "Try now": () => outbox.send() } });
    } else {
      notice(key, `Not saved yet: ${what}, for ${label}. Waiting for Cupola.`, { kind: "waiting" });
    }
  }
  document.title = document.title.replace(/^(Not saved · )?/, changes.length ? "Not saved · " : "");
}
