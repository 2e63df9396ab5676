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
export const VERDICTS = { accept: "Accepted", refer: "Referred", cannot_grade: "Cannot grade" };

/** The outcome of one photograph, as [class, words]. Only a graded eye can be "no referral". */
export function outcome({ status, refer }) {
  if (refer) return ["refer", "Refer"];
  if (status === "error") return ["retake", "Not read"];
  if (status !== "ok") return ["retake", "Ungradable"];
  return refer === false ? ["clear", "No referral"] : ["measured", "Measured"];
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
