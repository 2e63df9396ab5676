// The measurements, findings and review of the open photograph.

import { $, VERDICTS, element, eyeName, joined, outcome, ownReading, sentence } from "./dom.js";

const fixed = (value) => value?.toFixed(2) ?? "–";

function percent(share) {
  return share < 0.01 ? "< 1%" : share > 0.99 ? "> 99%" : `${Math.round(100 * share)}%`;
}

export function showResult(result, photo, { unsaved = false } = {}) {
  const m = result.measurements;
  const [kind, words] = outcome(unsaved ? { outcome: result.screening.refer ? "refer" : "no referral" } : photo);
  $("outcome").className = `outcome ${kind}`;
  $("outcome-words").textContent = words;
  const probability = result.screening?.glaucoma_probability;
  $("outcome-detail").textContent = probability === undefined ? "" : `glaucoma probability ${percent(probability)}`;
  const findings = [result.reason, !unsaved && photo.visit_referral, ...(result.screening?.findings ?? []), result.warnings];
  $("findings").replaceChildren(...findings.filter(Boolean).map((text) => element("li", "", sentence(text))));
  $("measured").hidden = !m;
  if (!m) return;

  const before = photo.automatic.measurements;
  $("vcdr").textContent = fixed(m.vcdr);
  $("vcdr-detail").textContent = result.vcdr_interval
    ? `90% interval ${result.vcdr_interval.map(fixed).join(" to ")}`
    : (unsaved || photo.corrected) ? joined("corrected", before && `automatic ${fixed(before.vcdr)}`) : "";
  const rule = (name, holds) => holds !== null && `${name} ${holds ? "holds" : "fails"}`;
  const rows = [
    ["Horizontal, area CDR", `${fixed(m.hcdr)}, ${fixed(m.area_cdr)}`],
    ["Narrowest rim / disc", `${fixed(m.min_rim_to_disc)} at ${m.min_rim_clock_hour} o'clock`],
    ["DDLS", `${m.ddls}${m.ddls_assumes_average_disc ? " (average disc assumed)" : ""}`],
    ["Rim order", joined(rule("ISNT", m.isnt_rule), rule("IS", m.is_rule))],
    m.disc_area_mm2 && ["Disc, rim area", `${fixed(m.disc_area_mm2)}, ${fixed(m.rim_area_mm2)} mm²`],
    result.quality !== null && ["Quality at the disc", fixed(result.quality)],
  ];
  $("figures").replaceChildren(...rows.filter(Boolean).flatMap(([name, value]) => [element("dt", "", name), element("dd", "", value)]));

  const side = result.eye ? "known" : "unknown";
  for (const chart of document.querySelectorAll("[data-eye]")) chart.hidden = chart.dataset.eye !== side;
  const profile = [...result.rim_profile, result.rim_profile[0]].map((ratio, step) => `${step},${-ratio}`).join(" ");
  for (const line of document.querySelectorAll(".rim .profile")) line.setAttribute("points", profile);
}

export function showHeading(photo) {
  $("title").textContent = photo.patient ?? photo.name;
  $("subtitle").textContent = joined(eyeName(photo.eye), photo.date, photo.patient && photo.name);
  $("person").hidden = !photo.same_person.length;
  $("person-list").replaceChildren(...photo.same_person.map((row) => {
    const [kind, words] = outcome(row);
    const cells = [eyeName(row.eye) ?? "Side not known", row.date ?? "", row.vcdr === null ? "" : `vCDR ${fixed(row.vcdr)}`];
    const link = element("a", "", ...cells.map((text) => element("span", "", text)), element("span", `chip ${kind}`, words));
    return Object.assign(link, { href: `#${row.id}`, title: row.name });
  }));
}

function signature({ verdict, cause, correction, note, reviewer, time }) {
  const when = new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
  const done = VERDICTS[verdict] ?? (note && !correction ? "Note" : "Edited");
  return `${done}${cause ? ` (${cause})` : ""} by ${reviewer}, ${when}`;
}

/** The buttons and the note are the reviewer's own. What others have said is listed above them. */
export function showReview(photo, editor) {
  const own = ownReading(photo);
  for (const button of document.querySelectorAll("[data-verdict]")) {
    button.setAttribute("aria-pressed", button.dataset.verdict === own?.verdict);
  }
  if (document.activeElement !== $("note")) $("note").value = editor.typed ?? editor.note;
  const others = photo.readings.filter((one) => one !== own && (one.verdict || one.note || one.correction));
  $("others").replaceChildren(...others.map((one) => element("li", "", signature(one), one.note && `: “${one.note}”`)));
  const waiting = `Not reviewed${others.length ? " by you" : ""}.${photo.outcome === "refer" ? " Accepting keeps the referral." : ""}`;
  $("signature").textContent = own ? signature(own) : waiting;
  $("withdraw").hidden = !own?.verdict;
}
