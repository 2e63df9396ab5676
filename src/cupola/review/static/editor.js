// One open photograph's edits: dragging, drawing, verdicts and undo. Every finished edit is saved at once.

import { call } from "./api.js";
import { $, ownReading, say } from "./dom.js";

const FEWEST_POINTS = 3;

export class Editor {
  /** While an outline is being drawn: {boundary, correction}, not yet saved. */
  drawing = null;
  /** A note that is not saved yet. It goes with every save until one succeeds. */
  typed = null;
  /** Why the last preview gave no outlines. */
  objection = null;
  /** Whether someone else has saved first. Nothing more is sent after that. */
  stale = false;
  /** The correction on screen, which may still be on its way to the server. */
  #shown;
  /** The revisions of the reviewer's reading before each of their saves. */
  #undo = [];
  #saving = Promise.resolve();
  #unsaved = 0;
  #wanted = null;
  #previewing = false;
  #turn = 0;

  /** `show(result, pins)` draws an unsaved state, `saved()` follows each save, and `conflict(message)` a lost race. */
  constructor(photo, { show, saved, conflict }) {
    Object.assign(this, { photo, show, saved, conflict });
    this.#shown = photo.correction;
  }

  get canUndo() {
    return this.drawing !== null || this.#undo.length > 0;
  }

  get busy() {
    return this.#unsaved > 0;
  }

  get #correction() {
    return this.drawing?.correction ?? this.#shown ?? { drawn: null, pins: [] };
  }

  /** The reviewer's own note, as it is saved. */
  get note() {
    return ownReading(this.photo)?.note ?? "";
  }

  /** Save a change to the reviewer's own reading, after the edits before it. Resolves to whether it was saved. */
  save(change) {
    const undoing = "restore" in change;
    const said = this.typed === null || undoing ? change : { note: this.typed, ...change };
    this.#forgetPreviews();
    this.#unsaved++;
    return (this.#saving = this.#saving.then(async () => {
      const { id, tag } = this.photo;
      const body = { ...said, tag, reviewer: $("reviewer").value.trim() };
      const before = ownReading(this.photo)?.revision ?? 0;
      try {
        if (this.stale) return false;
        if (!body.reviewer) throw new Error("enter the reviewer's name at the top of the page.");
        this.photo = await call("PUT", `photographs/${id}/review`, body);
        if (said.note === this.typed) this.typed = null;
        if (!undoing) this.#undo.push(before);
        return true;
      } catch (error) {
        this.stale = error.status === 409;
        if (this.stale) this.conflict(error.message);
        else say(`Not saved: ${error.message}`, { error: true });
        return false;
      } finally {
        if (--this.#unsaved === 0) this.#shown = this.photo.correction;
        if (!this.busy && !this.stale) this.saved();
      }
    }));
  }

  /** The server withdraws a verdict that was on the old outlines. */
  correct(correction) {
    this.#shown = correction?.drawn || correction?.pins.length ? correction : null;
    return this.save({ correction: this.#shown });
  }

  async undo() {
    if (this.drawing) {
      const last = this.#correction.pins.findLastIndex(({ boundary }) => boundary === this.drawing.boundary);
      return last < 0 ? this.stopDrawing() : this.remove(last);
    }
    await this.#saving;
    if (this.#undo.length) this.save({ restore: this.#undo.pop() });
  }

  startDrawing(boundary) {
    const { drawn, pins } = this.#correction;
    const disc = pins.filter((pin) => pin.boundary === "disc");
    const correction = boundary === "disc" ? { drawn: "both", pins: [] } : { drawn: drawn ?? "cup", pins: disc };
    this.drawing = { boundary, correction };
    this.#preview(correction);
  }

  /** From the disc go on to the cup; after the cup, save. A cup with no points is a cup of zero. */
  finishDrawing() {
    const { boundary, correction } = this.drawing;
    const count = correction.pins.filter((pin) => pin.boundary === boundary).length;
    if (count < FEWEST_POINTS && (count > 0 || boundary === "disc")) {
      return say(`Click at least ${FEWEST_POINTS} points on the ${boundary}'s edge.`, { error: true });
    }
    if (this.objection) return say(this.objection, { error: true });
    if (boundary === "disc") return this.startDrawing("cup");
    this.drawing = null;
    this.correct(correction);
  }

  stopDrawing() {
    this.drawing = null;
    this.#forgetPreviews();
    this.saved();
  }

  seeds() {
    return !this.drawing && !this.#correction.drawn;
  }

  click([x, y]) {
    if (this.drawing) this.#settle([...this.#correction.pins, { boundary: this.drawing.boundary, x, y }]);
  }

  remove(index) {
    this.#settle(this.#correction.pins.toSpliced(index, 1));
  }

  grab({ boundary, index, side }) {
    const { drawn, pins } = this.#correction;
    let moved = pins;
    return {
      move: ([x, y]) => {
        moved = pins.toSpliced(index ?? pins.length, 1, { boundary, x, y, side_degrees: side });
        this.#preview({ drawn, pins: moved });
      },
      drop: () => this.#settle(moved),
      cancel: () => this.#preview({ drawn, pins }),
    };
  }

  #settle(pins) {
    const correction = { ...this.#correction, pins };
    if (!this.drawing) return this.correct(correction);
    this.drawing.correction = correction;
    this.#preview(correction);
  }

  #forgetPreviews() {
    this.#wanted = null;
    this.#turn++;
  }

  /** Ask for these outlines. While one answer is awaited, only the newest wish is kept. */
  async #preview(correction) {
    this.#wanted = correction;
    if (this.#previewing) return;
    this.#previewing = true;
    while (this.#wanted) {
      const [{ drawn, pins }, turn] = [this.#wanted, this.#turn];
      this.#wanted = null;
      const enough = (part) => pins.filter(({ boundary }) => boundary === part).length >= FEWEST_POINTS;
      const usable = pins.filter(({ boundary }) => enough(boundary) || (drawn !== "both" && drawn !== boundary));
      let result = null;
      this.objection = null;
      if (drawn !== "both" || enough("disc")) {
        result = await call("POST", `photographs/${this.photo.id}/preview`, { drawn, pins: usable })
          .catch((error) => void (this.objection = error.message));
      }
      if (turn === this.#turn) this.show(result, pins);
    }
    this.#previewing = false;
  }
}
