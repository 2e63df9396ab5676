// The photograph with its outlines: zoom, pan, and picking up a boundary. Points are [x, y] in the original's pixels.

import { $ } from "./dom.js";

/** For a mouse or a pen, and for a finger. */
const GRAB_PX = [11, 22];
/** For a mouse, and for a pen or a finger, which slip as they land. */
const CLICK_PX = [4, 8];
const DISCS_ACROSS = 2.3;

const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const onScreen = ({ clientX, clientY }) => [clientX, clientY];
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
  #disc = null;
  #gesture = null;
  /** The editor, while the outlines may be changed: grab(target) gives {move, drop, cancel}; click(point); remove(index). */
  hands = null;
  /** Whether a drag is to bend only the arc beside it. */
  local = false;

  constructor() {
    const svg = $("view");
    new ResizeObserver(() => this.#frame()).observe(svg);
    svg.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), this.#pointOf(event));
    }, { passive: false });
    svg.addEventListener("pointerdown", (event) => event.button === 0 && this.#press(event));
    svg.addEventListener("pointermove", (event) => this.#move(event));
    svg.addEventListener("pointerup", (event) => this.#release(event));
    svg.addEventListener("pointercancel", ({ pointerId }) => this.#gesture?.pointers.has(pointerId) && this.letGo());
    svg.addEventListener("dblclick", (event) => {
      const index = this.#target(event)?.index;
      if (index !== undefined) this.hands.remove(index);
    });
  }

  setImage(image, size) {
    if (image === $("photo").firstChild) return;
    this.#size = size;
    $("photo").replaceChildren(image ?? "");
    this.#frame();
  }

  /** `disc` is where to zoom to: [x, y, height]. */
  draw(result, pins, disc) {
    [this.#result, this.#pins, this.#disc] = [result, pins, disc];
    for (const part of ["disc", "cup"]) {
      $(part).setAttribute("d", ring(result?.outlines?.[part]));
      $(`${part}-band`).setAttribute("d", result?.band ? ring(result.band.outer[part]) + ring(result.band.inner[part]) : "");
      $(`${part}-pins`).setAttribute("d", pins.filter((pin) => pin.boundary === part).map(({ x, y }) => `M${x},${y}h0`).join(""));
    }
    $("pin-rims").setAttribute("d", pins.map(({ x, y }) => `M${x},${y}h0`).join(""));
    $("seed").setAttribute("d", this.#seed ? `M${this.#seed}h0` : "");
  }

  get #middle() {
    const disc = this.#result?.outlines?.disc;
    return disc && [0, 1].map((axis) => disc.reduce((sum, point) => sum + point[axis], 0) / disc.length);
  }

  /** Where there is no cup, a handle in the middle of the disc pulls one out. */
  get #seed() {
    return this.#result?.outlines?.cup.length === 0 && this.hands?.seeds() ? this.#middle : null;
  }

  fitWhole() {
    const { width, height } = $("stage").getBoundingClientRect();
    this.#centre = this.#size.map((side) => (side - 1) / 2);
    this.#scale = Math.min(width / this.#size[0], height / this.#size[1]);
    this.#frame();
  }

  fitDisc() {
    this.fitWhole();
    if (!this.#disc) return;
    const { width, height } = $("stage").getBoundingClientRect();
    this.#centre = this.#disc.slice(0, 2);
    this.#scale = Math.max(this.#scale, Math.min(width, height) / (DISCS_ACROSS * this.#disc[2]));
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
  #target(event) {
    if (!this.hands || $("stage").classList.contains("bare")) return null;
    const [point, reach] = [this.#pointOf(event), GRAB_PX[event.pointerType === "touch" ? 1 : 0] / this.#scale];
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

  /** Give up the gesture that is under way, and put back what it has dragged. */
  letGo() {
    const gesture = this.#gesture;
    this.#gesture = null;
    gesture?.drag?.cancel();
  }

  /** A second finger makes a pinch of the gesture. A hand that rests on the screen beside a pen is ignored. */
  #press(event) {
    const { pointerId, pointerType } = event;
    const first = this.#gesture;
    if (first && pointerType === "touch") {
      if (first.pointerType !== "touch" || first.pointers.size > 1) return;
      first.drag?.cancel();
      Object.assign(first, { drag: null, target: null, moved: true });
    } else {
      this.letGo();
      this.#gesture = { pointerType, pointers: new Map(), target: this.#target(event), start: this.#pointOf(event), moved: false };
    }
    this.#gesture.pointers.set(pointerId, onScreen(event));
    $("view").setPointerCapture(pointerId);
  }

  #move(event) {
    const gesture = this.#gesture;
    const [from, to] = [gesture?.pointers.get(event.pointerId), onScreen(event)];
    if (!from) return this.#hover(event.buttons ? null : this.#target(event));
    if (!gesture.moved) {
      if (distance(from, to) < CLICK_PX[gesture.pointerType === "mouse" ? 0 : 1]) return;
      const { target } = gesture;
      gesture.moved = true;
      gesture.drag = target && this.hands?.grab({ ...target, side: this.#side(target), local: this.local || event.shiftKey });
    }
    const [, other] = [...gesture.pointers].find(([id]) => id !== event.pointerId) ?? [];
    gesture.pointers.set(event.pointerId, to);
    if (gesture.drag) return gesture.drag.move(this.#pointOf(event));
    this.#centre = this.#centre.map((value, axis) => value + (from[axis] - to[axis]) / this.#scale / gesture.pointers.size);
    if (!other) return this.#frame();
    const between = this.#pointOf({ clientX: (to[0] + other[0]) / 2, clientY: (to[1] + other[1]) / 2 });
    this.zoom((distance(to, other) || 1) / (distance(from, other) || 1), between);
  }

  #release({ pointerId }) {
    const gesture = this.#gesture;
    if (!gesture?.pointers.delete(pointerId) || gesture.pointers.size) return;
    this.#gesture = null;
    if (gesture.drag) gesture.drag.drop();
    else if (!gesture.moved && gesture.target?.index === undefined) this.hands?.click(gesture.start);
  }
}
