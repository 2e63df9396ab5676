// Ties the worklist, viewer, editor and panel together, and gives every command its button and key.

import { address, call } from "./api.js";
import { $, VERDICTS, joined, ownReading, say, sentence } from "./dom.js";
import { Editor } from "./editor.js";
import { showHeading, showResult, showReview } from "./panel.js";
import { Surface } from "./surface.js";
import { acceptDrops } from "./upload.js";
import { Viewer } from "./viewer.js";
import { Worklist } from "./worklist.js";

const viewer = new Viewer();
const surface = new Surface();
const worklist = new Worklist(go);
const view = { outlines: true, redFree: false, depth: false };
/** By id, so that undo still works after a verdict has moved on to the next photograph. */
const editors = new Map();
let editor = null;
let image = null;
let depth = null;
let opening = 0;

function go(id) {
  if (id !== undefined) location.hash = id;
}

/** Until a photograph is on screen there is no editor, so no verdict can fall on one that was not seen. */
async function open() {
  const [id, turn] = [location.hash.slice(1), ++opening];
  $("note").blur();
  if (editor?.drawing) editor.stopDrawing();
  editor = null;
  document.body.classList.add("loading");
  if (!id) return document.body.classList.replace("loading", "empty");
  const photo = await call("GET", `photographs/${encodeURIComponent(id)}`);
  const viewable = photo.size !== null && !photo.source_problem;
  const loaded = viewable ? await viewer.load(photo, view.redFree).catch(() => null) : null;
  if (turn !== opening) return;
  [image, depth, editor] = [loaded, null, editorFor(photo)];
  viewer.hands = editor;
  viewer.setImage(image ?? "", photo.size ?? [1, 1]);
  $("blank").textContent = image ? "" : `No picture: ${photo.source_problem ?? photo.reason ?? "it could not be loaded"}.`;
  $("sheet").href = address(`/photographs/${photo.id}/sheet`);
  worklist.select(photo.id);
  showHeading(photo);
  refresh();
  viewer.fitDisc();
  document.body.classList.remove("loading", "empty");
}

function editorFor(photo) {
  const known = editors.get(photo.id);
  if (known?.photo.tag === photo.tag && !known.stale) return Object.assign(known, { photo });
  const fresh = new Editor(photo, {
    show(result, pins) {
      if (fresh !== editor) return;
      viewer.draw(result, pins);
      if (result) showResult(result, fresh.photo, { unsaved: true });
      showTools();
    },
    saved() {
      for (const row of [fresh.photo, ...fresh.photo.same_person]) worklist.update(row);
      showProgress();
      if (fresh === editor && !fresh.drawing) refresh();
    },
    conflict(message) {
      const note = fresh.typed ? ` Your note read: “${fresh.typed}”` : "";
      $("conflict-message").textContent = `${photo.name}: ${message}.${note}`;
      $("conflict").showModal();
    },
  });
  editors.set(photo.id, fresh);
  return fresh;
}

function refresh() {
  const { photo } = editor;
  viewer.draw(image && photo.result, (image && photo.result.outlines && photo.correction?.pins) || []);
  showResult(photo.result, photo);
  showReview(photo, editor);
  worklist.update(photo);
  showTools();
  if (view.depth && image) showDepth();
}

function showTools() {
  const { drawing } = editor;
  $("stage").classList.toggle("bare", !view.outlines);
  $("stage").classList.toggle("drawing", Boolean(drawing));
  $("surface").hidden = !(view.depth && depth);
  $("prompt").hidden = !drawing;
  $("note").disabled = !idle();
  $("prompt-text").textContent = sentence(editor.objection ?? PROMPTS[drawing?.boundary] ?? "");
  $("finish").firstChild.textContent = drawing?.boundary === "disc" ? "Next: the cup " : "Finish ";
  for (const button of document.querySelectorAll("[data-command]")) {
    button.disabled = !allowed(button.dataset.command);
    if (button.dataset.command in view) button.setAttribute("aria-pressed", view[button.dataset.command]);
  }
}

async function showDepth() {
  const asked = editor;
  const found = depth ?? (await call("GET", `photographs/${asked.photo.id}/depth`).catch((error) => say(error.message)));
  if (asked !== editor) return;
  depth = found;
  if (depth) surface.show(depth, image, editor.photo.size, view.outlines ? editor.photo.result.outlines : null);
  showTools();
}

async function showProgress() {
  const { photographs, with_verdict } = await call("GET", "run");
  Object.assign($("progress"), { max: photographs || 1, value: with_verdict });
  $("progress-text").textContent = `${with_verdict.toLocaleString("en")} of ${photographs.toLocaleString("en")} reviewed`;
}

async function decide(verdict, cause = null) {
  const deciding = editor;
  if (!(await deciding.save({ verdict, cause }))) return;
  const next = await worklist.neighbour(1);
  say(joined(`${VERDICTS[verdict]}: ${deciding.photo.name}`, next === undefined && "end of the list"));
  if (deciding === editor) go(next);
}

