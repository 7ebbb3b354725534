// Tables as CSV files in which no cell becomes a formula.
import { html } from "../dom.js";

// Where a spreadsheet splits at semicolons or tabs, it heeds no quote in mid-line: a cell may start after those too.
const FORMULA = /(^|[;\t\r\n])(?=[\s"]*[-=+@－＝＋＠])|^(?=[\t\r])/g;

const csvCell = (value) =>
  typeof value === "string" ? `"${value.replace(FORMULA, "$&'").replaceAll('"', '""')}"` : (value ?? "");

export function downloadCsv(name, rows) {
  // Without the mark, Excel does not read UTF-8.
  const text = `\ufeff${rows.map((row) => `${row.map(csvCell).join(",")}\r\n`).join("")}`;
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  html("a", { href, download: `${name}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
