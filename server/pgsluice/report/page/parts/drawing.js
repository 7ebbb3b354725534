// Graph patterns as boxes and arrows. They are nested lists, so no name is cut or lies across an arrow.
import { held, job } from "../data.js";
import { html, userText } from "../dom.js";
import { graphsIn, hasRelations, rootsOf } from "../forms.js";
import { conceptLink } from "../names.js";

// The letters that fit across a card, or a column of a table.
const ROOM = 34;

// Whether lists draw their patterns. Fields and phrases say as much in less room, so only their own pages draw them.
export const isDrawn = job.graph && job.graph_format !== "document" && !held("phrases");

function box(concept, again) {
  return html(
    again ? "span.concept.again" : "span.concept",
    {},
    again && html("span.unseen", {}, "the same "),
    conceptLink(concept, concept.type),
    concept.referent !== undefined && [": ", userText(concept.referent)],
  );
}

// Any connected graph as a tree. A concept that is in the tree already comes `again`, with a dashed border.
function treeOf(concept, unused, seen) {
  const again = seen.has(concept);
  seen.add(concept);
  const own = [...unused].filter(({ from, to }) => from === concept || to === concept);
  for (const relation of own) unused.delete(relation);
  const arcs = own.map(({ from, label, to }) => ({
    label,
    outward: from === concept,
    tree: treeOf(from === concept ? to : from, unused, seen),
  }));
  return { concept, again, arcs };
}

// In letters, if it is drawn from left to right.
const widthOf = ({ concept, arcs }) =>
  `${concept.type}${concept.referent ?? ""}`.length +
  3 +
  Math.max(0, ...arcs.map(({ label, tree }) => label.length + 3 + widthOf(tree)));

// Where there is no room beside a concept, its relations hang under it.
function branch(tree, room) {
  const arcs = tree.arcs.map(({ label, outward, tree: next }) => {
    const words = [userText(label), html("span.unseen", {}, outward ? " to " : " from ")];
    const arrow = html(outward ? "span.relation" : "span.relation.inward", {}, words);
    return html("li", {}, arrow, branch(next, room - label.length - 5));
  });
  const way = widthOf(tree) <= room ? "div.branch.across" : "div.branch.down";
  return html(way, {}, box(tree.concept, tree.again), arcs.length > 0 && html("ul", {}, arcs));
}

export function drawing({ text }) {
  const trees = graphsIn(text)?.map((graph) =>
    treeOf(rootsOf(graph)[0], new Set(graph.relations), new Set()),
  );
  return trees
    ? html(
        "div.drawing",
        {},
        trees.map((tree) => branch(tree, ROOM)),
      )
    : userText(text);
}

// Lone concepts are all said by their words.
export const ruleDrawing = (rule) =>
  [rule.antecedent, rule.consequent].some(hasRelations) &&
  html(
    "dl.sides",
    {},
    [html("dt", {}, "With"), html("dd", {}, drawing(rule.antecedent))],
    [html("dt", {}, "Also"), html("dd", {}, drawing(rule.consequent))],
  );
