// A graph job's clusters: all of them, and the page of one.
import { linkTo } from "../address.js";
import { clusterCalled, held, job, rowsOf, subjectsOf } from "../data.js";
import { figures, html, note, section } from "../dom.js";
import { hasRelations } from "../forms.js";
import { BASKET, BASKETS, clusterOf, inWords } from "../names.js";
import { percent, tally } from "../numbers.js";
import { COLUMNS } from "../parts/columns.js";
import { drawing } from "../parts/drawing.js";
import { clusterExamples } from "../parts/examples.js";
import { findingSections, tableSection, tellingRows, timelineSection } from "../parts/sections.js";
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
  above: held("themes") > 0 && linkTo("specialists", undefined, "For specialists"),
  title: "Clusters",
  parts: [
    note(
      `Groups of ${BASKETS} with something in common. Each leads to its rules and to narrower groups. ${COHESION_EXPLAINED} `,
      heldOf("clusters"),
    ),
    html("section", {}, table("clusters", tellingRows("clusters"), COLUMNS.clusters)),
  ],
});

export function clusterView(key) {
  const cluster = clusterCalled(Number(key));
  if (!cluster) return null;
  const { id, subject, size, parents } = cluster;
  const hasSideHere = (row) => row.antecedent_cluster === id || row.consequent_cluster === id;
  // The consequent's cluster is that of both sides, so a finding that leads here is known by its pattern.
  const isAbout = (row) => hasSideHere(row) || subjectsOf(row).some((side) => clusterOf(side) === cluster);
  const narrower = tellingRows("clusters", (other) => other.parents.includes(id));
  const broader = tellingRows("clusters", (other) => parents.includes(other.id));
  const timeline = rowsOf("timelines").find((row) => clusterOf(row.subject) === cluster);
  return {
    above: linkTo("clusters", undefined, "Clusters"),
    title: inWords(subject),
    parts: [
      figures(tally(size, BASKET), [percent(size / job.baskets), "of all"]),
      clusterExamples(cluster),
      timeline && timelineSection(timeline),
      findingSections(isAbout),
      section("description", "What they share", drawing(subject)),
      tableSection("rules", "Its rules", tellingRows("rules", hasSideHere), COLUMNS.rules),
      tableSection("narrower", "Narrower clusters", narrower, COLUMNS.clusters, COHESION_EXPLAINED),
      tableSection("broader", "Broader clusters", broader, COLUMNS.clusters),
    ],
  };
}
