// Graph patterns in words. A phrase is for reading at a glance; the drawing is exact.
//
// A phrase is a list of strings and of parts that lead to a page: concepts, or a whole `pattern` in its texts' own `words`.
// Where the job has no such words, they are put in order by their relations.
import { job, phraseOf, remembering, rowsOf } from "./data.js";
import { separated } from "./dom.js";
import { graphsIn, hasRelations, rootsOf } from "./forms.js";

// Relations of content words, AMR and Universal Dependencies that English shows by word order, in that order.
const BEFORE = [
  ...["agent", "ARG0", "nsubj", "mark", "aux", "cop", "case", "det", "nmod:poss", "poss"],
  ...["polarity", "advmod", "attr", "amod", "mod", "compound"],
];
const AFTER = ["object", "theme", "ARG1", "obj", "obl", "nmod", "xcomp", "ccomp", "op1"];

const hasPrepositions = job.graph_format === "text" || job.content_words;

// A type such as GPE is "a place".
export const typeInWords = (type) => (/^[A-Z_]+$/.test(type) && phraseOf(`[${type}]`)) || type;

export function wordFor({ type, referent, words }) {
  if (job.graph_format !== "penman") return words ?? referent ?? typeInWords(type);
  return type === "-" ? "not" : type.replace(/-\d\d$/, "");
}

// `unsaid` holds the relations that are still to be put into words.
function clause(concept, unsaid) {
  const own = [...unsaid].filter(({ from }) => from === concept);
  for (const relation of own) unsaid.delete(relation);
  const said = (labels) =>
    labels.flatMap((label) => own.filter((each) => each.label === label).map(({ to }) => clause(to, unsaid)));
  const others = own
    .filter(({ label }) => !BEFORE.includes(label) && !AFTER.includes(label))
    .map(({ label, to }) =>
      hasPrepositions ? [`${label} `, clause(to, unsaid)] : [`(${label}: `, clause(to, unsaid), ")"],
    );
  return separated([...said(BEFORE), concept, ...said(AFTER), ...others], " ")
    .flat(Infinity)
    .filter(Boolean);
}

function fields(concept, relations, path) {
  const own = relations.filter(({ from }) => from === concept);
  if (own.length) return own.flatMap(({ label, to }) => fields(to, relations, [...path, label]));
  // An object's type is the name of its field.
  if (path.at(-1) === concept.type) return [[path.join(".")]];
  return [path.length ? [`${path.join(".")}=`, concept] : [concept]];
}

function phrasesOf(graph) {
  const [roots, words] = [rootsOf(graph), phraseOf(graph.text)];
  if (words) return [[graph.relations.length ? { pattern: graph.text, words } : { ...roots[0], words }]];
  if (job.graph_format === "document") return roots.flatMap((root) => fields(root, graph.relations, []));
  const unsaid = new Set(graph.relations);
  const clauses = roots.map((root) => clause(root, unsaid));
  while (unsaid.size) clauses.push(clause([...unsaid][0].from, unsaid));
  return clauses;
}

export const plainPhrase = (phrase) =>
  phrase.map((part) => (typeof part === "string" ? part : wordFor(part))).join("");

// The patterns of a description overlap, and each phrase is given once.
function distinctPhrases(text) {
  const phrases = graphsIn(text)?.flatMap(phrasesOf) ?? [[text]];
  return new Map(phrases.map((phrase) => [plainPhrase(phrase), phrase]));
}

// A description drags along the fields that every document has.
const sharedByAll = remembering(() => {
  const top = job.graph_format === "document" && rowsOf("clusters").find(({ size }) => size === job.baskets);
  return top ? distinctPhrases(top.subject.text) : new Map();
});

export function phrasesIn(text) {
  const all = [...distinctPhrases(text)];
  const own = all.filter(([words]) => !sharedByAll().has(words));
  return (own.length ? own : all).map(([, phrase]) => phrase);
}

// Among documents, what all share says nothing, and a value says little without its field.
export const saysSomething = (subject) =>
  job.graph_format !== "document" ||
  ((hasRelations(subject) || subject.text.includes("=")) &&
    !sharedByAll().has(plainPhrase(phrasesIn(subject.text)[0])));
