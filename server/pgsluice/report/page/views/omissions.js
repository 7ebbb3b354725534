// What was left out, and why: by the job, and by this file.
import { held, job, limits, totals } from "../data.js";
import { html, section, userText } from "../dom.js";
import { when } from "../moments.js";
import { BASKET, BASKETS, ITEM } from "../names.js";
import { counted, number, plural } from "../numbers.js";

// A notice ends with any advice on making runs cheaper, which is for whoever looks after the database.
const adviceAt = job.notice?.search(/Each change to |A whole table is scanned /) ?? -1;
export const advice = adviceAt < 0 ? null : job.notice.slice(adviceAt);
export const notice = (adviceAt < 0 ? job.notice : job.notice.slice(0, adviceAt).trim()) || null;

function byTheJob() {
  const excluded = job.exclude_items ?? [];
  return [
    // Without patterns, the overview gives it as the reason.
    totals.patterns > 0 && notice && userText(notice),
    job.left_out_baskets > 0 &&
      `${counted(job.left_out_baskets, BASKET)} with more than ${counted(job.max_basket_size, ITEM)}: that is the job’s limit.`,
    job.return_baskets > 0 && `${counted(job.return_baskets, BASKET)} with nothing but returns.`,
    job.ignored_lines > 0 &&
      `${counted(job.ignored_lines, "row")} of the source with a missing or excluded value${job.ignored_for ? `, in ${job.ignored_for}` : ""}.`,
    job.filter && ["Rows outside the job’s filter: ", html("code", {}, userText(job.filter))],
    excluded.length > 0 && ["What the job excludes: ", userText(excluded.join(", ")), "."],
    job.window_start !== null &&
      `All before ${when(job.window_start)}: the job looks only at recent ${BASKETS}.`,
    job.targets && ["Rules that lead to anything but ", userText(job.targets.join(", ")), "."],
    totals.patterns > 0 &&
      "Combinations too rare to judge, and those that chance or a simpler finding explains.",
  ];
}

// A table of the page, what its rows are called, and which of them a full page keeps.
const KEPT = [
  [
    "items",
    plural(ITEM),
    job.graph
      ? "those in a pattern or a finding, as a rarer one may give away a row"
      : "the commonest, and those that it mentions",
  ],
  ["patterns", "patterns", "the commonest"],
  ["rules", "rules", "the strongest by each measure"],
  ["clusters", "clusters", "the largest"],
  ["insights", "insights", "the first"],
  ["trends", "trends", "the first"],
  ["declines", "declines", "the first"],
  ["differences", "differences", "the first"],
  ["bundles", "bundles", "the first"],
  ["follow_ups", "follow-ups", "the first"],
  ["themes", "themes", "the largest"],
  ["segment_items", "shares of items within segments", "the largest counts"],
  ["segment_rules", "rules within segments", "each segment’s strongest"],
];

export function heldOf(table) {
  const [, rows, which] = KEPT.find(([name]) => name === table);
  return (
    held(table) < totals[table] &&
    `This file holds ${number(held(table))} of the ${number(totals[table])} ${rows}: ${which}. The rest are in the database.`
  );
}

const byTheFile = () => [
  ...KEPT.map(([table]) => heldOf(table)),
  held("partners") > 0 &&
    totals.items > limits.partnered &&
    `This file holds partners and substitutes only for the ${number(limits.partnered)} commonest items, to stay small enough to send.`,
];

export function omissions() {
  const all = [...byTheJob(), ...byTheFile()].filter(Boolean);
  return (
    all.length > 0 &&
    section(
      "omissions",
      "What was left out",
      html(
        "ul.plain",
        {},
        all.map((each) => html("li", {}, each)),
      ),
    )
  );
}
