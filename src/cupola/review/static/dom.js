// Building the page. Text only ever goes in as text nodes, never as markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const joined = (...parts) => parts.filter(Boolean).join(" · ");
export const eyeName = (eye) => ({ right: "Right eye", left: "Left eye" })[eye];
export const VERDICTS = { accept: "Accepted", refer: "Referred", no_referral: "Not referred", cannot_grade: "Cannot grade" };

const plain = (name) => name.normalize().trim().toLowerCase().replace(/\s+/g, " ");

/** The latest reading by the reviewer who is named at the top of the page. */
export const ownReading = ({ readings }) => readings.find(({ reviewer }) => plain(reviewer) === plain($("reviewer").value));

/** The outcome of one photograph, as [class, words]. Only a graded eye can be "no referral". */
export function outcome(row) {
  if (row.outcome === "refer") return ["refer", "Refer"];
  if (row.outcome === "no referral") return ["clear", "No referral"];
  return ["retake", row.status === "error" ? "Not read" : "Ungradable"];
}

let fading;

export function say(message, { error = false } = {}) {
  const toast = $("toast");
  toast.textContent = sentence(message);
  toast.classList.toggle("error", error);
  toast.hidden = false;
  clearTimeout(fading);
  fading = setTimeout(() => (toast.hidden = true), error ? 9000 : 2500);
}
