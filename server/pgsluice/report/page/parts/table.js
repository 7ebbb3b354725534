// A table that filters, sorts and downloads. On a phone, each row becomes a card.
import { changeSetting, setting } from "../address.js";
import { job } from "../data.js";
import { fill, html } from "../dom.js";
import { number } from "../numbers.js";
import { downloadCsv } from "./csv.js";
import { filtersOf } from "./filters.js";

const MORE_ROWS = 100;
const alphabetical = new Intl.Collator("en", { numeric: true }).compare;

// The order is a column's key, after a minus if it falls. Empty cells come last either way.
function sorted(rows, columns, order) {
  const column = columns.find(({ key }) => key === order.replace(/^-/, ""));
  if (!column) return rows;
  const sign = order.startsWith("-") ? -1 : 1;
  const compare = column.kind === "figure" ? (a, b) => a - b : alphabetical;
  return rows
    .map((row) => [column.value(row), row])
    .sort(([a], [b]) => (a === null) - (b === null) || (a === null ? 0 : sign * compare(a, b)))
    .map(([, row]) => row);
}

function heading({ title, key, kind, rising }, sort) {
  const button =
    key && html("button", { type: "button", click: () => sort(key, rising ?? kind !== "figure") }, title);
  return html(`th.${kind}`, { scope: "col", "data-key": key }, button ?? title);
}

const tableRow = (row, columns) =>
  html(
    "tr",
    {},
    columns.map(({ title, kind, value, show }) =>
      html(`td.${kind}`, { "data-title": title }, value(row) !== null && show(row)),
    ),
  );

// Columns are as columns.js makes them. Those that are empty in every row are left out.
export function table(id, rows, allColumns, firstRows = 25) {
  const columns = allColumns.filter((column) => column && rows.some((row) => column.value(row) !== null));
  const [body, status] = [html("tbody"), html("p.note.status", { role: "status" })];
  const shownRows = () => Number(setting(`${id}.rows`)) || firstRows;
  let found;

  function refresh() {
    const [inForce, order] = [filters.map((each) => each.inForce()).filter(Boolean), setting(`${id}.sort`)];
    found = sorted(
      rows.filter((row) => inForce.every(({ test }) => test(row))),
      columns,
      order,
    );
    const shown = found.slice(0, shownRows());
    fill(
      body,
      shown.map((row) => tableRow(row, columns)),
    );
    for (const cell of headings) {
      cell.ariaSort =
        { [cell.dataset.key]: "ascending", [`-${cell.dataset.key}`]: "descending" }[order] ?? null;
    }
    const filtered = inForce.length
      ? ` of ${number(rows.length)}, ${inForce.map(({ said }) => said).join(", ")}`
      : "";
    const first = shown.length < found.length ? ` The first ${number(shown.length)} are shown.` : "";
    status.textContent = `${number(found.length)} ${found.length === 1 ? "row" : "rows"}${filtered}.${first}`;
    more.hidden = shown.length === found.length;
  }

  function change(name, value) {
    changeSetting(`${id}.${name}`, value);
    refresh();
  }

  function sort(key, rising) {
    const [usual, reversed] = rising ? [key, `-${key}`] : [`-${key}`, key];
    change("sort", setting(`${id}.sort`) === usual ? reversed : usual);
  }

  function download() {
    const fields = columns.flatMap((column) => Object.entries(column.csv));
    const lines = found.map((row) => fields.map(([, value]) => value(row)));
    downloadCsv(`${job.job}-${id}`, [fields.map(([name]) => name), ...lines]);
  }

  const filters = rows.length > 10 ? filtersOf(id, rows, columns, refresh) : [];
  const headings = columns.map((column) => heading(column, sort));
  const more = html(
    "button",
    { type: "button", click: () => change("rows", shownRows() + MORE_ROWS) },
    "Show more",
  );
  refresh();
  return html(
    "div.table",
    { "data-table": id },
    filters.length > 0 &&
      html(
        "div.filters",
        {},
        filters.map(({ control }) => control),
      ),
    filters.length > 0 && status,
    html("table", {}, html("thead", {}, html("tr", {}, headings)), body),
    html("div.foot", {}, more, html("button", { type: "button", click: download }, "Download CSV")),
  );
}
