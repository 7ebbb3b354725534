// Rows of a graph job's source, if the report was asked to quote some.
import { job, rowsOf } from "../data.js";
import { html, note, section, userText } from "../dom.js";

// A row's `examples` are places in the table of that name.
export const quotations = ({ examples = [] }) =>
  examples.map((place) => {
    const { key, text } = rowsOf("examples")[place];
    return html("blockquote", {}, userText(text), " ", html("span.note", {}, "Key\u00a0", userText(key)));
  });

export function examplesSection(row) {
  if (!job.graph) return null;
  if (!job.examples)
    return note("Examples come from the source, so only a report made with --examples has them.");
  const quoted = quotations(row);
  return quoted.length > 0 && section("examples", "Examples", quoted);
}
