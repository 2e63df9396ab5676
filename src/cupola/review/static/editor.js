// The open photograph, and the dragging and drawing of its outlines. Every finished edit goes to the outbox at once.

import { call } from "./api.js";
import { say } from "./dom.js";

const FEWEST_POINTS = 3;

const countOf = (pins, part) => pins.filter(({ boundary }) => boundary === part).length;

export class Editor {
  /** While an outline is being drawn: {boundary, correction}, not yet saved. */
  drawing = null;
  dragging = false;
  /** Why the last preview gave no outlines. */
  objection = null;
  /** The server has a newer state of the photograph, which is to be shown when the grader's hands are free. */
  stale = false;
  /** {result, pins} of outlines that are not saved. */
  #preview = null;
  #wanted = null;
  #previewing = false;
  #turn = 0;

  /** `image` is null for a file that has no picture. `changed()` follows whatever alters what is to be shown. */
  constructor(photo, image, outbox, changed) {
    Object.assign(this, { photo, image, outbox, changed });
  }

  get waiting() {
    return this.outbox.waiting(this.photo.id);
  }

  /** Whether the result on screen may not be the one that a verdict would sign. */
  get unsettled() {
    return Boolean(this.drawing) || this.dragging || "correction" in this.waiting || "restore" in this.waiting;
  }

  /** The result to show, its pins, and whether it is only a preview. */
  get shown() {
    if (this.#preview && this.unsettled) return { ...this.#preview, unsaved: true };
    const { result, correction } = this.photo;
    return { result, pins: (result?.outlines && correction?.pins) || [], unsaved: false };
  }

  get #correction() {
    const { correction = this.photo.correction } = this.waiting;
    return this.drawing?.correction ?? correction ?? { drawn: null, pins: [] };
  }

  /** The server withdraws a sign-off that was on the old outlines. */
  correct(correction) {
    const kept = correction?.drawn || correction?.pins.length ? correction : null;
    if (!kept) this.#forgetPreviews();
    return this.outbox.add(this.photo, { correction: kept }, kept ? "Outlines" : "Reset of the outlines");
  }

  startDrawing(boundary) {
    const { drawn, pins } = this.#correction;
    const disc = pins.filter((pin) => pin.boundary === "disc");
    const correction = boundary === "disc" ? { drawn: "both", pins: [] } : { drawn: drawn ?? "cup", pins: disc };
    if (!this.drawing) this.#forgetPreviews();
    this.drawing = { boundary, correction };
    this.#try(correction);
  }

  /** From the disc go on to the cup; after the cup, save. */
  finishDrawing() {
    const { boundary, correction } = this.drawing;
    if (countOf(correction.pins, boundary) < FEWEST_POINTS) {
      const otherwise = boundary === "cup" ? ", or choose No cup" : "";
      return say(`Click at least ${FEWEST_POINTS} points on the ${boundary}'s edge${otherwise}.`, { error: true });
    }
    if (this.objection) return say(this.objection, { error: true });
    return boundary === "disc" ? this.startDrawing("cup") : this.#saveDrawing(correction);
  }

  finishWithoutCup() {
    const { drawn, pins } = this.drawing.correction;
    return this.#saveDrawing({ drawn, pins: pins.filter(({ boundary }) => boundary === "disc") });
  }

  /** Points that make no outline come back to be mended. */
  async #saveDrawing(correction) {
    const { drawing } = this;
    this.drawing = null;
    const { state, status, problem } = await this.correct(correction);
    if (state !== "refused" || status !== 422 || this.drawing) return;
    this.outbox.discard(...this.outbox.unsaved.filter(({ said }) => said.correction === correction));
    Object.assign(this, { drawing, objection: problem });
    this.changed();
  }

  undoPoint() {
    const { boundary, correction } = this.drawing;
    const last = correction.pins.findLastIndex((pin) => pin.boundary === boundary);
    if (last >= 0) return this.remove(last);
    if (boundary === "disc" || correction.drawn !== "both") return this.stopDrawing();
    this.drawing.boundary = "disc";
    this.changed();
  }

  stopDrawing() {
    this.drawing = null;
    this.#forgetPreviews();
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

  grab({ boundary, index, side, local }) {
    const { drawn, pins } = this.#correction;
    const kind = { boundary, side_degrees: side, local: local || Boolean(pins[index]?.local) };
    let moved = pins;
    if (!this.unsettled) this.#forgetPreviews();
    this.dragging = true;
    return {
      move: ([x, y]) => {
        moved = pins.toSpliced(index ?? pins.length, 1, { ...kind, x, y });
        this.#try({ drawn, pins: moved });
      },
      drop: () => {
        this.dragging = false;
        this.#settle(moved);
      },
      cancel: () => {
        this.dragging = false;
        if (this.unsettled) this.#try({ drawn, pins });
        else this.#forgetPreviews();
      },
    };
  }

  #settle(pins) {
    const correction = { ...this.#correction, pins };
    if (!this.drawing) return this.correct(correction);
    this.drawing.correction = correction;
    this.#try(correction);
  }

  #forgetPreviews() {
    [this.#wanted, this.#preview, this.objection] = [null, null, null];
    this.#turn++;
    this.changed();
  }

  /** The pins show at once, and their outlines follow. While one answer is awaited, only the newest wish is kept. */
  async #try(correction) {
    this.#wanted = correction;
    this.#preview = { result: this.shown.result, pins: correction.pins };
    this.objection = null;
    this.changed();
    if (this.#previewing) return;
    this.#previewing = true;
    while (this.#wanted) {
      const [wish, turn] = [this.#wanted, this.#turn];
      this.#wanted = null;
      const { result = null, error } = await this.#solve(wish).then((result) => ({ result }), (error) => ({ error }));
      if (turn !== this.#turn) continue;
      this.#preview.result = result;
      this.objection = error && !error.passing && !this.#wanted ? error.message : null;
      this.changed();
    }
    this.#previewing = false;
  }

  async #solve({ drawn, pins }) {
    const enough = (part) => countOf(pins, part) >= FEWEST_POINTS;
    if (drawn === "both" && !enough("disc")) return null;
    const usable = pins.filter(({ boundary }) => enough(boundary) || (drawn !== "both" && drawn !== boundary));
    const result = await call("POST", `photographs/${this.photo.id}/preview`, { drawn, pins: usable });
    // A cup that is not drawn yet is not a cup of zero, so it has no figures.
    return this.drawing && !enough("cup") ? { outlines: result.outlines } : result;
  }
}
