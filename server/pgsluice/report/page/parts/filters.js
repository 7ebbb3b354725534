// A table's filters. Each keeps its value in the address, and can say in words what it lets through.
import { changeSetting, setting } from "../address.js";
import { html } from "../dom.js";
import { matching } from "../search.js";

function filter(key, title, control, changed, meaning) {
  control.value = setting(key);
  control.autocomplete = "off";
  control.oninput = () => {
    changeSetting(key, control.value);
    changed();
  };
  return {
    control: html("label", {}, html("span", {}, title), control),
    inForce: () => (control.value.trim() ? meaning(control.value) : null),
  };
}

// Cards have no headings to sort by.
export function orderChoice(id, columns, changed) {
  const options = columns
    .filter(({ kind, rising }) => kind === "figure" && !rising)
    .map(({ key, title }) => html("option", { value: `-${key}` }, title));
  const select = html("select", {}, html("option", { value: "" }, "Rank"), options);
  return filter(`${id}.sort`, "Sort by", select, changed).control;
}

export function filtersOf(id, rows, columns, changed) {
  const words = html("input", { type: "search", placeholder: "Name or code" });
  const filters = [
    filter(`${id}.words`, "Filter", words, changed, (text) => ({
      test: matching(text),
      said: `matching “${text}”`,
    })),
  ];
  for (const { title, key, value, least, choice } of columns) {
    if (least) {
      const unit = least === "%" ? "%" : "";
      const input = html("input", { type: "number", step: "any", placeholder: "at least" });
      const meaning = (text) => ({
        // Compared as typed: 0.07 × 100 is more than 7.
        test: (row) => value(row) !== null && value(row) >= Number(unit ? `${text}e-2` : text),
        said: `${title.toLowerCase()} at least ${text}${unit}`,
      });
      filters.push(filter(`${id}.${key}`, unit ? `${title}, %` : title, input, changed, meaning));
    } else if (choice) {
      const options = [...new Set(rows.map(value))]
        .filter((name) => name !== null)
        .sort()
        .map((name) => html("option", { value: name }, name));
      const select = html("select", {}, html("option", { value: "" }, "All"), options);
      const meaning = (name) => ({
        test: (row) => value(row) === name,
        said: `${title.toLowerCase()} “${name}”`,
      });
      filters.push(filter(`${id}.${key}`, title, select, changed, meaning));
    }
  }
  return filters;
}
