// The first view: the leading findings, for a reader who knows nothing of mining.
import { linkTo } from "../address.js";
import { differencesOf, held, job, rowsOf, totals } from "../data.js";
import { figures, html, note, section, userText } from "../dom.js";
import { families } from "../families.js";
import { minuteOf, periodStart, periods, periodUnit } from "../moments.js";
import { BASKET, BASKETS, ITEM } from "../names.js";
import { counted, number, plural, tally } from "../numbers.js";
import { cards, changeRow, clusterCard, familyCard, segmentCard } from "../parts/cards.js";
import { COLUMNS } from "../parts/columns.js";
import { tableSection } from "../parts/sections.js";
import { leadingClusters } from "./clusters.js";
import { notice, omissions } from "./omissions.js";

const SHOWN = 6;

const seeAll = (view, text) => html("p.more", {}, linkTo(view, undefined, text));

function lede() {
  const span =
    periods.length > 1 &&
    job.dated &&
    ` By ${periodUnit}, from ${periodStart(periods[0].start)} to ${periodStart(periods.at(-1).start)}.`;
  return [
    note(
      "From ",
      userText(job.source),
      job.checked_at !== null && `, as of ${minuteOf(job.checked_at)} ${job.timezone}`,
      ".",
      span,
      job.value_column && [
        " Value is the sum of ",
        userText(job.value_column.replace(/\s*,\s*/, " × ")),
        ".",
      ],
    ),
    job.baskets > 0 &&
      figures(
        tally(job.baskets, BASKET),
        tally(totals.items, ITEM),
        tally(families().length, "family"),
        tally(totals.trends, "rising", "rising"),
        tally(totals.declines, "falling", "falling"),
        tally(held("segments"), "segment"),
        tally(totals.clusters, "cluster"),
      ),
  ];
}

function whyNothing() {
  if (job.checked_at === null) {
    const ask = ["Use ", html("code", {}, "pgsluice run"), " or ", html("code", {}, "pgsluice serve"), "."];
    return ["This job has no results yet. ", !job.error && ask];
  }
  if (totals.patterns) return "Nothing goes together more often than chance would have it.";
  return notice ? userText(notice) : "Nothing is common enough to tell.";
}

function together() {
  const all = families();
  if (!all.length)
    return section(
      "families",
      totals.patterns ? "What goes together" : "Nothing to show",
      html("p", {}, whyNothing()),
    );
  return section(
    "families",
    "What goes together",
    note(
      `Families of things that are in the same ${BASKETS} more often than chance explains.`,
      periods.length > 1 && " Each line shows how often, over time.",
    ),
    cards(all.slice(0, SHOWN).map(familyCard)),
    seeAll("insights", all.length > SHOWN ? `All ${counted(all.length, "family")}` : "As a table"),
  );
}

function changes(view, title) {
  const all = rowsOf(`${view}s`);
  return section(
    `${view}s`,
    title,
    note(
      all.length
        ? `Share of ${BASKETS} over time. The dashes mark when the change began.`
        : `Nothing is clearly ${title.toLowerCase()}.`,
    ),
    html(
      "ul.changes",
      {},
      all.slice(0, SHOWN).map((change) => changeRow(view, change)),
    ),
    all.length > 0 &&
      seeAll(
        `${view}s`,
        all.length > SHOWN ? `All ${number(all.length)} ${title.toLowerCase()}` : "As a table",
      ),
  );
}

function segments() {
  const differing = rowsOf("segments").filter(({ name }) => differencesOf(name).length);
  return section(
    "differences",
    ["How segments differ, by ", userText(job.segment_column)],
    note(
      differing.length
        ? `A thing’s share of the ${BASKETS} there, against all others.`
        : "No segment clearly differs from the rest.",
    ),
    cards(differing.slice(0, SHOWN).map(segmentCard)),
    seeAll("segments", `All ${counted(held("segments"), "segment")}`),
  );
}

function clusters() {
  const leading = leadingClusters(SHOWN);
  return (
    leading.length > 0 &&
    section(
      "clusters",
      `What many ${BASKETS} share`,
      cards(leading.map(clusterCard)),
      seeAll("clusters", `All ${counted(held("clusters"), "cluster")}`),
    )
  );
}

export const overview = () => ({
  title: userText(job.job),
  parts: [
    lede(),
    together(),
    periods.length > 1 && html("div.pair", {}, changes("trend", "Rising"), changes("decline", "Falling")),
    held("segments") > 0 && segments(),
    clusters(),
    !held("insights") &&
      !job.graph &&
      tableSection("items", `The commonest ${plural(ITEM)}`, rowsOf("items"), COLUMNS.items),
    omissions(),
  ],
});
