// The keyboard. A key is text while a field or a dialog has it, and the page never takes it from them unasked.

import { say } from "./dom.js";

const FIELDS = "input:not([type=checkbox]), textarea, select";
/** A letter that is no command means that someone is writing. Keys count again after a pause this long. */
const WRITING_MS = 1000;
/** Keys that follow each other as closely as this are letters of one word. */
const WORD_MS = 400;
const REPEATING = ["next", "previous", "zoomIn", "zoomOut"];

/** A layout without Latin letters has the commands where a US keyboard has them. */
function keyOf({ key, code }) {
  const foreign = /^[\p{L}\p{M}]+$/u.test(key) && !/\p{Script=Latin}/u.test(key);
  return ((foreign && /^Key(.)$/.exec(code)?.[1]) || key).toLowerCase();
}

export const digitOf = ({ key, code }) => (/^\d$/.test(key) ? key : /^Digit(\d)$/.exec(code)?.[1]);

export const leaveField = () => document.activeElement?.blur();

/**
 * `commands` maps keys to names. `run(name, time)` says whether it ran, and `leave(field, key)` precedes Enter or Esc.
 * `mistaken(time)` follows when the keys since that time turn out to have been the start of a word.
 */
export function listen(commands, { run, leave, mistaken }) {
  let word = { start: 0, end: -Infinity };
  let writingUntil = 0;
  let pointedAt = null;

  addEventListener("keydown", (event) => {
    const [key, { timeStamp }] = [keyOf(event), event];
    // A dialog that has just closed can still have the focus.
    const target = event.target.closest("dialog") ? document.body : event.target;
    pointedAt = null;
    if (event.isComposing || document.querySelector("dialog[open]")) return;
    if (target.matches(FIELDS)) {
      if (key !== "escape" && (key !== "enter" || event.shiftKey)) return;
      event.preventDefault();
      leave(target, key);
      return target.blur();
    }
    if (event.altKey || ((event.ctrlKey || event.metaKey) && (key !== "z" || event.shiftKey))) return;
    if (key === "enter" && target.matches("button, a")) return;
    const name = commands[key];
    const letter = /^\p{L}$/u.test(key);
    const inWord = timeStamp - word.end < WORD_MS;
    if (key.length === 1 && (timeStamp < writingUntil || (letter && !name) || (key === " " && inWord))) {
      writingUntil = timeStamp + WRITING_MS;
      event.preventDefault();
      if (inWord) mistaken(word.start);
      word.end = -Infinity;
      return say("That looks like writing, so keys are ignored until you pause. Press N to write a note.", { error: true });
    }
    if (!name) return;
    event.preventDefault();
    // A key held down must not sign off one photograph after another.
    if (event.repeat && !REPEATING.includes(name)) return;
    if (letter) word = { start: inWord ? word.start : Date.now(), end: timeStamp };
    if (!run(name, timeStamp) && name === "note") writingUntil = timeStamp + WRITING_MS;
  });

  // A choice made with the pointer is finished, and gives the keys back. One that is typed may have more letters to come.
  addEventListener("pointerdown", ({ target }) => (pointedAt = target.closest("select")));
  addEventListener("change", ({ target }) => target === pointedAt && !target.closest("dialog") && target.blur());
}
