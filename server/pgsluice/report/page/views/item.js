// The page of one item.
import { linkTo } from "../address.js";
import { held, itemCalled, job, limits, membersOf, rowsOf } from "../data.js";
import { figures, html, note, section, separated, tag, userText } from "../dom.js";
import { periods, when } from "../moments.js";
import { BASKET, BASKETS, clusterOf, ITEM, inWords, itemLink, labelOf, mentions } from "../names.js";
import { capital, exact, money, number, percent, plural, tally } from "../numbers.js";
import { changeOf } from "../parts/cards.js";
import { COLUMNS, isOffOffer } from "../parts/columns.js";
import { clusterExamples, rareExamples } from "../parts/examples.js";
import { findingSections, tableSection, tellingRows, timelineSection } from "../parts/sections.js";
import { termsChart } from "../parts/terms.js";
import { phrasesIn } from "../phrases.js";
import { headline } from "../sentences.js";

// How many a job keeps for each item.
const MOST_PARTNERS = 20;

// Whether a subject is this item and no more, in any quantity. For documents, that is a field with this value.
function isJust(subject, item) {
  if (!job.graph) return subject.members.length === 1 && rowsOf("items")[subject.members[0]] === item;
  const concepts = phrasesIn(subject.text)
    .flat()
    .filter((part) => typeof part !== "string");
  return concepts.length === 1 && concepts[0].type === item.code && concepts[0].referent === undefined;
}

function overTime(item) {
  const change = changeOf((subject) => isJust(subject, item));
  const timeline = rowsOf("timelines").find(({ subject }) => isJust(subject, item));
  if (timeline) {
    const row = change ?? timeline;
    const field = job.graph_format === "document" && note(inWords(row.subject));
    return timelineSection(row, field, change && html("p", {}, headline(change)));
  }
  return (
    periods.length > 1 &&
    section(
      "timeline",
      `Share of ${BASKETS} over time`,
      note(
        `The job keeps that for the commonest ${plural(ITEM)}, and for those that are rising or falling. For any other, use `,
        html("code", {}, "pgsluice explain"),
        ".",
      ),
    )
  );
}

function partners(item, place) {
  if (held("partners") && place > limits.partnered) {
    return section(
      "partners",
      "Its partners",
      note(`This file holds those of the ${number(limits.partnered)} commonest items.`),
    );
  }
  const own = (table) => rowsOf(table).filter((row) => row.item === item);
  const remark = `How often the ${BASKETS} with it also have each of these, and how many times more often that is than chance.`;
  const title = own("partners").length < MOST_PARTNERS ? "Its partners" : `Its top ${MOST_PARTNERS} partners`;
  return [
    tableSection("partners", title, own("partners"), COLUMNS.partners, remark),
    tableSection(
      "substitutes",
      "What to offer instead",
      own("substitutes"),
      COLUMNS.substitutes,
      "The best few among what is on offer, the closest first.",
    ),
  ];
}

function buying({ customers, repeaters, repeat_days: gap, usual_quantities: usual }) {
  const facts = [
    tally(customers, "customer"),
    customers > 0 &&
      repeaters !== null && [
        percent(repeaters / customers),
        `bought it again ${job.dated ? "on another day" : "later"}`,
      ],
    gap !== null && [number(gap), `${job.dated ? "days" : "units of time"} between purchases, typically`],
    usual && [
      usual.map(exact).join(" · "),
      usual.length > 1 ? "usual quantities, the commonest first" : "usual quantity",
    ],
  ];
  return facts.some(Boolean) && section("buying", "How it is bought", figures(...facts));
}

function examplesOf(item) {
  const pattern = rowsOf("patterns").find((row) => row.count === item.count && isJust(row.subject, item));
  const cluster = pattern && clusterOf(pattern.subject);
  return cluster ? clusterExamples(cluster) : rareExamples(item.code);
}

// "arrive" and "not arrive" are two concepts, and a reader who looks up one wants to know of the other.
function opposites({ code }) {
  const plain = code.replace(/^not? /, "");
  const others = [plain, `not ${plain}`, `no ${plain}`]
    .filter((each) => each !== code)
    .map(itemCalled)
    .filter(Boolean);
  return (
    others.length > 0 && html("p.opposites", {}, "See also ", separated(others.map(itemLink), " and "), ".")
  );
}

export function itemView(code) {
  const item = itemCalled(code);
  if (!item) return null;
  const place = rowsOf("items").indexOf(item) + 1;
  const isAbout = (row) => mentions(row, item);
  const inSegments = rowsOf("segment_items").filter(({ subject }) => membersOf(subject)[0]?.item === item);
  // Categories and attributes are not for sale, and have no partners.
  const isOffered =
    job.item_column !== null && item.on_offer && rowsOf("partners").some((row) => row.item === item);
  return {
    above: [
      linkTo("items", undefined, capital(plural(ITEM))),
      item.label !== null && [" · code ", userText(item.code)],
      isOffOffer(item)
        ? [" · ", tag("falling", "not on offer")]
        : isOffered && [" · ", tag("rising", "on offer")],
    ],
    title: userText(labelOf(item)),
    parts: [
      figures(
        tally(item.count, BASKET),
        [percent(item.count / job.baskets), "of all"],
        item.value !== null && [money(item.value), "in value"],
        place <= limits.items && [`No. ${number(place)}`, `by ${BASKETS}`],
        item.last_seen !== null && [when(item.last_seen), "last seen"],
      ),
      job.graph && [opposites(item), examplesOf(item)],
      overTime(item),
      buying(item),
      partners(item, place),
      findingSections(isAbout),
      item.terms && section("terms", "How its quantities are counted", termsChart(item)),
      tableSection("segments", "The segments where it is common", inSegments, COLUMNS.itemSegments),
      tableSection(
        "clusters",
        "Its clusters, for specialists",
        tellingRows("clusters", isAbout),
        COLUMNS.clusters,
      ),
      tableSection("rules", "Its rules, for specialists", tellingRows("rules", isAbout), COLUMNS.rules),
    ],
  };
}