async function toggle(name) {
  const asked = editor;
  view[name] = !view[name];
  if (name === "redFree") {
    const loaded = await viewer.load(asked.photo, view.redFree);
    if (asked !== editor) return;
    viewer.setImage((image = loaded), editor.photo.size);
  }
  if (view.depth) await showDepth();
  else showTools();
}

function draw(boundary) {
  Object.assign(view, { outlines: true, depth: false });
  editor.startDrawing(boundary);
  showTools();
}

const PROMPTS = {
  disc: "Click 3 or more points round the disc.",
  cup: "Click 3 or more points round the cup, or none for no cup.",
};
const seen = () => Boolean(editor && image);
const idle = () => seen() && !editor.drawing;

/** Each command is [when it is allowed, what it does]. Its key is the `data-key` of its button. */
const COMMANDS = {
  next: [() => true, async () => go(await worklist.neighbour(1))],
  previous: [() => true, async () => go(await worklist.neighbour(-1))],
  help: [() => true, () => $("help").showModal()],
  add: [() => true, () => $("files").click()],
  outlines: [seen, () => toggle("outlines")],
  redFree: [seen, () => toggle("redFree")],
  depth: [idle, () => toggle("depth")],
  zoomIn: [seen, () => viewer.zoom(1.4)],
  zoomOut: [seen, () => viewer.zoom(1 / 1.4)],
  whole: [seen, () => viewer.fitWhole()],
  disc: [seen, () => viewer.fitDisc()],
  drawDisc: [idle, () => draw("disc")],
  drawCup: [() => idle() && Boolean(editor.photo.result.outlines), () => draw("cup")],
  finish: [() => seen() && Boolean(editor.drawing), () => editor.finishDrawing()],
  cancel: [() => seen() && Boolean(editor.drawing), () => editor.stopDrawing()],
  undo: [() => seen() && editor.canUndo, () => editor.undo()],
  reset: [() => idle() && Boolean(ownReading(editor.photo)?.correction), () => editor.correct(null)],
  accept: [idle, () => decide("accept")],
  refer: [idle, () => decide("refer")],
  noReferral: [idle, () => $("no_referral").showModal()],
  cannotGrade: [idle, () => $("cannot_grade").showModal()],
  withdraw: [idle, () => editor.save({ verdict: null, cause: null })],
  note: [idle, () => $("note").focus()],
};
const allowed = (name) => COMMANDS[name][0]();
const run = (name) => allowed(name) && COMMANDS[name][1]();
const KEYS = { arrowdown: "next", arrowup: "previous", "=": "zoomIn", n: "note" };

for (const button of document.querySelectorAll("[data-command]")) {
  button.addEventListener("click", ({ pointerType }) => {
    if (pointerType) button.blur();
    run(button.dataset.command);
  });
  if (button.dataset.key) KEYS[button.dataset.key] = button.dataset.command;
}

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (event.target.matches("input, textarea, select")) {
    const done = key === "escape" || (key === "enter" && !event.shiftKey && !event.target.form && !event.isComposing);
    if (!done) return;
    event.preventDefault();
    return event.target.blur();
  }
  const causes = document.querySelector(".causes[open]");
  if (causes) return causes.querySelector(`[data-digit="${CSS.escape(key)}"]`)?.click();
  const chord = event.altKey || ((event.ctrlKey || event.metaKey) && (key !== "z" || event.shiftKey));
  if (chord || document.querySelector("dialog[open]") || !KEYS[key] || !allowed(KEYS[key])) return;
  event.preventDefault();
  // A key held down must not sign off one photograph after another.
  if (!event.repeat || ["next", "previous", "zoomIn", "zoomOut"].includes(KEYS[key])) run(KEYS[key]);
});

for (const dialog of document.querySelectorAll(".causes")) {
  const { cause: typed, other } = dialog.querySelector("form").elements;
  dialog.addEventListener("submit", ({ submitter }) => {
    const cause = submitter === other ? typed.value.trim() : submitter.value;
    typed.value = "";
    if (cause) decide(dialog.id, cause);
  });
  typed.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    other.click();
  });
}
$("note").addEventListener("blur", () => {
  if (!idle() || $("note").value === (editor.typed ?? editor.note)) return;
  editor.typed = $("note").value;
  editor.save({});
});
$("reviewer").value = sessionStorage.reviewer ?? $("reviewer").value;
$("reviewer").addEventListener("change", () => {
  sessionStorage.reviewer = $("reviewer").value;
  if (idle()) refresh();
});
$("conflict").addEventListener("close", open);
addEventListener("hashchange", open);
addEventListener("unhandledrejection", ({ reason }) => say(reason.message, { error: true }));
addEventListener("beforeunload", (event) => {
  if (editor && (editor.busy || editor.drawing || $("note").value !== editor.note)) event.preventDefault();
});

acceptDrops(async (id) => {
  await Promise.all([worklist.reload(), showProgress()]);
  go(id);
});
await Promise.all([worklist.reload(), showProgress()]);
if (!location.hash && worklist.first !== undefined) history.replaceState(null, "", `#${worklist.first}`);
await open();
