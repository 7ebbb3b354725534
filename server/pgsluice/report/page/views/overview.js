// The first view: the leading findings, for a reader who knows nothing of mining.
import { addressOf, linkTo } from "../address.js";
import { differencesOf, held, isSeasonal, job, rowsOf, totals } from "../data.js";
import { figures, html, note, section, userText } from "../dom.js";
import { families } from "../families.js";
import { minuteOf, periods, when } from "../moments.js";
import { BASKET, BASKETS, ITEM } from "../names.js";
import { counted, howMany, plural, tally } from "../numbers.js";
import { cards, clusterCard, familyCard, findingRow, segmentCard, themeCard } from "../parts/cards.js";
import { COLUMNS } from "../parts/columns.js";
import { LISTS, tableSection } from "../parts/sections.js";
import { leadingClusters } from "./clusters.js";
import { seasonsExplained } from "./lists.js";
import { allNews, newsExplained, newsList, newsTitle } from "./news.js";
import { notice, omissions } from "./omissions.js";

const SHOWN = 6;

// Paper keeps the first half, which says how much is left out.
const seeAll = (view, shown, total, noun) =>
  html(
    "p.foot",
    {},
    shown > 0 &&
      shown < total &&
      html("span.note", {}, `The first ${shown} of ${howMany(total)} ${plural(noun)}. `),
    html("span.more", {}, linkTo(view, undefined, shown < total ? "See all" : "In full")),
  );

const listed = (list, caption) => totals[list] > 0 && [howMany(totals[list]), caption];

function lede() {
  return [
    note(
      "From ",
      userText(job.source),
      job.checked_at !== null && `, as of ${minuteOf(job.checked_at)} ${job.timezone}`,
      ".",
      job.dated &&
        job.newest !== null &&
        ` The ${BASKETS} run from ${when(job.oldest)} to ${when(job.newest)}.`,
      job.value_column && [
        " Value is the sum of ",
        userText(job.value_column.replace(/\s*,\s*/, " × ")),
        ".",
      ],
    ),
    job.baskets > 0 &&
      figures(
        tally(job.baskets, BASKET),
        tally(totals.themes, "theme"),
        tally(totals.items, ITEM),
        tally(families().length, "family"),
        tally(totals.bundles, "bundle"),
        listed("trends", "rising"),
        listed("declines", "falling"),
        tally(held("segments"), "segment"),
        !held("themes") && tally(totals.clusters, "cluster"),
      ),
  ];
}

function news() {
  const all = allNews().sort((a, b) => isSeasonal(a) - isSeasonal(b));
  if (all.length) {
    return section(
      "news",
      newsTitle(),
      newsExplained(),
      newsList(all.slice(0, SHOWN)),
      all.length > SHOWN && seeAll("news", SHOWN, all.length, "change"),
    );
  }
  const latest = [...rowsOf("trends"), ...rowsOf("declines")]
    .filter((change) => !isSeasonal(change))
    .sort((a, b) => b.onset - a.onset)
    .slice(0, 4);
  return (
    periods.length > 1 &&
    section(
      "news",
      newsTitle(),
      note(
        "Nothing has clearly changed since then.",
        latest.length > 0 && " These are the latest changes before it.",
      ),
      newsList(latest),
    )
  );
}

const themes = () =>
  section(
    "themes",
    `What the ${BASKETS} are about`,
    note("The largest themes.", periods.length > 1 && " Each line shows the theme’s share over time."),
    cards(rowsOf("themes").slice(0, 9).map(themeCard)),
    seeAll("themes", 9, held("themes"), "theme"),
  );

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
    seeAll("insights", SHOWN, all.length, "family"),
  );
}

const firstRows = (rows, most) =>
  html(
    "ul.changes",
    {},
    rows.slice(0, most).map((row) => findingRow(row)),
  );

// Seasonal ones are only counted, as they tell nothing new.
function changes(list, noun) {
  const { title } = LISTS[list];
  const [real, seasonal] = [false, true].map((is) => rowsOf(list).filter((row) => isSeasonal(row) === is));
  const href = `${addressOf(list)}?${list}.nature=seasonal`;
  return section(
    list,
    title,
    note(
      real.length
        ? `Share of ${BASKETS} over time. The dashes mark when the change began.`
        : `Nothing is clearly ${title.toLowerCase()}${seasonal.length ? " but for the season" : ""}.`,
      list === "trends" && seasonsExplained(real),
    ),
    firstRows(real, SHOWN),
    seasonal.length > 0 &&
      html(
        "p.seasons",
        {},
        html("a", { href }, counted(seasonal.length, `seasonal ${noun}`)),
        ", as a year ago.",
      ),
    real.length > 0 && seeAll(list, Math.min(SHOWN, real.length), held(list), noun),
  );
}

const offers = (list, noun) =>
  held(list) > 0 &&
  section(
    list,
    LISTS[list].title,
    note(LISTS[list].explained),
    firstRows(rowsOf(list), 3),
    seeAll(list, 3, held(list), noun),
  );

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
    seeAll("segments", Math.min(SHOWN, differing.length), held("segments"), "segment"),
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
      seeAll("clusters", leading.length, held("clusters"), "cluster"),
    )
  );
}

export const overview = () => ({
  title: userText(job.job),
  parts: [
    lede(),
    news(),
    held("themes") > 0 ? themes() : together(),
    periods.length > 1 && html("div.pair", {}, changes("trends", "rise"), changes("declines", "fall")),
    held("themes") > 0 && held("insights") > 0 && together(),
    html("div.pair", {}, offers("bundles", "bundle"), offers("follow_ups", "follow-up")),
    held("segments") > 0 && segments(),
    !held("themes") && clusters(),
    !held("insights") &&
      !job.graph &&
      tableSection("items", `The commonest ${plural(ITEM)}`, rowsOf("items"), COLUMNS.items),
    omissions(),
  ],
});
