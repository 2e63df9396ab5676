const [input, found] = ["find", "found"].map((id) => document.getElementById(id));
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

input.addEventListener("input", () => {
  const wanted = input.value.trim().toLowerCase();
  const matches = wanted ? VISITS.filter(([name]) => name.toLowerCase().includes(wanted)) : [];
  matches.sort(([a], [b]) => a.length - b.length);
  found.replaceChildren(...matches.slice(0, 12).map(([name, date, outcome, page]) => {
    const link = make("a", { href: `people/${page}`, textContent: date ? `${name} · ${date}` : name });
    link.append(make("span", { className: `chip ${outcome === "no referral" ? "clear" : outcome}`, textContent: outcome }));
    return link;
  }));
  if (wanted && !matches.length) found.append(make("p", { textContent: "Nobody of that name." }));
  if (matches.length > 12) found.append(make("p", { textContent: `${matches.length - 12} more; keep typing.` }));
});
