"""Themes: how well they match BANKING77's intents, whether they last, and what is news on Hacker News.

Run as `uv run --extra text python -m benchmarks.themes [intents] [weekly] [shuffled]`.
"""

import csv
import gzip
import random
import re
from collections import Counter
from collections.abc import Hashable, Sequence
from datetime import date, timedelta
from itertools import groupby, product
from pathlib import Path

import numpy as np
from scipy import stats

from benchmarks import common
from benchmarks.text import JOB, add, queries_in, start
from pgsluice import database
from tests.shop import Shop, call

HELD_BACK, NEW_TEXTS = 10, 30
# What a headline about each says, and the day on which its titles begin to crowd.
BURSTS = {
    "alphago": date(2016, 3, 8),
    "panama": date(2016, 4, 3),
    "brexit": date(2016, 6, 24),
    "pok[eé]mon": date(2016, 7, 11),
}
FIRST_LOOK = date(2016, 2, 15)


def adjusted_mutual_information(ones: Sequence[Hashable], others: Sequence[Hashable]) -> float:
    """Of two labellings, against the mean of their entropies (Vinh, Epps and Bailey, 2010)."""
    total, sizes = len(ones), [list(Counter(each).values()) for each in (ones, others)]
    entropy = sum(map(stats.entropy, sizes))
    shared = entropy - stats.entropy(list(Counter(zip(ones, others, strict=True)).values()))
    expected = 0.0
    for (one, times), (other, other_times) in product(*(Counter(each).items() for each in sizes)):
        both = np.arange(1, min(one, other) + 1)
        chances = np.exp(stats.hypergeom.logpmf(both, total, one, other))
        expected += times * other_times * (chances * both / total) @ np.log(total * both / one / other)
    return (shared - expected) / (entropy / 2 - expected)


def themes_of(shop: Shop, name: str = "shop") -> dict[int, int]:
    return {int(row.graph): row.theme_id for row in shop.rows("theme_members", name)}


def intents(shop: Shop, data: Path) -> None:
    """No job sees the intents."""
    queries, rows = queries_in(data), []

    def score(way: str, name: str = "shop") -> None:
        themes = themes_of(shop, name)
        inside = adjusted_mutual_information([queries[key][1] for key in themes], list(themes.values()))
        every = adjusted_mutual_information(
            [own for _, own in queries], list(map(themes.get, range(len(queries))))
        )
        held = len(themes) / len(queries)
        rows.append([way, len(set(themes.values())), f"{held:.0%}", f"{inside:.3f}", f"{every:.3f}"])

    start(shop, queries)
    shop.run()
    score("All at once")
    call(shop.db, "create_job", "counted", **JOB, theme_count=77)
    shop.run("counted")
    score("With theme_count 77", "counted")
    call(shop.db, "create_job", "grown", **JOB, filter="false")
    kept, before = [], {}
    for size in (*range(1000, len(queries) - 1000, 1000), len(queries), len(queries)):
        call(shop.db, "alter_job", "grown", filter=f"id < {size}")
        shop.run("grown", rebuild=True)
        now = themes_of(shop, "grown")
        kept += [f"{np.mean([now.get(key) == own for key, own in before.items()]):.0%}"] if before else []
        before = now
    score("By rebuilds, each with 1,000 more", "grown")
    common.print_table(["", "Themes", "Texts in one", "AMI of those", "AMI of all"], rows)
    print("Texts that kept their theme through each of those rebuilds, and one with no new text:", *kept)

    held = random.Random(0).sample(sorted({own for _, own in queries}), HELD_BACK)
    shop.db.execute("DELETE FROM queries WHERE category = ANY (%s)", [held])
    call(shop.db, "create_job", "watched", **JOB)
    shop.run("watched")
    rows = []
    for number, intent in enumerate(held):
        first, since = len(queries) + number * NEW_TEXTS, shop.value("SELECT clock_timestamp()")
        add(shop, [query for query in queries if query[1] == intent][:NEW_TEXTS], first)
        shop.run("watched")
        sizes = Counter(own for key, own in themes_of(shop, "watched").items() if key >= first)
        theme_id, size = sizes.most_common(1)[0]
        (theme,) = (row for row in shop.rows("themes", "watched") if row.theme_id == theme_id)
        told = shop.value("SELECT ARRAY(SELECT finding_id FROM sluice.news('watched', %s))", since)
        rows.append([intent, theme.theme, f"{size} of {theme.size}", theme.finding_id in told, len(told)])
    common.print_table([f"{NEW_TEXTS} texts of a new intent", "Theme", "Texts", "Is news", "Events"], rows)


def replay(shop: Shop, titles: list[tuple[str, str]]) -> list[tuple[date, str, str, str]]:
    """A run after each week. Returns the events: the day of that run, type, event and headline."""

    def next_look(row: tuple[str, str]) -> date:
        day = date.fromisoformat(row[0][:10])
        return max(day + timedelta(days=7 - day.weekday()), FIRST_LOOK)

    shop.db.execute(
        "CREATE TABLE queries (id integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY, at timestamp, text text)"
    )
    call(shop.db, "create_job", "shop", **JOB, time_column="at")
    events = []
    for day, week in groupby(sorted(titles), next_look):
        shop.insert(week, "queries (at, text)")
        shop.run()
        new = shop.rows("finding_events", order="event_id")[len(events) :]
        events += [(day, row.type, row.event, row.headline) for row in new]
    return events


def titles_in(data: Path) -> list[tuple[str, str]]:
    with gzip.open(data / "graphs/hacker-news-titles.csv.gz", "rt", encoding="utf-8", newline="") as file:
        return [(row["created_at"], row["title"]) for row in csv.DictReader(file)]


def weekly(shop: Shop, data: Path) -> None:
    events = replay(shop, titles_in(data))
    common.print_table(["Run", "Type", "Event", "Headline"], events)
    rows = []
    for name, began in BURSTS.items():
        told = {
            day
            for day, *sort, said in events
            if sort[0] != "decline" and sort[1] == "appeared" and re.search(name, said, re.I)
        }
        rows.append([name, ", ".join(str((day - began).days) for day in sorted(told)) or "never"])
    common.print_table(["Burst", "Days until each run that told of it"], rows)


def shuffled(shop: Shop, data: Path) -> None:
    """With each title at another's time, nothing should be news."""
    times, titles = zip(*titles_in(data), strict=True)
    events = replay(shop, list(zip(times, random.Random(0).sample(titles, len(titles)), strict=True)))
    common.print_table(["Run", "Type", "Event", "Headline"], events)
    print(f"With shuffled times: {len(events)} events.")


def main() -> None:
    parts = {part.__name__: part for part in (intents, weekly, shuffled)}
    parser = common.parser(__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help="default: all")
    options = parser.parse_args()
    for name in options.parts or parts:
        with common.own_cluster() as (_, url), database.connect(url) as db, database.Pool(url) as pool:
            parts[name](Shop(db, pool), options.data)


if __name__ == "__main__":
    main()
