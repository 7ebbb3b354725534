// Reading graph patterns in linear form: [win *w]->(agent)->[candidate], [?w]->(object)->[elections].
import { remembering } from "./data.js";

const QUOTED = String.raw`"(?:[^"\\]|\\.)*"`;
const NAME = String.raw`(${QUOTED}|[^[\]]+?)`;
const CONCEPT = new RegExp(String.raw`\[(?:\?(\w+)|${NAME}(?:: ${NAME})?(?: \*(\w+))?)\]`, "y");
const RELATION = new RegExp(String.raw`->\((${QUOTED}|[^()]+)\)->`, "y");
const SEPARATOR = /[,;] /y;

const unquoted = (name) => (name?.startsWith('"') ? JSON.parse(name) : name);

function parseLinear(text) {
  let place = 0;
  const take = (pattern) => {
    pattern.lastIndex = place;
    const match = pattern.exec(text);
    if (match) place = pattern.lastIndex;
    return match;
  };
  const graphs = [];
  let named;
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
    }
    const from = concept();
    const label = from && take(RELATION)?.[1];
    const to = label && concept();
    if (!from || (label && !to)) return null;
    if (to) graphs.at(-1).relations.push({ from, label: unquoted(label), to });
  }
  return place === text.length ? graphs : null;
}

// The graphs that a text joins with semicolons, or null if it is in another form or was cut short.
export const graphsIn = remembering((text) => {
  try {
    return parseLinear(text);
  } catch {
    return null;
  }
});

// The concepts to which no relation leads; in a cycle, the first.
export function rootsOf({ concepts, relations }) {
  const roots = concepts.filter((concept) => !relations.some(({ to }) => to === concept));
  return roots.length ? roots : concepts.slice(0, 1);
}
