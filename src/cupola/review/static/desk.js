// Which photograph is before the grader, and whether it may take a verdict. Nothing else changes the photograph.
//
// - It never changes under the grader's hands: not while they write a note, draw, drag or answer a dialog.
// - From when they ask for another one until they have had time to see it, no verdict is taken.
// - After a verdict it stays a moment, so that an afterthought is about the same photograph.

import { call } from "./api.js";
import { $, say } from "./dom.js";

/** Nobody sees a new picture, judges it and presses a key in less. */
const GLANCE_MS = 300;

export class Desk {
  /** The Editor of the photograph on screen. */
  open = null;
  /** Why there is none, if one was asked for. */
  problem = null;
  /** The grader has asked for another photograph, which is not on screen yet. */
  moving = true;
  #turn = 0;
  #seenAt = 0;
  #glance = null;
  /** During the glance that follows a verdict: the Editor of the photograph that was judged. */
  #judged = null;
  /** By id, what a save has answered while that photograph was being fetched. */
  #fresher = new Map();

  /** `prepare(photo)` resolves to its Editor with the picture loaded, and `changed()` redraws the page. */
  constructor({ prepare, changed }) {
    Object.assign(this, { prepare, changed });
  }

  /** Whether the photograph on screen is the one that a key pressed at `time` was meant for. */
  ready(time = Infinity) {
    return Boolean(this.open) && !this.moving && !this.#glance && !this.open.stale && time >= this.#seenAt;
  }

  get engaged() {
    const { drawing, dragging } = this.open ?? {};
    return Boolean(drawing || dragging || document.activeElement === $("note") || document.querySelector("dialog[open]"));
  }

  /** Open the photograph whose id `find()` resolves to: null clears the desk, and undefined leaves it as it is. */
  async go(find) {
    if (this.open?.drawing) say("Finish the drawing with Enter, or give it up with Esc.", { error: true });
    if (this.engaged) return this.changed();
    this.moving = true;
    await this.#move(find, (error) => this.#show(null, { problem: error.message }));
  }

  /** The same after a verdict, except that the photograph that was judged takes keys until the next one is there. */
  async advance(find) {
    const [judged, pause] = [this.open, new Promise((resolve) => setTimeout(resolve, GLANCE_MS))];
    const failed = ({ message }) => say(`The next photograph could not be opened: ${message}.`, { error: true });
    await this.#move(find, failed, { pause, judged });
  }

  /** The grader has turned to the photograph on screen, so any move away from it is off. */
  stay() {
    this.#turn++;
    this.moving = false;
    this.changed();
  }

  /** The same, but a photograph that came too lately to have been seen gives way to the one that was just judged. */
  stayWithJudged() {
    if (this.#judged) this.#show(this.#judged);
    this.stay();
  }

  /** Take the server's answer to the grader's own change. */
  update(photo) {
    if (this.#fresher.has(photo.id)) this.#fresher.set(photo.id, photo);
    for (const editor of [this.open, this.#judged]) if (editor?.photo.id === photo.id) editor.photo = photo;
    this.changed();
  }

  async #move(find, failed, { pause, judged } = {}) {
    const turn = ++this.#turn;
    const current = () => turn === this.#turn && !this.engaged;
    try {
      const found = find();
      this.changed();
      const id = await found;
      if (id === undefined || !current() || (id === this.open?.photo.id && !this.open.stale)) return;
      this.#fresher.clear();
      const next = id === null ? null : await this.#fetch(id);
      await pause;
      if (next) next.photo = this.#fresher.get(id) ?? next.photo;
      if (current()) this.#show(next, { judged });
    } catch (error) {
      if (current()) failed(error);
    } finally {
      if (turn === this.#turn) this.stay();
    }
  }

  async #fetch(id) {
    this.#fresher.set(id, null);
    return this.prepare(await call("GET", `photographs/${id}`));
  }

  #show(editor, { problem = null, judged = null } = {}) {
    [this.open, this.problem, this.#judged] = [editor, problem, judged];
    clearTimeout(this.#glance);
    this.#glance = setTimeout(() => {
      [this.#glance, this.#judged, this.#seenAt] = [null, null, performance.now()];
      this.changed();
    }, GLANCE_MS);
  }
}
