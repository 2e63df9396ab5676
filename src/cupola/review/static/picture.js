// How the open photograph is shown: plain or red-free, flat or as a surface, with or without its outlines.

import { address, call, inTime } from "./api.js";
import { $, say } from "./dom.js";
import { Surface } from "./surface.js";
import { Viewer } from "./viewer.js";

const isRedFree = (image) => new URL(image.src).searchParams.get("red_free") === "true";

export class Picture {
  viewer = new Viewer();
  /** What the grader has asked for. The buttons show this, and the picture follows it. */
  view = { outlines: true, redFree: false, depth: false, local: false };
  #surface = new Surface();
  #editor = null;
  #depth = null;
  #draped = [];
  #fetching = new Set();

  constructor(changed) {
    this.changed = changed;
  }

  /** Fetch a photograph without showing it, so that it can appear in the same moment as its outlines. */
  async load({ id, content_hash }) {
    const image = new Image();
    image.src = address(`/api/photographs/${id}/image`, { red_free: this.view.redFree, content_hash });
    await inTime(image.decode().catch(() => Promise.reject(new Error("its picture did not arrive"))));
    return image;
  }

  show(editor, { editable }) {
    const { viewer, view } = this;
    const other = editor !== this.#editor;
    const { image, photo } = editor ?? {};
    if (other) [this.#editor, this.#depth] = [editor, null];
    if (other) viewer.letGo();
    Object.assign(viewer, { hands: editable ? editor : null, local: view.local });
    viewer.setImage(image, photo?.size ?? [1, 1]);
    const { result, pins } = image ? editor.shown : { pins: [] };
    viewer.draw(result, pins, photo?.disc);
    if (other) viewer.fitDisc();
    $("stage").classList.toggle("bare", !view.outlines);
    $("stage").classList.toggle("drawing", Boolean(editor?.drawing));
    const deep = view.depth && Boolean(result?.outlines);
    $("surface").hidden = !(deep && this.#depth);
    if (!image) return;
    if (isRedFree(image) !== view.redFree) this.#fetch("redFree", () => this.load(photo), (loaded) => (editor.image = loaded));
    if (deep && !this.#depth) this.#fetch("depth", () => call("GET", `photographs/${photo.id}/depth`), (depth) => (this.#depth = depth));
    if (deep && this.#depth) this.#drape(this.#depth, image, photo.size, view.outlines ? photo.result.outlines : null);
  }

  #drape(...parts) {
    if (parts.some((part, index) => part !== this.#draped[index])) this.#surface.show(...(this.#draped = parts));
  }

  /** If it cannot be had, the view's button goes back to what is on screen. */
  async #fetch(name, get, keep) {
    if (this.#fetching.has(name)) return;
    this.#fetching.add(name);
    const [editor, wanted] = [this.#editor, this.view[name]];
    const current = () => editor === this.#editor && wanted === this.view[name];
    try {
      const found = await get();
      if (current()) keep(found);
    } catch (error) {
      if (current()) {
        this.view[name] = !wanted;
        say(`That view could not be shown: ${error.message}.`, { error: true });
      }
    }
    this.#fetching.delete(name);
    this.changed();
  }
}
