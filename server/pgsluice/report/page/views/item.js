// The page of one item.
import { linkTo } from "../address.js";
import { held, itemCalled, job, limits, membersOf, partnersOf, rowsOf } from "../data.js";
import { figures, html, note, section, userText } from "../dom.js";
import { periods } from "../moments.js";
import { BASKET, BASKETS, ITEM, inWords, itemsOf, labelOf, mentions } from "../names.js";
import { capital, money, number, percent, plural, tally } from "../numbers.js";
import { COLUMNS, segmentColumn } from "../parts/columns.js";
import { findingSections, tableSection, timelineSection } from "../parts/sections.js";
import { termsChart } from "../parts/terms.js";
import { phrasesIn } from "../phrases.js";
import { headline } from "../sentences.js";

// Whether a subject is this item and no more, in any quantity. For documents, that is a field with this value.
function isJust(subject, item) {
  if (!job.graph) return subject.members.length === 1 && rowsOf("items")[subject.members[0]] === item;
  const concepts = phrasesIn(subject.text)
    .flat()
    .filter(({ type }) => type !== undefined);
  return concepts.length === 1 && concepts[0].type === item.code && concepts[0].referent === undefined;
}

function overTime(item) {
  const own = (table) => rowsOf(table).filter(({ subject }) => isJust(subject, item));
  const [change] = [...own("trends"), ...own("declines")].sort((a, b) => b.onset - a.onset);
  const [timeline] = own("timelines");
  if (timeline) {
    const row = change ?? timeline;
    const field = job.graph_format === "document" && note(inWords(row.subject));
    return timelineSection(row, field, change && html("p", {}, headline(change, "It")));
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
  const remark = `How often the ${BASKETS} with it also have each of these, and how many times more often that is than chance.`;
  return tableSection("partners", "Its partners", partnersOf(item), COLUMNS.partners, remark);
}

export function itemView(code) {
  const item = itemCalled(code);
  if (!item) return null;
  const place = rowsOf("items").indexOf(item) + 1;
  const about = (table) => rowsOf(table).filter((row) => mentions(row, item));
  const inSegments = rowsOf("segment_items").filter(({ subject }) => membersOf(subject)[0]?.item === item);
  // The item's own name would be the same in every row, unless it has terms.
  const segmentColumns = [
    { ...segmentColumn, choice: false },
    ...COLUMNS.segmentItems.slice(job.fuzzy ? 0 : 1),
  ];
  const clusters = rowsOf("clusters").filter(({ subject }) => itemsOf(subject).includes(item));
  return {
    above: [
      linkTo("items", undefined, capital(plural(ITEM))),
      item.label !== null && [" · code ", userText(item.code)],
    ],
    title: userText(labelOf(item)),
    parts: [
      figures(
        tally(item.count, BASKET),
        [percent(item.count / job.baskets), "of all"],
        item.value !== null && [money(item.value), "in value"],
        place <= limits.items && [`No. ${number(place)}`, `by ${BASKETS}`],
      ),
      overTime(item),
      partners(item, place),
      findingSections((row) => mentions(row, item)),
      item.terms && section("terms", "How its quantities are counted", termsChart(item)),
      tableSection("segments", "The segments where it is common", inSegments, segmentColumns),
      tableSection("clusters", "Its clusters", clusters, COLUMNS.clusters),
      tableSection("rules", "All its rules, for specialists", about("rules"), COLUMNS.rules),
    ],
  };
}
