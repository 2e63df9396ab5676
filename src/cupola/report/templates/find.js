const [input, found] = ["find", "found"].map((id) => document.getElementById(id));
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

const MOST = 50;
// Letters that Unicode does not split into a plain one and an accent.
const PLAIN = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ð: "d", þ: "th", ı: "i", ς: "σ", "’": "'" };
const plain = (text) => text.normalize("NFKD").toLowerCase().replace(/\p{M}/gu, "").replace(/[^ -~]/g, (one) => PLAIN[one] ?? one);

let visits;

/** The closest name first, and a person's latest visit first. All the visits of a name typed in full are given. */
function search(text) {
  visits ??= VISITS.map((visit, place) => ({ visit, place, name: plain(visit[0]), date: plain(visit[1] ?? "") }));
  const words = text.split(/\s+/);
  const named = visits.filter(({ name }) => words.every((word) => name.includes(word)));
  // A word may be of the date, but only when no name has them all: an ID such as 2024 must not find a year's visits.
  const matches = named.length || words.length < 2 ? named
    : visits.filter(({ name, date }) => name.includes(words[0]) && words.every((word) => `${name} ${date}`.includes(word)));
  matches.sort((a, b) => a.name.length - b.name.length || (a.name > b.name) - (a.name < b.name) || b.place - a.place);
  const shown = matches.filter(({ name }, rank) => rank < MOST || name === text);
  return [shown.map(({ visit }) => visit), matches.length - shown.length];
}

function show() {
  const wanted = plain(input.value).trim();
  const [matches, more] = wanted ? search(wanted) : [[], 0];
  found.replaceChildren(...matches.map(([name, date, outcome, page]) => {
    const link = make("a", { href: `people/${page}`, textContent: date ? `${name} · ${date}` : name });
    link.append(make("span", { className: `chip ${outcome === "no referral" ? "clear" : outcome}`, textContent: outcome }));
    return link;
  }));
  if (wanted && !matches.length) found.append(make("p", { textContent: "Nobody of that name." }));
  if (more) found.append(make("p", { textContent: `${more.toLocaleString("en")} more; keep typing.` }));
}

input.addEventListener("input", show);
input.addEventListener("keydown", (event) => event.key === "Enter" && found.querySelector("a")?.click());
// A name may have been typed while a large cohort was loading.
show();
