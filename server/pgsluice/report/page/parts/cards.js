// Findings as cards: a name, a sentence and a small picture.
import { linkTo } from "../address.js";
import { differencesOf, job, restSupportOf, supportOf } from "../data.js";
import { html, note } from "../dom.js";
import { BASKETS, inWords, itemLink, itemsOf, namesIn, segmentLink, stacked, textOf } from "../names.js";
import { counted, number, percent } from "../numbers.js";
import { basketCount, headline, worth } from "../sentences.js";
import { drawing, isDrawn, ruleDrawing } from "./drawing.js";
import { quotations } from "./examples.js";
import { hasTimeline, smallTimeline } from "./timeline.js";

const OTHERS_NAMED = 3;

export const cards = (list) => html("ul.cards", {}, list);

const timelineLink = (view, row) =>
  hasTimeline(row.subject) && html("div.picture", {}, linkTo(view, row.rank, smallTimeline(row)));

function relatives(family) {
  const [lead] = family.insights;
  const named = [lead.antecedent, lead.consequent].flatMap(itemsOf);
  const others = family.items.filter((item) => !named.includes(item));
  const listed = others.slice(0, OTHERS_NAMED).map((item) => html("li", {}, itemLink(item)));
  const rest = others.length - listed.length;
  return (
    others.length > 0 &&
    html(
      "div.relatives",
      {},
      "In the same family",
      html("ul", {}, listed, rest > 0 && html("li", {}, `and ${number(rest)} more`)),
    )
  );
}

export function familyCard(family) {
  const [lead] = family.insights;
  const sides = [lead.antecedent, lead.consequent];
  // The heading has just given the names. Long ones would crowd out the figures.
  const isLongPair =
    sides.every((side) => namesIn(side).length === 1) && sides.map(textOf).join("").length > 32;
  const more =
    family.insights.length > 1
      ? linkTo("family", family.id, `The family’s ${counted(family.insights.length, "finding")}`)
      : linkTo("insight", lead.rank, "More on this");
  return html(
    "li.card",
    {},
    html("h3", {}, stacked(...sides)),
    html("p", {}, isLongPair ? headline(lead, "the first", "the second") : headline(lead)),
    isDrawn ? [ruleDrawing(lead), quotations(lead)[0]] : relatives(family),
    html(
      "div.end",
      {},
      timelineLink("insight", lead),
      html("p.note", {}, worth(family.value, "Family’s value")),
      html("p.more", {}, more),
    ),
  );
}

export const changeRow = (view, change) =>
  html(
    "li",
    {},
    html(
      "div",
      {},
      html("h3", {}, stacked(change.subject)),
      html("p", {}, headline(change, "It"), " ", worth(change.value)),
    ),
    timelineLink(view, change),
  );

export function segmentCard({ name, baskets }) {
  const differences = differencesOf(name);
  const shown = differences.slice(0, 3);
  const top = Math.max(...shown.flatMap((difference) => [supportOf(difference), restSupportOf(difference)]));
  const bar = (kind, title, share) => [
    html("span", {}, title),
    html(`span.bar.${kind}`, { style: `width:${(100 * share) / top}%` }),
    html("b", {}, percent(share)),
  ];
  return html(
    "li.card",
    {},
    html("div.apart", {}, html("h3", {}, segmentLink(name)), note(basketCount(baskets))),
    shown.map((each) =>
      html(
        "div.difference",
        {},
        html("div.apart", {}, html("p", {}, stacked(each.subject)), worth(each.value)),
        html(
          "div.bars",
          {},
          bar("here", "There", supportOf(each)),
          bar("rest", "Elsewhere", restSupportOf(each)),
        ),
      ),
    ),
    html(
      "p.more.end",
      {},
      linkTo(
        "segment",
        name,
        differences.length > 1 ? `Its ${number(differences.length)} differences` : "More on this",
      ),
    ),
  );
}

export const clusterCard = ({ id, subject, size }) =>
  html(
    "li.card",
    {},
    html("h3", {}, inWords(subject)),
    isDrawn && drawing(subject),
    html(
      "div.end",
      {},
      html(
        "p.more",
        {},
        linkTo("cluster", id, `${number(size)} ${BASKETS}, ${percent(size / job.baskets)} of all`),
      ),
    ),
  );
