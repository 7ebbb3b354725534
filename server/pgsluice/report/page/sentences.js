// Findings in words.
import { job, membersOf, subjectsOf, themeOf } from "./data.js";
import { html } from "./dom.js";
import { BASKET, inWords, itemLinkAs, labelOf, linkedPhrase, segmentLink, themeLink } from "./names.js";
import { counted, money } from "./numbers.js";
import { phrasesIn, plainPhrase } from "./phrases.js";

const strong = (text) => html("b", {}, text);

// A fuzzy count is a sum of degrees.
export const basketCount = (count) => counted(job.fuzzy ? Math.round(count) : count, BASKET);

export const worth = (value, what = "Value") =>
  typeof value === "number" && html("span.worth", {}, `${what} `, strong(money(value)));

// What a sentence may call a subject or its parts, each with what to show in that place.
function namesFor(subject, sentence) {
  if (themeOf(subject)) return [[themeOf(subject).theme, themeLink(themeOf(subject))]];
  if (!job.graph) {
    return membersOf(subject).map(({ item }) => {
      // A sentence may leave out the table of a joined column.
      const name = sentence.includes(labelOf(item)) ? labelOf(item) : labelOf(item).replace(/^[^=]*\./, "");
      return [name, itemLinkAs(item, name)];
    });
  }
  if (sentence.includes(subject.text)) return [[subject.text, inWords(subject)]];
  return phrasesIn(subject.text).map((phrase) => [plainPhrase(phrase), linkedPhrase(phrase)]);
}

// Where a name first stands by itself, or -1.
function placeOf(name, text) {
  let at = text.indexOf(name);
  while (at >= 0 && /[^\s“”,.:;]/.test((text[at - 1] ?? "") + (text[at + name.length] ?? ""))) {
    at = text.indexOf(name, at + 1);
  }
  return at;
}

// The share that a sentence is about stands out, and a date stays on one line.
const figured = (text) =>
  text
    .split(/(\S+%(?= also | went on | of \w+s\b)|\b\d\d? [A-Z][a-z]{2} \d{4})/)
    .map((part, place) => (place % 2 ? html(part.endsWith("%") ? "b" : "span.date", {}, part) : part));

// The stored sentence, with links for its names.
export function headline(finding) {
  const names = subjectsOf(finding).flatMap((subject) => namesFor(subject, finding.headline));
  if (finding.segment) names.push([finding.segment, segmentLink(finding.segment)]);
  // An item may be called "the", and one name may be a part of another.
  const [, opening, rest] = finding.headline.match(/^(Of the .*? (?:with|bought) )?(.*)$/s);
  const parts = [rest];
  for (const [name, link] of names.filter(([name]) => name).sort(([a], [b]) => b.length - a.length)) {
    const place = parts.findIndex((part) => typeof part === "string" && placeOf(name, part) >= 0);
    if (place < 0) continue;
    const [text, at] = [parts[place], placeOf(name, parts[place])];
    parts.splice(place, 1, text.slice(0, at), html("span.named", {}, link), text.slice(at + name.length));
  }
  return [opening, parts.map((part) => (typeof part === "string" ? figured(part) : part))];
}
