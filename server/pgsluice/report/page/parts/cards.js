// Findings as cards: a name, a sentence and a small picture.
import { findingLink, linkTo } from "../address.js";
import { differencesOf, job, restSupportOf, rowsOf, subjectsOf, supportOf } from "../data.js";
import { html, note, separated, userText } from "../dom.js";
import { valueTitle } from "../families.js";
import { BASKET, BASKETS, inWords, itemLink, itemsOf, segmentLink, stacked, themeLink } from "../names.js";
import { counted, number, percent } from "../numbers.js";
import { basketCount, headline, worth } from "../sentences.js";
import { natureTag } from "./columns.js";
import { drawing, isDrawn, ruleDrawing } from "./drawing.js";
import { quotations } from "./examples.js";
import { hasTimeline, smallTimeline } from "./timeline.js";

const OTHERS_NAMED = 3;

export const cards = (list) => html("ul.cards", {}, list);

const timelineLink = (row) =>
  hasTimeline(row.subject) && html("div.picture", {}, findingLink(row, smallTimeline(row)));

function relatives(family) {
  const [lead] = family.insights;
  const named = subjectsOf(lead).flatMap(itemsOf);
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
  const more =
    family.insights.length > 1
      ? linkTo("family", family.id, `The family’s ${counted(family.insights.length, "finding")}`)
      : findingLink(lead, "More on this");
  return html(
    "li.card",
    {},
    html("p.sentence", {}, headline(lead)),
    isDrawn ? ruleDrawing(lead) : relatives(family),
    quotations(lead)[0],
    html(
      "div.end",
      {},
      timelineLink(lead),
      html("p.note", {}, worth(family.value, valueTitle(family))),
      html("p.more", {}, more),
    ),
  );
}

export function findingRow(row, label = row.nature && [natureTag(row), " ", worth(row.value)]) {
  const more = row.rank && html("span.more", {}, findingLink(row, "More"));
  const sentence = html("p.sentence", {}, headline(row), !label && [" ", more]);
  const after = label && html("p.after", {}, label, " ", more);
  return html("li", {}, html("div", {}, sentence, after), row.nature && timelineLink(row));
}

// The latest trend or decline of a subject.
export const changeOf = (isAbout) =>
  [...rowsOf("trends"), ...rowsOf("declines")]
    .filter(({ subject }) => isAbout(subject))
    .sort((a, b) => b.onset - a.onset)[0];

export const otherPhrases = ({ theme, phrases }) =>
  separated(
    phrases.filter((phrase) => phrase !== theme).map((phrase) => html("q", {}, userText(phrase))),
    ", ",
  );

export function themeCard(theme) {
  const change = changeOf((subject) => subject === theme.subject);
  const quoted = quotations(theme).slice(0, 2);
  return html(
    "li.card",
    {},
    html("div.apart", {}, html("h3", {}, themeLink(theme)), change && natureTag(change)),
    quoted.length ? quoted : note(otherPhrases(theme)),
    html(
      "div.end",
      {},
      timelineLink(change ?? theme),
      html(
        "p.more",
        {},
        findingLink(theme, `${counted(theme.size, BASKET)}, ${percent(theme.size / job.baskets)} of all`),
      ),
    ),
  );
}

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
