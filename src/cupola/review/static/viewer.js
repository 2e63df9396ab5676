// The photograph with its outlines: zoom, pan, and picking up a boundary. Points are [x, y] in the original's pixels.

import { address } from "./api.js";
import { $ } from "./dom.js";

const GRAB_PX = 11;
const CLICK_PX = 4;
const DISCS_ACROSS = 2.3;

const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const ring = (points) => (points?.length ? `M${points.join("L")}Z` : "");

function nearestOn(polygon, point) {
  const feet = polygon.map((start, index) => {
    const end = polygon[(index + 1) % polygon.length];
    const [dx, dy] = [end[0] - start[0], end[1] - start[1]];
    const along = ((point[0] - start[0]) * dx + (point[1] - start[1]) * dy) / (dx * dx + dy * dy || 1);
    const share = Math.min(1, Math.max(0, along));
    return [start[0] + share * dx, start[1] + share * dy];
  });
  return feet.reduce((best, foot) => (distance(foot, point) < distance(best, point) ? foot : best));
}

export class Viewer {
  #centre = [0, 0];
  #scale = 1;
  #size = [1, 1];
  #result = null;
  #pins = [];
  /** Set by the editor: grab(target) gives {move(point), drop(), cancel()} or null; click(point); remove(index). */
  hands = null;

