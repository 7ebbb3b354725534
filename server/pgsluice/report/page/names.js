// What things are called, and the links from every mention of an item to its page.
import { findingLink, linkTo } from "./address.js";
import {
  clusterCalled,
  itemCalled,
  job,
  membersOf,
  remembering,
  rowsOf,
  subjectsOf,
  themeOf,
} from "./data.js";
import { html, separated, userText } from "./dom.js";
import { graphsIn } from "./forms.js";
import { plural } from "./numbers.js";
import { phrasesIn, plainPhrase, typeInWords, wordFor } from "./phrases.js";

export const BASKET = job.noun;
export const BASKETS = plural(BASKET);
export const ITEM = job.graph ? "concept" : "item";

export const labelOf = (item) => (item.label ?? typeInWords(item.code)).trim();

export const itemLinkAs = (item, name) => linkTo("item", item.code, userText(name));

export const itemLink = (item) => itemLinkAs(item, labelOf(item));

export const segmentName = (name) => userText(name.trim() || "(blank)");

export const segmentLink = (name) => linkTo("segment", name, segmentName(name));

// As the views write it.
export const exactText = (subject) =>
  subject.text ??
  membersOf(subject)
    .map(({ item, quantity }) => labelOf(item) + (quantity ? `: ${quantity}` : ""))
    .join(", ");

// As the page shows it. This is what a filter matches and a CSV file holds.
export const textOf = remembering((subject) =>
  job.graph
    ? (themeOf(subject)?.theme ?? phrasesIn(subject.text).map(plainPhrase).join(", "))
    : exactText(subject),
);

// Findings on documents name fields, where the patterns are in linear form.
const patternKey = (subject) => (job.graph_format === "document" ? textOf(subject) : subject.text);
const clusterIds = remembering(
  () =>
    new Map(
      rowsOf("patterns")
        .map((row) => [patternKey(row.subject), row.cluster])
        .reverse(),
    ),
);

// The graphs that have a pattern, if it is common enough to have a cluster.
export const clusterOf = (subject) => clusterCalled(clusterIds().get(patternKey(subject)));

export const itemsOf = remembering((subject) => {
  const concepts = (job.graph && graphsIn(subject.text)?.flatMap((graph) => graph.concepts)) || [];
  const items = [
    ...membersOf(subject).map(({ item }) => item),
    ...concepts.map(({ type }) => itemCalled(type)),
  ];
  const isRoot = ({ code }) => job.graph_format === "document" && code === "document";
  return [...new Set(items)].filter((item) => item && !isRoot(item));
});

export const mentions = (row, item) => subjectsOf(row).some((subject) => itemsOf(subject).includes(item));

export const conceptLink = ({ type }, text) =>
  itemCalled(type) ? linkTo("item", type, userText(text)) : userText(text);

function linkedPart(part) {
  if (typeof part === "string") return userText(part);
  if (!part.pattern) return conceptLink(part, wordFor(part));
  const cluster = clusterOf({ text: part.pattern });
  return cluster ? linkTo("cluster", cluster.id, userText(part.words)) : userText(part.words);
}

export const linkedPhrase = (phrase) => phrase.map(linkedPart);

// A field or an attribute, such as queue=billing, is no quotation.
const quotedPhrase = (phrase) =>
  plainPhrase(phrase).includes("=") ? linkedPhrase(phrase) : html("q", {}, linkedPhrase(phrase));

export const themeLink = (theme) => findingLink(theme, userText(theme.theme));

export const withQuantity = (item, quantity) => [
  itemLink(item),
  quantity ? [" ", html("span.quantity", {}, userText(quantity))] : null,
];

// A subject's parts, to be joined as the place needs.
function namesIn(subject) {
  if (themeOf(subject)) return [["Theme ", html("q", {}, themeLink(themeOf(subject)))]];
  if (job.graph) return phrasesIn(subject.text).map(quotedPhrase);
  if (subject.text !== null) return [userText(subject.text)];
  return membersOf(subject).map(({ item, quantity }) => withQuantity(item, quantity));
}

export const inWords = (subject) => separated(namesIn(subject), " and ");

// Each part on a line of its own.
export const onLines = (names) => names.map((name) => html("span.member", {}, name, " "));

export const stacked = (...subjects) => onLines(subjects.flatMap(namesIn));
