// Every change that the grader makes, in order: those that are not saved yet, and the saved ones that Undo can take back.
// A change names its photograph, the state of it that was seen, and its author, so nothing that happens later redirects it.

import { ApiError, call } from "./api.js";
import { called } from "./dom.js";
import { ownReading, reviewer, samePerson } from "./reviewer.js";

const RETRY_MS = 3000;
const UNDO_STEPS = 100;
const KEY = `changes ${document.body.dataset.desk}`;

const revisionOf = (photo, name) => ownReading(photo, name)?.revision ?? 0;

export class Outbox {
  /** Each is `waiting`, `refused` or `saved`. They outlast a reload. */
  #changes = JSON.parse(sessionStorage.getItem(KEY) ?? "[]");
  #answers = new Map();
  #sending = false;
  #retry;

  /** `saved(photo, change)` and `refused(change)` follow the server's answers, and `changed()` anything at all. */
  constructor({ saved, refused, changed }) {
    Object.assign(this, { saved, refused, changed });
  }

  get unsaved() {
    return this.#changes.filter(({ state }) => state !== "saved");
  }

  /** What is on its way to a photograph, as one review. */
  waiting(id) {
    return Object.assign({}, ...this.#changes.filter((one) => one.id === id && one.state === "waiting").map(({ said }) => said));
  }

  /** The change that Undo would take back. */
  get last() {
    return this.#changes.findLast((one) => !one.undoes && samePerson(one.reviewer, reviewer));
  }

  /** `what` says it in words. Resolves to the change once it is saved or refused, or has failed for the first time. */
  add(photo, said, what) {
    return this.#queue({ id: photo.id, label: called(photo), what, said, tag: photo.tag, before: revisionOf(photo, reviewer) });
  }

  /** Returns the change that is taken back. While one Undo is unsaved, another only tries that one again. */
  undo() {
    const step = this.last;
    const unfinished = this.unsaved.find(({ undoes, state }) => undoes && state === "waiting");
    if (unfinished) this.send();
    else if (step.state === "refused" || step.final) this.discard(step);
    else this.#takeBack(step);
    return unfinished ?? step;
  }

  /** Take back all that was done to a photograph since a time. Returns whether there was anything. */
  undoSince(time, id) {
    const undone = this.#changes.map(({ undoes }) => undoes);
    const steps = this.#changes.filter((one) => one.id === id && one.time >= time && !one.undoes && !undone.includes(one.key));
    for (const step of steps.reverse()) this.#takeBack(step);
    return steps.length > 0;
  }

  #takeBack({ id, label, what, key }) {
    this.#queue({ id, label, what: `Undo of “${what}”`, said: { restore: null }, undoes: key });
  }

  /** Something was saved that Undo cannot take back. It uses up one Undo, which would otherwise take back an older change. */
  mark(photo, final) {
    this.#changes.push({ id: photo.id, reviewer, state: "saved", final });
    this.#keep();
  }

  /** Send a refused change again, now that the grader has `photo` before them as it is. */
  insist(change, photo) {
    this.discard(change);
    return this.add(photo, change.said, change.what);
  }

  discard(...changes) {
    this.#changes = this.#changes.filter((one) => !changes.includes(one));
    this.#keep();
  }

  /** One at a time. A change that gets no answer holds up the rest, and is tried again until it does. */
  async send() {
    if (this.#sending) return;
    this.#sending = true;
    clearTimeout(this.#retry);
    for (let change; (change = this.#changes.find(({ state }) => state === "waiting")); ) {
      const outcome = await (change.undoes ? this.#restore(change) : this.#put(change)).then((photo) => ({ photo }), (error) => ({ error }));
      if (outcome.error?.passing) {
        change.problem = outcome.error.message;
        this.#retry = setTimeout(() => this.send(), RETRY_MS);
        break;
      }
      if (outcome.error) this.#refuse(change, outcome.error);
      else this.#done(change, outcome.photo);
      this.#answer(change);
    }
    this.#sending = false;
    this.#answer(...this.#answers.keys());
  }

  #queue(more) {
    const change = { ...more, reviewer, key: crypto.randomUUID(), state: "waiting", time: Date.now() };
    this.#changes.push(change);
    const answer = new Promise((resolve) => this.#answers.set(change, resolve));
    this.#keep();
    this.send();
    return answer;
  }

  /** Whether this is a second try, in which case the first may have arrived though its answer did not. */
  #again(change) {
    const again = Boolean(change.tried);
    change.tried = true;
    this.#keep();
    return again;
  }

  async #put(change) {
    const { id, said, tag, reviewer } = change;
    const again = this.#again(change);
    try {
      return await call("PUT", `photographs/${id}/review`, { ...said, tag, reviewer });
    } catch (error) {
      if (error.status !== 409 || !again) throw error;
      const photo = await call("GET", `photographs/${id}`);
      const own = ownReading(photo, reviewer);
      const holds = ([name, value]) => (name === "correction" ? !own.correction === !value : own[name] === value);
      if (own && own.revision !== change.before && Object.entries(said).every(holds)) return photo;
      throw error;
    }
  }

  /** A colleague's reading since then is no reason to refuse, as Undo touches only the grader's own. */
  async #restore(change) {
    const { id, reviewer } = change;
    const step = this.#changes.find(({ key }) => key === change.undoes);
    const hopeless = (error) => {
      if (!error.passing) this.discard(step);
      throw error;
    };
    const photo = await call("GET", `photographs/${id}`).catch(hopeless);
    if (step?.state !== "saved") return photo;
    if (revisionOf(photo, reviewer) !== step.after && !change.tried) hopeless(new ApiError(409, "you have changed it since, in another tab"));
    this.#again(change);
    return call("PUT", `photographs/${id}/review`, { restore: step.before, tag: photo.tag, reviewer });
  }

  #done(change, photo) {
    const same = this.#changes.filter((one) => one !== change && one.id === change.id);
    const own = same.filter((one) => !one.final && samePerson(one.reviewer, change.reviewer));
    const revision = revisionOf(photo, change.reviewer);
    for (const next of same.filter(({ state }) => state === "waiting")) next.tag = photo.tag;
    for (const next of own.filter(({ state }) => state === "waiting")) next.before = revision;
    if (change.undoes) {
      const earlier = own.findLast(({ key, state }) => state === "saved" && key !== change.undoes);
      if (earlier) earlier.after = revision;
      this.discard(change, ...own.filter(({ key }) => key === change.undoes));
    } else {
      const [subject] = Object.keys(change.said);
      const replaced = own.filter(({ state, said }) => state === "refused" && subject in said);
      Object.assign(change, { state: "saved", after: revision });
      this.discard(...replaced, ...this.#changes.filter(({ state }) => state === "saved").slice(0, -UNDO_STEPS));
    }
    this.saved(photo, change);
  }

  /** Whatever was said of the photograph next rested on this change, so it is held back too. */
  #refuse(change, { status, message }) {
    const held = this.#changes.filter((one) => one === change || (one.id === change.id && one.state === "waiting" && !one.undoes));
    for (const one of held) Object.assign(one, { state: "refused", status, problem: message });
    this.refused(change);
  }

  #answer(...changes) {
    for (const change of changes) {
      this.#answers.get(change)?.(change);
      this.#answers.delete(change);
    }
    this.#keep();
  }

  #keep() {
    sessionStorage.setItem(KEY, JSON.stringify(this.#changes));
    queueMicrotask(this.changed);
  }
}