  constructor() {
    const svg = $("view");
    new ResizeObserver(() => this.#frame()).observe(svg);
    svg.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), this.#pointOf(event));
    }, { passive: false });
    svg.addEventListener("pointerdown", (event) => event.button === 0 && this.#press(event));
    svg.addEventListener("pointermove", (event) => this.#hover(event.buttons ? null : this.#target(this.#pointOf(event))));
    svg.addEventListener("dblclick", (event) => {
      const index = this.#target(this.#pointOf(event))?.index;
      if (index !== undefined) this.hands.remove(index);
    });
  }

  /** Fetch a photograph without showing it, so that it can appear in the same moment as its outlines. */
  async load(photo, redFree) {
    const image = new Image();
    image.src = address(`/api/photographs/${photo.id}/image`, { red_free: redFree, content_hash: photo.content_hash });
    await image.decode();
    return image;
  }

  setImage(image, size) {
    this.#size = size;
    $("photo").replaceChildren(image);
    this.#frame();
  }

  draw(result, pins) {
    this.#result = result;
    this.#pins = pins;
    for (const part of ["disc", "cup"]) {
      $(part).setAttribute("d", ring(result?.outlines?.[part]));
      $(`${part}-band`).setAttribute("d", result?.band ? ring(result.band.outer[part]) + ring(result.band.inner[part]) : "");
      $(`${part}-pins`).setAttribute("d", pins.filter((pin) => pin.boundary === part).map(({ x, y }) => `M${x},${y}h0`).join(""));
    }
    $("pin-rims").setAttribute("d", pins.map(({ x, y }) => `M${x},${y}h0`).join(""));
    $("seed").setAttribute("d", this.#seed ? `M${this.#seed}h0` : "");
  }

  get #middle() {
    const measured = this.#result?.measurements;
    return measured && [measured.disc_x, measured.disc_y];
  }

  /** Where there is no cup, a handle in the middle of the disc pulls one out. */
  get #seed() {
    return this.#result?.outlines?.cup.length === 0 && this.hands.seeds() ? this.#middle : null;
  }

  fitWhole() {
    const { width, height } = $("stage").getBoundingClientRect();
    this.#centre = this.#size.map((side) => (side - 1) / 2);
    this.#scale = Math.min(width / this.#size[0], height / this.#size[1]);
    this.#frame();
  }

  fitDisc() {
    this.fitWhole();
    if (!this.#middle) return;
    const { width, height } = $("stage").getBoundingClientRect();
    this.#centre = this.#middle;
    this.#scale = Math.max(this.#scale, Math.min(width, height) / (DISCS_ACROSS * this.#result.measurements.disc_height_px));
    this.#frame();
  }

  zoom(factor, about = this.#centre) {
    const scale = Math.min(40, Math.max(200 / Math.max(...this.#size), this.#scale * factor));
    this.#centre = about.map((value, axis) => value + ((this.#centre[axis] - value) * this.#scale) / scale);
    this.#scale = scale;
    this.#frame();
  }

  #frame() {
    const { width, height } = $("stage").getBoundingClientRect();
    this.#centre = this.#centre.map((value, axis) => Math.min(this.#size[axis], Math.max(0, value)));
    const [left, top] = [this.#centre[0] - width / 2 / this.#scale, this.#centre[1] - height / 2 / this.#scale];
    $("view").setAttribute("viewBox", `${left} ${top} ${width / this.#scale} ${height / this.#scale}`);
    // The picture's corner is half a pixel before the centre of its first pixel.
    Object.assign($("photo").style, {
      width: `${this.#size[0]}px`,
      height: `${this.#size[1]}px`,
      transform: `scale(${this.#scale}) translate(${-left - 0.5}px, ${-top - 0.5}px)`,
    });
  }

  #pointOf({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform($("view").getScreenCTM().inverse());
    return [x, y];
  }

  /** The pin, or else the place on a boundary, that lies under the pointer. */
  #target(point) {
    if ($("stage").classList.contains("bare")) return null;
    const reach = GRAB_PX / this.#scale;
    const near = (targets) => targets.filter(({ at }) => distance(at, point) < reach)
      .sort((a, b) => distance(a.at, point) - distance(b.at, point));
    const [pin] = near(this.#pins.map(({ boundary, x, y }, index) => ({ boundary, at: [x, y], index })));
    if (pin || !this.#result?.outlines) return pin;
    const edges = Object.entries(this.#result.outlines).filter(([, polygon]) => polygon.length);
    const found = near(edges.map(([boundary, polygon]) => ({ boundary, at: nearestOn(polygon, point) })));
    if (found.length === 2 && distance(found[0].at, found[1].at) < reach / 3) {
      // Where there is no rim the two outlines meet: the cup is picked from inside, and the disc from outside.
      const inside = distance(point, this.#middle) < distance(found[0].at, this.#middle);
      return found.find(({ boundary }) => (boundary === "cup") === inside);
    }
    return found[0] ?? (this.#seed && near([{ boundary: "cup", at: this.#seed }])[0]);
  }

  /** Which side of its outline a target is on, in degrees clockwise from 3 o'clock. */
  #side({ boundary, at }) {
    const polygon = this.#result?.outlines?.[boundary];
    if (!polygon?.length) return null;
    const [dx, dy] = at.map((value, axis) => {
      const values = polygon.map((point) => point[axis]);
      return value - (Math.min(...values) + Math.max(...values)) / 2;
    });
    return (Math.atan2(dy, dx) * 180) / Math.PI;
  }

  #hover(target) {
    $("handle").setAttribute("d", target ? `M${target.at}h0` : "");
    $("view").classList.toggle("grabbable", Boolean(target));
  }

  #press(down) {
    const svg = $("view");
    const start = this.#pointOf(down);
    const target = this.#target(start);
    const listening = new AbortController();
    const on = (type, handler) => svg.addEventListener(type, handler, { signal: listening.signal });
    let moved = false;
    let drag = null;
    svg.setPointerCapture(down.pointerId);
    on("pointermove", (event) => {
      if (!moved && Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) < CLICK_PX) return;
      if (!moved && target) drag = this.hands.grab({ ...target, side: this.#side(target) });
      moved = true;
      const point = this.#pointOf(event);
      if (drag) return drag.move(point);
      this.#centre = this.#centre.map((value, axis) => value + start[axis] - point[axis]);
      this.#frame();
    });
    on("pointerup", () => {
      if (drag) drag.drop();
      else if (!moved && target?.index === undefined) this.hands.click(start);
    });
    on("pointercancel", () => drag?.cancel());
    on("lostpointercapture", () => listening.abort());
  }
}
