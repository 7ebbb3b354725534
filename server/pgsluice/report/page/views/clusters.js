// A graph job's clusters: all of them, and the page of one.
import { linkTo } from "../address.js";
import { clusterCalled, job, rowsOf } from "../data.js";
import { figures, html, note, section } from "../dom.js";
import { hasRelations } from "../forms.js";
import { BASKET, BASKETS, inWords } from "../names.js";
import { percent, tally } from "../numbers.js";
import { COLUMNS } from "../parts/columns.js";
import { drawing } from "../parts/drawing.js";
import { examplesSection } from "../parts/examples.js";
import { findingSections, tableSection, timelineSection } from "../parts/sections.js";
import { table } from "../parts/table.js";
import { heldOf } from "./omissions.js";

const COHESION_EXPLAINED = "Cohesion is how alike the two least alike of them are.";

// The largest that say more than one concept does, and not what nearly all share.
export function leadingClusters(most) {
  const telling = [];
  for (const cluster of rowsOf("clusters")) {
    const isNarrowing = cluster.parents.some((id) => telling.includes(clusterCalled(id)));
    if (hasRelations(cluster.subject) && !isNarrowing && cluster.size <= job.baskets / 2)
      telling.push(cluster);
    if (telling.length === most) break;
  }
  return telling;
}

export const clustersView = () => ({
  title: "Clusters",
  parts: [
    note(
      `Groups of ${BASKETS} with something in common. Each leads to its rules and to narrower groups. ${COHESION_EXPLAINED} `,
      heldOf("clusters"),
    ),
    html("section", {}, table("clusters", rowsOf("clusters"), COLUMNS.clusters)),
  ],
});

export function clusterView(key) {
  const cluster = clusterCalled(Number(key));
  if (!cluster) return null;
  const { id, subject, size, parents } = cluster;
  const isAbout = (row) =>
    row.antecedent_cluster === id || row.consequent_cluster === id || row.subject === subject;
  const narrower = rowsOf("clusters").filter((other) => other.parents.includes(id));
  return {
    above: linkTo("clusters", undefined, "Clusters"),
    title: inWords(subject),
    parts: [
      figures(tally(size, BASKET), [percent(size / job.baskets), "of all"]),
      section("description", "What they share", drawing(subject)),
      examplesSection(cluster),
      timelineSection(cluster),
      findingSections(isAbout),
      tableSection("rules", "Its rules", rowsOf("rules").filter(isAbout), COLUMNS.rules),
      tableSection("narrower", "Narrower clusters", narrower, COLUMNS.clusters, COHESION_EXPLAINED),
      tableSection("broader", "Broader clusters", parents.map(clusterCalled), COLUMNS.clusters),
    ],
  };
}
