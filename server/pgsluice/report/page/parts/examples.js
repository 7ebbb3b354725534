// Typical rows of a graph job's source, if the report was asked to quote some, and how to list the rest.
import { job, rowsOf, themeOf } from "../data.js";
import { html, note, section, userText } from "../dom.js";
import { BASKETS, clusterOf } from "../names.js";
import { counted, number } from "../numbers.js";

// A row's `examples` are places in the table of that name.
export const quotations = ({ examples = [] }) =>
  examples.map((place) => {
    const { key, text } = rowsOf("examples")[place];
    return html("blockquote", {}, userText(text), " ", html("span.note", {}, "Key\u00a0", userText(key)));
  });

const command = (text) => html("code.command", {}, userText(text));
const shellWord = (text) => (/^[\w.=][\w.=-]*$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);
const membersQuery = (id) => `SELECT graph FROM sluice.cluster_members WHERE cluster_id = ${id}`;

function quoted(row, size, listing) {
  const shown = quotations(row);
  const hint = !job.examples && "They come from the source, so only a report made with --examples has them.";
  return section(
    "examples",
    shown.length ? `Typical ${BASKETS}` : `The ${BASKETS} behind it`,
    note(shown.length ? `${number(shown.length)} of ${counted(size, job.noun)}.` : hint),
    shown,
    html("p.note.listing", {}, listing),
  );
}

const byQuery = (query) => ["To list the keys of all:", command(query)];

export const clusterExamples = (cluster) => quoted(cluster, cluster.size, byQuery(membersQuery(cluster.id)));

// For what is too rare to have a cluster.
export const rareExamples = (...names) =>
  quoted({}, 0, [
    "To read the newest:",
    command(`pgsluice explain ${[job.job, ...names].map(shellWord).join(" ")}`),
  ]);

export function findingExamples(row) {
  if (!job.graph) return null;
  if (row.antecedent) {
    const clusters = [row.antecedent_cluster, row.consequent_cluster];
    if (clusters.includes(null)) return rareExamples(row.antecedent.text, row.consequent.text);
    return quoted(row, row.count, byQuery([...new Set(clusters)].map(membersQuery).join(" INTERSECT ")));
  }
  const [theme, cluster] = [themeOf(row.subject), clusterOf(row.subject)];
  if (!theme) return cluster ? clusterExamples(cluster) : rareExamples(row.subject.text);
  const query = `SELECT graph FROM sluice.theme_members WHERE theme_id = ${theme.theme_id} ORDER BY typicality DESC`;
  return quoted(theme, theme.size, byQuery(query));
}
