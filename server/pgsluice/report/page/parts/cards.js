// Findings as cards: a name, a sentence and a small picture.
import { linkTo } from "../address.js";
import { job, restSupportOf, supportOf } from "../data.js";
import { html, note } from "../dom.js";
import { BASKETS, ITEM, inWords, itemLink, itemsOf, segmentLink, stacked } from "../names.js";
import { counted, number, percent } from "../numbers.js";
import { basketCount, changeSentence, ruleSentence, worth } from "../sentences.js";
import { drawing, ruleDrawing } from "./drawing.js";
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
  const isPair = lead.antecedent.members.length === 1 && lead.consequent.members.length === 1;
  const sentence = job.graph || !isPair ? ruleSentence(lead) : ruleSentence(lead, "the first", "the second");
  const more =
    family.insights.length > 1
      ? ["family", family.id, `This family’s ${counted(family.insights.length, "finding")}`]
      : ["insight", lead.rank, "More on this"];
  return html(
    "li.card",
    {},
    html("h3", {}, stacked(lead.antecedent, lead.consequent)),
    html("p", {}, sentence),
    job.graph ? ruleDrawing(lead) : relatives(family),
    html(
      "div.end",
      {},
      timelineLink("insight", lead),
      note(
        `Together in ${basketCount(lead.count)}. `,
        worth(family.value, `Value of the family’s ${counted(family.items.length, ITEM)}`),
      ),
      html("p.more", {}, linkTo(...more)),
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
      html("p", {}, changeSentence(change), " ", worth(change.value)),
    ),
    timelineLink(view, change),
  );

export function differenceBars(difference) {
  const shares = [supportOf(difference), restSupportOf(difference)];
  const bar = (kind, name, share) => [
    html("span", {}, name),
    html(`span.bar.${kind}`, { style: `width:${(100 * share) / Math.max(...shares)}%` }),
    html("b", {}, percent(share)),
  ];
  return html("div.bars", {}, bar("here", "There", shares[0]), bar("rest", "Elsewhere", shares[1]));
}

export const segmentCard = (name, differences) =>
  html(
    "li.card",
    {},
    html("h3", {}, segmentLink(name)),
    note(`${basketCount(differences[0].baskets)}, ${counted(differences.length, "difference")}`),
    differences
      .slice(0, 3)
      .map((each) =>
        html(
          "div.difference",
          {},
          html("p", {}, stacked(each.subject)),
          differenceBars(each),
          each.value !== null && note(worth(each.value, "Value there")),
        ),
      ),
  );

export const clusterCard = ({ id, subject, size }) =>
  html(
    "li.card",
    {},
    html("h3", {}, inWords(subject)),
    drawing(subject),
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
