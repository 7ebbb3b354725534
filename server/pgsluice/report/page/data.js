// The page's data, as packing.py wrote it, and the ways into it.

async function unpack(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let place = 0; place < bytes.length; place++) bytes[place] = binary.charCodeAt(place);
  return await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

const [firstLine, ...tableLines] = (await unpack(document.getElementById("data").textContent)).split("\n");
const contents = JSON.parse(firstLine);

export const { job, totals, limits } = contents;

// A function that works out its answer once for each argument.
export function remembering(work) {
  const answers = new Map();
  return (key) => {
    if (!answers.has(key)) answers.set(key, work(key));
    return answers.get(key);
  };
}

export function groupedBy(rows, keyOf) {
  const groups = new Map();
  for (const row of rows) {
    const key = keyOf(row);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(row);
  }
  return groups;
}

// How many rows of a table the page holds.
export const held = (table) => contents.held[table] ?? 0;

const REFERS_TO = {
  item: "items",
  partner: "items",
  substitute: "items",
  subject: "subjects",
  antecedent: "subjects",
  consequent: "subjects",
};

// A table's rows, made when they are first needed. In the place of a number stands the item or subject itself.
export const rowsOf = remembering((table) => {
  const rows = Array.from({ length: held(table) }, () => ({}));
  const line = tableLines[Object.keys(contents.held).indexOf(table)];
  for (const [name, column] of Object.entries(JSON.parse(line ?? "{}"))) {
    const targets = REFERS_TO[name] && rowsOf(REFERS_TO[name]);
    for (const [place, row] of rows.entries()) {
      row[name] = targets ? (targets[column[place]] ?? null) : column[place];
    }
  }
  return rows;
});

// An item, and the words for its quantity if the member has a term.
export function membersOf(subject) {
  const items = rowsOf("items");
  return subject.members.map((member) =>
    member < items.length ? { item: items[member] } : rowsOf("term_members")[member - items.length],
  );
}

const indexOf = (table, column) => remembering(() => new Map(rowsOf(table).map((row) => [row[column], row])));
const itemsByCode = indexOf("items", "code");
const clustersById = indexOf("clusters", "id");
const themesBySubject = indexOf("themes", "subject");
const phrasesByPattern = indexOf("phrases", "pattern");
const timelinesBySubject = indexOf("timelines", "subject");

export const itemCalled = (code) => itemsByCode().get(code);
export const clusterCalled = (id) => clustersById().get(id);
export const themeOf = (subject) => themesBySubject().get(subject);
export const phraseOf = (pattern) => phrasesByPattern().get(pattern)?.phrase;
export const countsOf = (subject) => timelinesBySubject().get(subject)?.counts;

// The tables of findings, in the order in which a page lists them.
export const FINDINGS = ["themes", "insights", "bundles", "follow_ups", "trends", "declines", "differences"];

const findingsById = remembering(
  () => new Map(FINDINGS.flatMap((list) => rowsOf(list).map((row) => [row.finding_id, { list, row }]))),
);
export const findingCalled = (id) => findingsById().get(id);

// What a finding, a rule or a pattern is about.
export const subjectsOf = (row) =>
  row.antecedent ? [row.antecedent, row.consequent] : [row.subject].filter(Boolean);

export const isSeasonal = (row) => row.nature === "seasonal";

const differencesBySegment = remembering(() => groupedBy(rowsOf("differences"), (row) => row.segment));
export const differencesOf = (segment) => differencesBySegment().get(segment) ?? [];

export const confidenceOf = (rule) => rule.count / rule.antecedent_count;
export const supportOf = (row) => row.count / row.baskets;
export const restSupportOf = (difference) => difference.rest_count / difference.rest_baskets;
