// Graph patterns as boxes and arrows. They are nested lists, so no name is cut or lies across an arrow.
import { linkTo } from "../address.js";
import { itemCalled } from "../data.js";
import { html, userText } from "../dom.js";
import { graphsIn, rootsOf } from "../linear.js";

function box({ type, referent }, again) {
  const name = itemCalled(type) ? linkTo("item", type, userText(type)) : userText(type);
  return html(
    again ? "span.concept.again" : "span.concept",
    {},
    again && html("span.unseen", {}, "the same "),
    name,
    referent !== undefined && [": ", userText(referent)],
  );
}

// A concept that has been drawn already comes again with a dashed border.
function branch(concept, undrawn, drawn) {
  const again = drawn.has(concept);
  drawn.add(concept);
  const own = [...undrawn].filter(({ from, to }) => from === concept || to === concept);
  for (const relation of own) undrawn.delete(relation);
  const arcs = own.map(({ from, label, to }) => {
    const outward = from === concept;
    const words = [userText(label), html("span.unseen", {}, outward ? " to " : " from ")];
    const arrow = html(outward ? "span.relation" : "span.relation.inward", {}, words);
    return html("li", {}, arrow, branch(outward ? to : from, undrawn, drawn));
  });
  return html("div.branch", {}, box(concept, again), arcs.length > 0 && html("ul", {}, arcs));
}

export function drawing({ text }) {
  const drawn = graphsIn(text)?.map((graph) =>
    branch(rootsOf(graph)[0], new Set(graph.relations), new Set()),
  );
  return drawn ? html("div.drawing", {}, drawn) : userText(text);
}

export const ruleDrawing = (rule) =>
  graphsIn(rule.antecedent.text) &&
  html(
    "dl.sides",
    {},
    [html("dt", {}, "With"), html("dd", {}, drawing(rule.antecedent))],
    [html("dt", {}, "Also"), html("dd", {}, drawing(rule.consequent))],
  );
