// Looking things up: the list of items, and what a search finds.
import { setting } from "../address.js";
import { rowsOf } from "../data.js";
import { html, note, userText } from "../dom.js";
import { ITEM } from "../names.js";
import { capital, plural } from "../numbers.js";
import { COLUMNS } from "../parts/columns.js";
import { findingSections, tableSection, tellingRows } from "../parts/sections.js";
import { table } from "../parts/table.js";
import { folded, matching } from "../search.js";
import { heldOf } from "./omissions.js";

export const itemsView = () => ({
  title: capital(plural(ITEM)),
  parts: [
    note("Each has a page of its own. ", heldOf("items")),
    html("section", {}, table("items", rowsOf("items"), COLUMNS.items)),
  ],
});

// The items whose whole code or label was typed.
export function itemsNamed(query) {
  const wanted = folded(query).trim();
  return rowsOf("items").filter(({ code, label }) =>
    [code, label ?? code].some((name) => folded(name).trim() === wanted),
  );
}

export function searchView() {
  const query = setting("q");
  if (!query.trim()) return { title: "Search", parts: [note("Type a name or a code.")] };
  const test = matching(query);
  const found = (name) => rowsOf(name).filter(test);
  const parts = [
    tableSection(
      "items",
      capital(plural(ITEM)),
      [...new Set([...itemsNamed(query), ...found("items")])],
      COLUMNS.items,
    ),
    tableSection("segments", "Segments", found("segments"), COLUMNS.segments.slice(0, 3)),
    ...findingSections(test),
    tableSection("clusters", "Clusters, for specialists", tellingRows("clusters", test), COLUMNS.clusters),
    tableSection(
      "rules",
      "Rules, for specialists",
      tellingRows("rules", test),
      COLUMNS.rules,
      heldOf("rules"),
    ),
  ];
  return {
    title: ["Search for ", html("q", {}, userText(query))],
    parts: parts.some(Boolean) ? parts : [note("Nothing in this file matches. ", heldOf("items"))],
  };
}
