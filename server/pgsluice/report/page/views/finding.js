// The page of one finding, at the address of its id.
import { linkTo } from "../address.js";
import {
  clusterCalled,
  confidenceOf,
  findingCalled,
  isSeasonal,
  job,
  restSupportOf,
  rowsOf,
  subjectsOf,
  supportOf,
} from "../data.js";
import { figures, html, note, section, userText } from "../dom.js";
import { hasRelations } from "../forms.js";
import { when } from "../moments.js";
import { BASKET, BASKETS, inWords, itemsOf, segmentLink, stacked } from "../names.js";
import { money, number, percent, ratio, tally } from "../numbers.js";
import { changeOf, otherPhrases } from "../parts/cards.js";
import { COLUMNS, natureTag } from "../parts/columns.js";
import { drawing, ruleDrawing } from "../parts/drawing.js";
import { findingExamples } from "../parts/examples.js";
import { LISTS, tableSection, timelineSection } from "../parts/sections.js";
import { rangesOf, sideShown } from "../ranges.js";
import { headline } from "../sentences.js";
import { itemsSection } from "./lists.js";

const valued = (value, caption) => value !== null && [money(value), caption];

// Each of these gives what is special about one type: its `facts`, and any `title`, `beside` and `parts`.
function insightPage(insight) {
  const clusters = [...new Set([insight.antecedent_cluster, insight.consequent_cluster].map(clusterCalled))];
  const drawn = job.graph && ruleDrawing(insight);
  return {
    beside: linkTo("family", insight.family, "Its family"),
    facts: [
      [number(insight.count), `${BASKETS} have both`],
      [number(insight.antecedent_count), "have the first"],
      [percent(confidenceOf(insight)), "of those have both"],
      insight.lift !== null && [ratio(insight.lift), "as often as by chance"],
      valued(insight.value, "in value together"),
    ],
    parts: [
      insight.quantity_from &&
        tableSection("ranges", "What the quantities mean", rangesOf(insight), COLUMNS.ranges),
      findingExamples(insight),
      timelineSection(insight),
      drawn && section("description", "As graphs", drawn),
      tableSection("clusters", "Clusters", clusters.filter(Boolean), COLUMNS.clusters),
    ],
  };
}

const changePage = (change) => ({
  beside: natureTag(change),
  facts: [
    [percent(change.support_before), `before ${when(change.onset)}`],
    [percent(change.support_after), "since"],
    [percent(change.support_now), "lately"],
    change.support_year_ago !== null && [
      percent(change.support_year_ago),
      `a year ago${isSeasonal(change) ? " too" : ""}`,
    ],
    valued(change.value, "in value, all told"),
  ],
  parts: [
    timelineSection(change),
    findingExamples(change),
    job.graph &&
      hasRelations(change.subject) &&
      section("description", "As a graph", drawing(change.subject)),
  ],
});

function themePage(theme) {
  const [change, others] = [changeOf((subject) => subject === theme.subject), otherPhrases(theme)];
  return {
    title: userText(theme.theme),
    facts: [tally(theme.size, BASKET), [percent(theme.size / job.baskets), "of all"]],
    parts: [
      others.length > 0 && note("Also put as ", others, "."),
      findingExamples(theme),
      timelineSection(change ?? theme, change && html("p", {}, headline(change))),
    ],
  };
}

const PAGES = {
  themes: themePage,
  insights: insightPage,
  trends: changePage,
  declines: changePage,
  bundles: (bundle) => ({
    facts: [
      [number(bundle.count), `${BASKETS} have them all`],
      [ratio(bundle.count / bundle.expected_count), "as often as by chance"],
      valued(bundle.value, "in value together"),
      valued(bundle.extra_value, "of it beyond chance"),
    ],
    parts: [timelineSection(bundle)],
  }),
  follow_ups: (row) => ({
    title: [inWords(row.antecedent), ", then ", inWords(row.consequent)],
    facts: [
      [number(row.antecedent_count), "customers bought the first"],
      [number(row.count), "went on to the second"],
      [ratio(row.lift), "as many as expected"],
      [number(row.median_days), `${job.dated ? "days" : "units of time"} later, typically`],
    ],
  }),
  differences: (row) => ({
    title: [stacked(row.subject), " in ", segmentLink(row.segment)],
    facts: [
      [percent(supportOf(row)), "there"],
      [percent(restSupportOf(row)), "elsewhere"],
      valued(row.value, "in value there"),
    ],
  }),
};

// A link from an earlier report may lead to a finding that has since left its list.
function formerFinding(id) {
  const event = rowsOf("news").find((row) => row.finding_id === id);
  return {
    title: "Not among this report’s findings",
    parts: [
      event && html("p.lead", {}, headline(event)),
      note("It has ended, or has slipped out of its list. If it comes back, this address will hold again."),
    ],
  };
}

export function findingView(key) {
  if (!/^\d+$/.test(key)) return null;
  const { list, row } = findingCalled(Number(key)) ?? {};
  if (!row) return formerFinding(Number(key));
  const { title, beside, facts, parts } = PAGES[list](row);
  return {
    above: [
      linkTo(LISTS[list].view, undefined, LISTS[list].title),
      ` · No. ${number(row.rank)}`,
      beside && [" · ", beside],
    ],
    title: title ?? subjectsOf(row).map((side) => sideShown(row, side)),
    parts: [
      html("p.lead", {}, headline(row)),
      figures(...facts),
      parts,
      itemsSection([...new Set(subjectsOf(row).flatMap(itemsOf))]),
    ],
  };
}
