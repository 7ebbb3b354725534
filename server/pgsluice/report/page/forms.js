// Reading graph patterns. They come in linear form, [win *w]->(agent)->[candidate], [?w]->(object)->[elections],
// or for documents as fields: genres=Horror, user={age=7, country=FR}.
import { job, remembering } from "./data.js";

const QUOTED = String.raw`"(?:[^"\\]|\\.)*"`;
const NAME = String.raw`(${QUOTED}|[^[\]]+?)`;
const CONCEPT = new RegExp(String.raw`\[(?:\?(\w+)|${NAME}(?:: ${NAME})?(?: \*(\w+))?)\]`, "y");
const RELATION = new RegExp(String.raw`->\((${QUOTED}|[^()]+)\)->`, "y");
const SEPARATOR = /[,;] /y;
const FIELD = new RegExp(String.raw`(${QUOTED}|[^=,{}[…]+)(?:(=\{)|=(${QUOTED}|(?:(?!, )[^{}])+))?`, "y");

const unquoted = (name) => (name?.startsWith('"') ? JSON.parse(name) : name);

// `take` gives the match of a sticky pattern where the last one ended, and `taken` all the text so far.
function parseLinear(take, taken) {
  const graphs = [];
  let named;
  let start;
  const concept = () => {
    const [, again, type, referent, variable] = take(CONCEPT) ?? [];
    if (type === undefined) return again && named.get(again);
    const made = { type: unquoted(type), referent: unquoted(referent) };
    graphs.at(-1).concepts.push(made);
    named.set(variable, made);
    return made;
  };
  for (let separator = "; "; separator; separator = take(SEPARATOR)?.[0]) {
    if (separator === "; ") {
      graphs.push({ concepts: [], relations: [] });
      named = new Map();
      start = taken().length;
    }
    const from = concept();
    const label = from && take(RELATION)?.[1];
    const to = label && concept();
    if (!from || (label && !to)) return null;
    if (to) graphs.at(-1).relations.push({ from, label: unquoted(label), to });
    graphs.at(-1).text = taken().slice(start);
  }
  return graphs;
}

// A path such as user.country is one relation, since a field's own name may hold a dot.
function parseFields(take) {
  const graph = { concepts: [{ type: "document" }], relations: [] };
  const owners = [graph.concepts[0]];
  do {
    const [, name, opens, value] = take(FIELD) ?? [];
    if (name === undefined) return null;
    const to = { type: unquoted(value ?? name) };
    graph.concepts.push(to);
    graph.relations.push({ from: owners.at(-1), label: unquoted(name), to });
    if (opens) owners.push(to);
    else while (take(/\}/y)) owners.pop();
  } while (owners.at(-1) === graph.concepts.at(-1) || take(SEPARATOR));
  return owners.length === 1 ? [graph] : null;
}

// The graphs that a text joins with semicolons, or null if it was cut short.
export const graphsIn = remembering((text) => {
  let place = 0;
  const take = (pattern) => {
    pattern.lastIndex = place;
    const match = pattern.exec(text);
    if (match) place = pattern.lastIndex;
    return match;
  };
  try {
    const parse = job.graph_format === "document" && !text.startsWith("[") ? parseFields : parseLinear;
    const graphs = parse(take, () => text.slice(0, place));
    return place === text.length ? graphs : null;
  } catch {
    // A name that only looks quoted.
    return null;
  }
});

// The concepts to which no relation leads; in a cycle, the first.
export function rootsOf({ concepts, relations }) {
  const roots = concepts.filter((concept) => !relations.some(({ to }) => to === concept));
  return roots.length ? roots : concepts.slice(0, 1);
}

export const hasRelations = ({ text }) =>
  graphsIn(text)?.some(({ relations }) => relations.length > 0) ?? false;
