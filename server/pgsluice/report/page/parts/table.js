// A table, or a list of cards, that filters, sorts and downloads. On a phone, each row of a table becomes a card.
import { changeSetting, currentAddress, setting } from "../address.js";
import { job } from "../data.js";
import { fill, html } from "../dom.js";
import { counted, number } from "../numbers.js";
import { downloadCsv } from "./csv.js";
import { filtersOf, orderChoice } from "./filters.js";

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
  // A browser repeats a table's headings on each sheet of paper, but not the buttons in them.
  const text = key ? [button, html("span.printed", {}, title)] : title;
  return html(`th.${kind}`, { scope: "col", "data-key": key }, text);
}

const tableRow = (row, columns) =>
  html(
    "tr",
    {},
    columns.map(({ title, kind, value, show }) =>
      html(`td.${kind}`, { "data-title": title }, value(row) !== null && show(row)),
    ),
  );

// The same table of two items, segments or searches must not overwrite the other's file.
function fileName(id) {
  const { view, key } = currentAddress();
  const subject = key || setting("q");
  return [job.job, subject && `${view}-${subject.slice(0, 100)}`, id].filter(Boolean).join("-");
}

// Columns are as columns.js makes them. Those that are empty in every row are left out.
// With a function for a `card`, the rows are shown by that, and the columns only sort, filter and download them.
export function table(id, rows, allColumns, { firstRows = 25, card, noun = "row" } = {}) {
  const filled = allColumns.filter((column) => column && rows.some((row) => column.value(row) !== null));
  const columns = filled.filter(({ title }) => title);
  const [body, status] = [html(card ? "ul.cards" : "tbody"), html("p.note.status", { role: "status" })];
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
      shown.map((row) => (card ? card(row) : tableRow(row, columns))),
    );
    for (const cell of headings) {
      cell.ariaSort =
        { [cell.dataset.key]: "ascending", [`-${cell.dataset.key}`]: "descending" }[order] ?? null;
    }
    const filtered = inForce.length
      ? ` of ${number(rows.length)}, ${inForce.map(({ said }) => said).join(", ")}`
      : "";
    const first = shown.length < found.length ? ` The first ${number(shown.length)} are shown.` : "";
    status.textContent = `${counted(found.length, noun)}${filtered}.${first}`;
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

  // The keyboard goes on at the first new row.
  function showMore() {
    const before = body.children.length;
    change("rows", before + (card ? 24 : 100));
    body.children[before].tabIndex = -1;
    body.children[before].focus();
  }

  function download() {
    const fields = filled.flatMap((column) => Object.entries(column.csv));
    const lines = found.map((row) => fields.map(([, value]) => value(row)));
    downloadCsv(fileName(id), [fields.map(([name]) => name), ...lines]);
  }

  // An address may ask for a filter of any table.
  const isFiltered =
    rows.length > 10 || columns.some(({ key }) => setting(`${id}.${key}`)) || setting(`${id}.words`);
  const filters = isFiltered ? filtersOf(id, rows, columns, refresh) : [];
  const headings = card ? [] : columns.map((column) => heading(column, sort));
  const more = html("button", { type: "button", click: showMore }, "Show more");
  const controls = [
    filters.map(({ control }) => control),
    card && rows.length > 1 && orderChoice(id, columns, refresh),
  ];
  refresh();
  return html(
    "div.table",
    { "data-table": id },
    html("div.filters", {}, controls),
    filters.length > 0 && status,
    card ? body : html("table", {}, html("thead", {}, html("tr", {}, headings)), body),
    html("div.foot", {}, more, html("button", { type: "button", click: download }, "Download CSV")),
  );
}
