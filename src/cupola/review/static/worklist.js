// The list of photographs: sorted and filtered by the server, and fetched as it is scrolled.

import { call } from "./api.js";
import { $, VERDICTS, element, eyeName, joined, outcome } from "./dom.js";

const PAGE = 100;

export class Worklist {
  #items = new Map();
  #total = 0;
  #edited = new Set();
  #latest = 0;
  #selected = null;

  constructor(onChoose) {
    this.onChoose = onChoose;
    $("filters").addEventListener("submit", (event) => event.preventDefault());
    $("filters").addEventListener("input", ({ target }) => {
      if (target.tagName === "SELECT") target.blur();
      this.reload();
    });
    new IntersectionObserver(([end]) => end.isIntersecting && this.#more(), { root: $("scroller"), rootMargin: "400px" })
      .observe($("list-end"));
  }

  get first() {
    return this.#items.keys().next().value;
  }

  async reload() {
    await this.#fetch(0, PAGE, () => {
      this.#items.clear();
      this.#edited.clear();
      $("list").replaceChildren();
      $("scroller").scrollTop = 0;
    });
  }

  /** Edited rows keep their place on screen but may have left the server's order, so the next page starts early. */
  async #more() {
    if (!this.#items.size || this.#items.size - this.#edited.size >= this.#total) return;
    await this.#fetch(Math.max(0, this.#items.size - this.#edited.size), PAGE + this.#edited.size);
  }

  async #fetch(offset, limit, clear) {
    const request = clear ? ++this.#latest : this.#latest;
    const query = new URLSearchParams([...new FormData($("filters")), ["offset", offset], ["limit", limit]]);
    const page = await call("GET", `photographs?${query}`);
    if (request !== this.#latest) return;
    clear?.();
    this.#total = page.total;
    for (const row of page.rows.filter(({ id }) => !this.#items.has(id))) {
      const item = element("li");
      item.addEventListener("click", () => this.onChoose(row.id));
      this.#items.set(row.id, item);
      this.#fill(item, row);
      $("list").append(item);
    }
    this.select(this.#selected, { scroll: false });
    $("list-count").textContent = `${page.total.toLocaleString("en")} photograph${page.total === 1 ? "" : "s"}`;
    $("list-end").textContent = page.total ? "" : "Nothing matches.";
  }

  #fill(item, row) {
    const [kind, words] = outcome(row);
    const done = joined(VERDICTS[row.verdict], row.corrected && "corrected");
    const vcdr = row.vcdr !== null && `vCDR ${row.vcdr.toFixed(2)}`;
    item.title = row.name;
    item.replaceChildren(
      element("span", "name", row.patient ?? row.name),
      element("span", `chip ${kind}`, words),
      element("span", "detail", joined(eyeName(row.eye), vcdr, row.date) || row.reason),
      element("span", "done", row.disputed ? "Disputed" : row.verdict ? `✓ ${VERDICTS[row.verdict]}` : done),
    );
  }

  update(row) {
    if (!this.#items.has(row.id)) return;
    this.#edited.add(row.id);
    this.#fill(this.#items.get(row.id), row);
  }

  select(id, { scroll = true } = {}) {
    this.#items.get(this.#selected)?.removeAttribute("aria-current");
    this.#selected = id;
    this.#items.get(id)?.setAttribute("aria-current", "true");
    if (scroll) this.#items.get(id)?.scrollIntoView({ block: "nearest" });
  }

  /** The id `step` rows from the selected one, if there is one. */
  async neighbour(step) {
    const at = [...this.#items.keys()].indexOf(this.#selected) + step;
    if (at >= this.#items.size) await this.#more();
    return [...this.#items.keys()][at];
  }
}
