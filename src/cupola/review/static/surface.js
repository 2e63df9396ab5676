// The photograph draped over its depth map. Drawn point by point with a depth buffer, so it needs no WebGL.

import { $ } from "./dom.js";

const SAMPLES = 640;
const SIZE = 760;
const RELIEF = 0.2;
const LIGHT = [-0.4, -0.4, 0.82];

export class Surface {
  #turn = 0;
  #tilt = 0.85;
  #drop = null;
  #colours = null;
  #waiting = false;

  constructor() {
    const canvas = $("surface");
    canvas.width = canvas.height = SIZE;
    let last = null;
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      last = event;
    });
    canvas.addEventListener("pointermove", (event) => {
      if (!event.buttons || event.pointerId !== last?.pointerId) return;
      this.#turn -= (event.clientX - last.clientX) / 150;
      this.#tilt = Math.min(1.4, Math.max(0, this.#tilt - (event.clientY - last.clientY) / 200));
      last = event;
      this.#request();
    });
  }

  /** `depth` is the API's: rows of values from 0 to 1, with the frame that leads to the original's pixels. */
  show(depth, image, size, outlines) {
    const count = depth.values.length;
    const context = new OffscreenCanvas(SAMPLES, SAMPLES).getContext("2d", { willReadFrequently: true });
    const zoom = SAMPLES / ((count - 1) * depth.step);
    context.setTransform(zoom, 0, 0, zoom, -depth.origin[0] * zoom, -depth.origin[1] * zoom);
    context.drawImage(image, -0.5, -0.5, ...size);
    context.lineWidth = 3 / zoom;
    for (const [part, points] of Object.entries(outlines ?? {})) {
      context.strokeStyle = getComputedStyle($(part)).stroke;
      if (points.length) context.stroke(new Path2D(`M${points.join("L")}Z`));
    }
    this.#colours = context.getImageData(0, 0, SAMPLES, SAMPLES).data;
    this.#drop = enlarged(depth.values);
    this.#shade();
    this.#request();
  }

  #shade() {
    const [drop, colours] = [this.#drop, this.#colours];
    for (let at = SAMPLES; at < drop.length - SAMPLES; at++) {
      const across = ((drop[at + 1] - drop[at - 1]) * RELIEF * SAMPLES) / 2;
      const down = ((drop[at + SAMPLES] - drop[at - SAMPLES]) * RELIEF * SAMPLES) / 2;
      const lit = (LIGHT[0] * across + LIGHT[1] * down + LIGHT[2]) / Math.hypot(across, down, 1);
      for (let channel = 0; channel < 3; channel++) colours[4 * at + channel] *= 0.3 + 0.75 * Math.max(lit, 0);
    }
  }

  #request() {
    if (this.#waiting || !this.#drop) return;
    this.#waiting = true;
    requestAnimationFrame(() => {
      this.#waiting = false;
      this.#paint();
    });
  }

  #paint() {
    const picture = new ImageData(SIZE, SIZE);
    const [pixels, colours] = [new Uint32Array(picture.data.buffer), new Uint32Array(this.#colours.buffer)];
    const nearest = new Float32Array(SIZE * SIZE).fill(-Infinity);
    const [cosTurn, sinTurn, cosTilt, sinTilt] = [this.#turn, this.#tilt].flatMap((angle) => [Math.cos(angle), Math.sin(angle)]);
    for (let at = 0; at < colours.length; at++) {
      const [x, y] = [(at % SAMPLES) / SAMPLES - 0.5, Math.floor(at / SAMPLES) / SAMPLES - 0.5];
      if (x * x + y * y > 0.24) continue;
      const [away, drop] = [x * sinTurn + y * cosTurn, (this.#drop[at] - 0.3) * RELIEF];
      const column = Math.round((0.5 + 0.96 * (x * cosTurn - y * sinTurn)) * SIZE);
      const row = Math.round((0.5 + 0.96 * (away * cosTilt + drop * sinTilt)) * SIZE);
      const nearness = away * sinTilt - drop * cosTilt;
      // Each point covers 2 by 3 pixels, which closes the gaps on the cup's steep wall.
      for (let cell = 0; cell < 6; cell++) {
        const pixel = (row + (cell >> 1)) * SIZE + column + (cell & 1);
        if (nearness > nearest[pixel]) [nearest[pixel], pixels[pixel]] = [nearness, colours[at]];
      }
    }
    $("surface").getContext("2d").putImageData(picture, 0, 0);
  }
}

/** A square grid as SAMPLES by SAMPLES values on a cubic B-spline, whose slopes are smooth enough to light. */
function enlarged(rows) {
  const last = rows.length - 1;
  const taps = Array.from({ length: SAMPLES }, (_, index) => {
    const at = ((index + 0.5) / SAMPLES) * last;
    const t = at % 1;
    const weights = [(1 - t) ** 3, 3 * t ** 3 - 6 * t * t + 4, -3 * t ** 3 + 3 * t * t + 3 * t + 1, t ** 3];
    return weights.map((weight, tap) => [Math.min(last, Math.max(0, Math.floor(at) + tap - 1)), weight / 6]);
  });
  const wide = rows.map((row) => taps.map((tap) => tap.reduce((sum, [at, weight]) => sum + weight * row[at], 0)));
  const values = new Float32Array(SAMPLES * SAMPLES);
  taps.forEach((tap, y) => {
    for (const [at, weight] of tap) for (let x = 0; x < SAMPLES; x++) values[y * SAMPLES + x] += weight * wide[at][x];
  });
  return values;
}
