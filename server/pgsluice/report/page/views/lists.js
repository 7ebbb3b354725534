// The lists of findings, and the page of each family.
import { linkTo } from "../address.js";
import { job, rowsOf } from "../data.js";
import { figures, note, section } from "../dom.js";
import { families, valueTitle } from "../families.js";
import { BASKETS, ITEM, inWords } from "../names.js";
import { capital, FULL_LIST, money, number, plural, tally } from "../numbers.js";
import { familyCard, themeCard } from "../parts/cards.js";
import { COLUMNS } from "../parts/columns.js";
import { LISTS, listSection, tableSection } from "../parts/sections.js";
import { table } from "../parts/table.js";

export const itemsSection = (items) => tableSection("items", capital(plural(ITEM)), items, COLUMNS.items);

export const wholeListTitle = (list) =>
  rowsOf(list).length === FULL_LIST ? `The top ${number(FULL_LIST)} findings` : "Every finding";

const wholeList = (list, ...remarks) =>
  section(list, wholeListTitle(list), note(remarks), table(list, rowsOf(list), COLUMNS[list]));

export const listView = (list, ...remarks) => ({
  title: LISTS[list].title,
  parts: [wholeList(list, LISTS[list].explained, remarks)],
});

export const themesView = () => ({
  title: LISTS.themes.title,
  parts: [
    section(
      "themes",
      `What the ${BASKETS} are about`,
      note("They are grouped by meaning, and each is in one theme at most."),
      table("themes", rowsOf("themes"), COLUMNS.themes, { firstRows: 24, card: themeCard, noun: "theme" }),
    ),
  ],
});

export const insightsView = () => ({
  title: LISTS.insights.title,
  parts: [
    section(
      "families",
      "Families",
      note("Each gathers the findings about one group of related things, and shows the strongest."),
      table("families", families(), COLUMNS.families, { firstRows: 12, card: familyCard, noun: "family" }),
    ),
    wholeList("insights", LISTS.insights.explained),
  ],
});

export const bundlesView = () =>
  listView(
    "bundles",
    job.value_column
      ? ` They are in order of their value beyond chance: that of their lines in the extra ${BASKETS}.`
      : ` They are in order of their ${BASKETS} beyond chance.`,
  );

// A season is known by the year before, so these changes may hide one.
export function seasonsExplained(changes) {
  const unsure = changes.filter((change) => change.support_year_ago === null).length;
  const which = unsure === changes.length ? "These" : "Most of these";
  return (
    job.dated &&
    2 * unsure > changes.length &&
    ` ${which} may also be seasonal: the data don’t reach back a year before them.`
  );
}

export const changesView = (list) =>
  listView(
    list,
    `What has clearly become ${list === "trends" ? "more" : "less"} common and still is, with its share of ${BASKETS} before the change, after it and lately.`,
    seasonsExplained(rowsOf(list)),
  );

export function familyView(key) {
  const family = families().find(({ id }) => id === Number(key));
  if (!family) return null;
  const { insights, items, value } = family;
  return {
    above: linkTo("insights", undefined, LISTS.insights.title),
    title: ["The family of ", inWords(insights[0].antecedent)],
    parts: [
      figures(
        tally(items.length, ITEM),
        tally(insights.length, "finding"),
        value !== null && [money(value), `in ${valueTitle(family).toLowerCase()}`],
      ),
      listSection("insights", insights),
      itemsSection(items),
    ],
  };
}
