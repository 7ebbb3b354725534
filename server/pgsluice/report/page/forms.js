// Graph patterns, whose concepts and relations packing.py has listed.
import { remembering, rowsOf } from "./data.js";

const graphNumbered = remembering((number) => {
  const { text, concepts: pairs, relations: triples } = rowsOf("graphs")[number];
  const concepts = pairs.map(([type, referent]) => ({ type, referent: referent ?? undefined }));
  const relations = triples.map(([from, label, to]) => ({ from: concepts[from], label, to: concepts[to] }));
  return { text, concepts, relations };
});

const numbersByText = remembering(
  () => new Map(rowsOf("subjects").map(({ text, graphs }) => [text, graphs])),
);

// The graphs that a subject's text joins, or nothing if it was cut short.
export const graphsIn = (text) => numbersByText().get(text)?.map(graphNumbered);

// The concepts to which no relation leads; in a cycle, the first.
export function rootsOf({ concepts, relations }) {
  const roots = concepts.filter((concept) => !relations.some(({ to }) => to === concept));
  return roots.length ? roots : concepts.slice(0, 1);
}

export const hasRelations = ({ text }) =>
  graphsIn(text)?.some(({ relations }) => relations.length > 0) ?? false;
