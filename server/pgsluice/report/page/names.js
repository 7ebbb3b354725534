// What things are called, and the links from every mention of an item to its page.
import { linkTo } from "./address.js";
import { itemCalled, job, membersOf, remembering } from "./data.js";
import { html, separated, userText } from "./dom.js";
import { graphsIn } from "./forms.js";
import { plural } from "./numbers.js";
import { phrasesIn, plainPhrase, wordFor } from "./phrases.js";

export const BASKET = job.noun;
export const BASKETS = plural(BASKET);
export const ITEM = job.graph ? "concept" : "item";

export const labelOf = (item) => (item.label ?? item.code).trim();

export const itemLink = (item) => linkTo("item", item.code, userText(labelOf(item)));

export const segmentName = (name) => userText(name.trim() || "(blank)");

export const segmentLink = (name) => linkTo("segment", name, segmentName(name));

// As the views write it.
export const textOf = (subject) =>
  subject.text ??
  membersOf(subject)
    .map(({ item, quantity }) => labelOf(item) + (quantity ? `: ${quantity}` : ""))
    .join(", ");

export const itemsOf = remembering((subject) => {
  const concepts = (job.graph && graphsIn(subject.text)?.flatMap((graph) => graph.concepts)) || [];
  const items = [
    ...membersOf(subject).map(({ item }) => item),
    ...concepts.map(({ type }) => itemCalled(type)),
  ];
  const isRoot = ({ code }) => job.graph_format === "document" && code === "document";
  return [...new Set(items)].filter((item) => item && !isRoot(item));
});

export const mentions = (row, item) =>
  [row.subject, row.antecedent, row.consequent].some((subject) => subject && itemsOf(subject).includes(item));

export const conceptLink = ({ type }, text) =>
  itemCalled(type) ? linkTo("item", type, userText(text)) : userText(text);

function linkedPhrase(phrase) {
  const parts = phrase.map((part) =>
    part.type === undefined ? userText(part) : conceptLink(part, wordFor(part)),
  );
  // A field or an attribute, such as queue=billing, is no quotation.
  return plainPhrase(phrase).includes("=") ? parts : html("q", {}, parts);
}

// A subject's parts, to be joined as the place needs.
export function namesIn(subject) {
  if (job.graph) return phrasesIn(subject.text).map(linkedPhrase);
  if (subject.text !== null) return [userText(subject.text)];
  return membersOf(subject).map(({ item, quantity }) => [
    itemLink(item),
    quantity ? [" ", html("span.quantity", {}, userText(quantity))] : null,
  ]);
}

export const inWords = (subject) => separated(namesIn(subject), " and ");

// Each part on a line of its own.
export const stacked = (...subjects) =>
  subjects.flatMap(namesIn).map((name) => html("span.member", {}, name, " "));
