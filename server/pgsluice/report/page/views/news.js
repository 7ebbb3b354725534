// The news: the job's events, and the trends and declines that began in the newest data.
import { findingCalled, held, isSeasonal, job, rowsOf } from "../data.js";
import { html, note, section, tag, userText } from "../dom.js";
import { when } from "../moments.js";
import { findingRow } from "../parts/cards.js";
import { seasonsExplained } from "./lists.js";

// A finding that is still listed is told as it now stands.
export const allNews = () =>
  rowsOf("news").map((event) => (event.event !== "ended" && findingCalled(event.finding_id)?.row) || event);

const newsRow = (row) =>
  row.nature
    ? findingRow(row)
    : findingRow(row, row.event === "ended" ? tag("steady", "ended") : tag("rising", "new"));

export const newsList = (rows) => html("ul.changes.news", {}, rows.map(newsRow));

export function newsTitle() {
  if (job.news_from === null) return "News";
  const start = when(Math.max(job.news_from, job.oldest));
  return job.dated ? `News since ${start}` : ["News since ", userText(job.time_column), ` ${start}`];
}

export function newsExplained() {
  const noticed = rowsOf("news").some(({ event }) => event) && "What the job has lately noticed";
  const began = rowsOf("news").some(({ event }) => !event) && "What began to rise or fall since then";
  return note(
    noticed && began ? `${noticed}, and what began since then.` : `${noticed || began}.`,
    seasonsExplained(allNews().filter(({ nature }) => nature)),
  );
}

export function newsView() {
  const news = allNews();
  const part = (id, title, rows) => rows.length > 0 && section(id, title, newsList(rows));
  return {
    title: newsTitle(),
    parts: [
      held("news") ? newsExplained() : note("There is none."),
      part(
        "news",
        "What has changed",
        news.filter((row) => !isSeasonal(row)),
      ),
      part("seasonal", "Seasonal, as a year ago", news.filter(isSeasonal)),
    ],
  };
}
