// The lists of insights, trends and declines, and the page of each finding and family.
import { changeSetting, linkTo, setting } from "../address.js";
import { clusterCalled, job, rowsOf } from "../data.js";
import { figures, fill, html, note, section } from "../dom.js";
import { families } from "../families.js";
import { hasRelations } from "../forms.js";
import { when } from "../moments.js";
import { BASKETS, ITEM, inWords, itemsOf, stacked } from "../names.js";
import { capital, counted, money, number, percent, plural, ratio, tally } from "../numbers.js";
import { cards, familyCard } from "../parts/cards.js";
import { COLUMNS } from "../parts/columns.js";
import { drawing, ruleDrawing } from "../parts/drawing.js";
import { examplesSection } from "../parts/examples.js";
import { MEASURES_EXPLAINED, tableSection, timelineSection } from "../parts/sections.js";
import { table } from "../parts/table.js";
import { headline } from "../sentences.js";

const CHANGE_TITLES = { trend: "Rising", decline: "Falling" };

const ranked = (view, key) => rowsOf(`${view}s`).find(({ rank }) => rank === Number(key));

const itemsSection = (items) => tableSection("items", capital(plural(ITEM)), items, COLUMNS.items);

function familyCards() {
  const list = cards([]);
  const shown = () => Number(setting("families")) || 12;
  const refresh = () => {
    fill(list, families().slice(0, shown()).map(familyCard));
    more.hidden = shown() >= families().length;
  };
  const showMore = () => {
    changeSetting("families", shown() + 24);
    refresh();
  };
  const more = html("button", { type: "button", click: showMore }, "Show more families");
  refresh();
  return [list, html("div.foot", {}, more)];
}

export const insightsView = () => ({
  title: "What goes together",
  parts: [
    section("families", counted(families().length, "family"), familyCards()),
    section(
      "insights",
      "Every finding",
      note(MEASURES_EXPLAINED),
      table("insights", rowsOf("insights"), COLUMNS.insights),
    ),
  ],
});

export const changesView = (view) => ({
  title: CHANGE_TITLES[view],
  parts: [
    note(
      `What has clearly become ${view === "trend" ? "more" : "less"} common and still is, with its share of ${BASKETS} before the change, after it and lately.`,
    ),
    html("section", {}, table(`${view}s`, rowsOf(`${view}s`), COLUMNS.changes(view))),
  ],
});

export function familyView(key) {
  const family = families().find(({ id }) => id === Number(key));
  if (!family) return null;
  const { insights, items, value } = family;
  return {
    above: linkTo("insights", undefined, "What goes together"),
    title: ["The family of ", inWords(insights[0].antecedent)],
    parts: [
      figures(
        tally(items.length, ITEM),
        tally(insights.length, "finding"),
        value !== null && [money(value), "in value"],
      ),
      tableSection("insights", "What goes together", insights, COLUMNS.insights, MEASURES_EXPLAINED),
      itemsSection(items),
    ],
  };
}

export function insightView(key) {
  const insight = ranked("insight", key);
  if (!insight) return null;
  const sides = [insight.antecedent, insight.consequent];
  const clusters = [...new Set([insight.antecedent_cluster, insight.consequent_cluster].map(clusterCalled))];
  const drawn = job.graph && ruleDrawing(insight);
  return {
    above: [
      linkTo("insights", undefined, "What goes together"),
      " · ",
      linkTo("family", insight.family, "Its family"),
    ],
    title: stacked(...sides),
    parts: [
      html("p.lead", {}, headline(insight)),
      figures(
        [number(insight.count), `${BASKETS} have both`],
        [number(insight.antecedent_count), "have the first"],
        insight.lift !== null && [ratio(insight.lift), "as often as by chance"],
        insight.value !== null && [money(insight.value), "in value together"],
      ),
      drawn && section("description", "As graphs", drawn),
      examplesSection(insight),
      timelineSection(insight),
      itemsSection([...new Set(sides.flatMap(itemsOf))]),
      tableSection("clusters", "Clusters", clusters.filter(Boolean), COLUMNS.clusters),
    ],
  };
}

export function changeView(view, key) {
  const change = ranked(view, key);
  if (!change) return null;
  return {
    above: linkTo(`${view}s`, undefined, CHANGE_TITLES[view]),
    title: stacked(change.subject),
    parts: [
      html("p.lead", {}, headline(change)),
      figures(
        [percent(change.support_before), `before ${when(change.onset)}`],
        [percent(change.support_after), "since"],
        [percent(change.support_now), "lately"],
        change.value !== null && [money(change.value), "in value, all told"],
      ),
      timelineSection(change, note("The level lines are its share before and after the change.")),
      job.graph &&
        hasRelations(change.subject) &&
        section("description", "As a graph", drawing(change.subject)),
      examplesSection(change),
      itemsSection(itemsOf(change.subject)),
    ],
  };
}
