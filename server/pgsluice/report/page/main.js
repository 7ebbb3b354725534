// The frame of the page: its menu and search box, and the view that the address names.
import { addressOf, changeSetting, currentAddress, linkTo, recallSettings, setting } from "./address.js";
import { held, job } from "./data.js";
import { fill, html, note, userText } from "./dom.js";
import { ITEM } from "./names.js";
import { capital, plural } from "./numbers.js";
import { clustersView, clusterView } from "./views/clusters.js";
import { findingView } from "./views/finding.js";
import { itemView } from "./views/item.js";
import { bundlesView, changesView, familyView, insightsView, listView, themesView } from "./views/lists.js";
import { itemsNamed, itemsView, searchView } from "./views/lookup.js";
import { newsView } from "./views/news.js";
import { overview } from "./views/overview.js";
import { segmentsView, segmentView } from "./views/segments.js";
import { specialistsView } from "./views/specialists.js";

// A view takes the address's key. It gives its `title`, its `parts` and what stands `above`, or null for an unknown key.
const VIEWS = new Map(
  Object.entries({
    "": overview,
    news: newsView,
    finding: findingView,
    themes: themesView,
    insights: insightsView,
    family: familyView,
    bundles: bundlesView,
    follow_ups: () => listView("follow_ups"),
    trends: () => changesView("trends"),
    declines: () => changesView("declines"),
    segments: segmentsView,
    segment: segmentView,
    clusters: clustersView,
    cluster: clusterView,
    items: itemsView,
    item: itemView,
    search: searchView,
    specialists: specialistsView,
  }),
);

const MENU = [
  ["", "Overview"],
  ["themes", "Themes"],
  ["insights", "Together"],
  ["bundles", "Bundles"],
  ["follow_ups", "Follow-ups"],
  ["trends", "Rising"],
  ["declines", "Falling"],
  ["segments", "Segments"],
  // Themes say the same in a better way.
  [held("themes") ? null : "clusters", "Clusters"],
  ["items", capital(plural(ITEM))],
  ["specialists", "For specialists"],
].filter(([view]) => ["", "specialists"].includes(view) || held(view));

const NOT_HERE = {
  title: "Not in this report",
  parts: [note("This file has no page at that address. Try the search.")],
};

const menu = MENU.map(([view, title]) => linkTo(view, undefined, title));
const searchBox = html("input", {
  type: "search",
  placeholder: "Search",
  "aria-label": "Search",
  autocomplete: "off",
});

function warnings() {
  const stale = job.checked_at === null ? "" : ", so these results may be out of date";
  return [
    job.error && html("p.warning", {}, `The last run failed${stale}: `, userText(job.error)),
    job.state === "paused" && html("p.warning", {}, `The job is paused${stale}.`),
  ];
}

function showView() {
  const { view, key } = currentAddress();
  const { above, title, parts } = VIEWS.get(view)?.(key) ?? NOT_HERE;
  const h1 = html("h1", { tabindex: -1 }, title);
  fill(document.querySelector("main"), warnings(), above && html("p.above", {}, above), h1, parts);
  document.title = `${view ? `${h1.textContent} · ` : ""}${job.job}: pgsluice report`;
  for (const link of menu) link.ariaCurrent = link.getAttribute("href") === addressOf(view) ? "page" : null;
  return h1;
}

const links = () => [...document.querySelectorAll("main a")];

// Each step in the history keeps how far it was scrolled, and the link by which it was left. Gives what to focus.
function arrive() {
  if (history.state === null) recallSettings();
  const h1 = showView();
  searchBox.value = currentAddress().view === "search" ? setting("q") : "";
  scrollTo(0, history.state?.top ?? 0);
  return links()[history.state?.link] ?? h1;
}

// A pause in the typing, as each search reads every rule.
let typing;
searchBox.oninput = () => {
  clearTimeout(typing);
  if (currentAddress().view !== "search") history.pushState(null, "", addressOf("search"));
  changeSetting("q", searchBox.value);
  typing = setTimeout(showView, 150);
};
searchBox.onkeydown = ({ key }) => {
  const named = key === "Enter" ? itemsNamed(searchBox.value) : [];
  if (named.length === 1) location.hash = addressOf("item", named[0].code);
};

let scrolling;
history.scrollRestoration = "manual";
addEventListener("scroll", () => {
  clearTimeout(scrolling);
  scrolling = setTimeout(() => keepPlace(), 150);
});
const keepPlace = (more) => history.replaceState({ ...history.state, top: scrollY, ...more }, "");
addEventListener("click", ({ target }) => keepPlace({ link: links().indexOf(target.closest("a")) }));
addEventListener("popstate", () => {
  clearTimeout(typing);
  clearTimeout(scrolling);
  arrive().focus({ preventScroll: true });
});

fill(
  document.querySelector("header"),
  html(
    "div",
    {},
    html("span.job", {}, userText(job.job)),
    html("nav", { "aria-label": "Parts" }, menu),
    held("items") + held("patterns") > 0 && html("div", { role: "search" }, searchBox),
  ),
);
arrive();
