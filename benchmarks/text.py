"""Jobs on raw text, with the 10,003 support queries of BANKING77: speed, memory, trends and steadiness.

Run as `uv run --extra text python -m benchmarks.text [speed] [memory] [trends] [steady]`.
"""

import csv
import gzip
import random
import statistics
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import cycle, pairwise
from pathlib import Path

import numpy as np
import psutil

from benchmarks import common
from benchmarks.graph_peers import Timing, timed
from pgsluice import database, jobs
from pgsluice.formats import language_models, sentence_models, text
from pgsluice.kinds.graphs.parses import parse_digest, parser_of
from pgsluice.kinds.graphs.vectors import digest_of
from tests.shop import Shop, call
from tests.support import COMMAND, environment

Queries = list[tuple[str, str]]

JOB = {
    "kind": "graph",
    "source": "queries",
    "basket_column": "id",
    "graph_column": "text",
    "graph_format": "text",
}
HELD_BACK, SHUFFLES, STEPS = 10, 20, 100
# In each number of a stored vector, whose largest is 127. A copy's cosine with its query is then about 0.95.
NOISE = 13


def queries_in(data: Path) -> Queries:
    with gzip.open(data / "graphs/banking77-train.csv.gz", "rt", newline="") as file:
        queries = [(row["text"], row["category"]) for row in csv.DictReader(file)]
    # The file is in order of category.
    random.Random(0).shuffle(queries)
    return queries


def start(shop: Shop, queries: Queries, **options: object) -> None:
    shop.db.execute("CREATE TABLE queries (id integer PRIMARY KEY, text text, category text)")
    add(shop, queries, 0)
    call(shop.db, "create_job", "shop", **JOB, **options)


def add(shop: Shop, queries: Queries, first: int) -> None:
    shop.insert([(key, *query) for key, query in enumerate(queries, first)], "queries")


def add_copies(shop: Shop, queries: Queries, size: int) -> None:
    """Fill the table to this size with copies of the queries, once the job has read those.

    Each gets a number of its own, the stored graph of its query, and that one's vector moved a little.
    """
    parser, rng, db = parser_of(jobs.named(shop.db, "shop")), np.random.default_rng(0), shop.db
    graphs = dict(db.execute("SELECT digest, graph FROM sluice_internal.parse").fetchall())
    stored = db.execute("SELECT digest, set_id, model, vector FROM sluice_internal.text_vector", binary=True)
    known = {digest: rest for digest, *rest in stored}
    copies, parses, vectors = [], [], []
    usable = [query for query in queries if digest_of(query[0]) in known]
    for number, (said, category) in zip(range(len(queries), size), cycle(usable)):
        copies.append((copy := f"{said} #{number}", category))
        set_id, model, vector = known[digest_of(said)]
        moved = np.frombuffer(vector, np.int8) + rng.normal(0, NOISE, len(vector))
        parses.append((parse_digest(parser, copy), set_id, graphs[parse_digest(parser, said)]))
        vectors.append((digest_of(copy), set_id, model, moved.clip(-127, 127).astype(np.int8).tobytes()))
    add(shop, copies, len(queries))
    shop.insert(parses, "sluice_internal.parse (digest, set_id, graph)")
    shop.insert(vectors, "sluice_internal.text_vector (digest, set_id, model, vector)")


def command(url: str, *arguments: str) -> float:
    """Run pgsluice. Returns the most megabytes that it and its helpers had at once."""
    peak = 0
    with psutil.Popen([*COMMAND, *arguments], env=environment(url), stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children())))
            time.sleep(0.1)
    assert process.returncode == 0
    return peak / 2**20


def speed(shop: Shop, url: str, queries: Queries) -> None:
    # A small job first, so that no figure includes compiling.
    start(shop, queries[:300], attribute_column="category")
    shop.run()
    add(shop, queries[300:310], 300)
    shop.run()
    shop.db.execute("SELECT sluice.drop_job('shop'); DROP TABLE queries")
    start(shop, queries, attribute_column="category")

    def read(texts: list[str]) -> None:
        text.read_all(texts, language_models.find("en"), lambda done: None)
        sentence_models.embed(texts, sentence_models.find("en"), lambda done: None)

    alone = timed(partial(read, [own for own, _ in queries]))[1]
    timings = {"Parsing and embedding alone, with the models loaded": alone}
    timings["`pgsluice run`, from text to findings"] = timed(lambda: command(url, "run"))[1]
    timings["Rebuild in a server"] = timed(lambda: shop.run(rebuild=True))[1]
    updates, reads = [], []
    for first in range(0, 700, 100):
        new = [(f"Hello. {own}", category) for own, category in queries[first : first + 100]]
        add(shop, new, len(queries) + first)
        call(shop.db, "refresh", "shop")
        updates.append(timed(lambda: shop.run(scheduled=True))[1])
        reads.append(timed(partial(read, [own for own, _ in new]))[1])
    for name, taken in {"100 new texts in a server": updates, "Parsing and embedding those": reads}.items():
        timings[name] = Timing(*map(statistics.median, zip(*taken, strict=True)))
    rows = [
        [name, f"{wall:.2f}", f"{wall / alone.wall:.3f}", f"{cpu:.2f}", f"{cpu / alone.cpu:.3f}"]
        for name, (wall, cpu) in timings.items()
    ]
    common.print_table(["", "Seconds", "Against the first", "CPU seconds", "Against the first"], rows)


def memory(shop: Shop, url: str, queries: Queries) -> None:
    """Each copy of a query gets a reference of its own, so that all are parsed and the vocabulary grows."""
    rows = []
    start(shop, [], attribute_column="category")
    for times in (0, 1, 10):
        shop.db.execute("TRUNCATE queries, sluice_internal.parse, sluice_internal.text_vector")
        add(shop, [(f"{said} Case x{n}.", own) for n, (said, own) in enumerate(queries * times)], 0)
        rows.append([f"{len(queries) * times:,}", f"{command(url, 'run', '--rebuild'):,.0f} MB"])
    common.print_table(["Texts", "Peak memory, with helpers"], rows)


def trends(shop: Shop, url: str, queries: Queries) -> None:
    rng = random.Random(0)
    held = rng.sample(sorted({own for _, own in queries}), HELD_BACK)
    usual, new = ([query for query in queries if (query[1] in held) == is_new] for is_new in (False, True))
    cut = len(queries) * 4 // 5
    replay = usual[:cut] + rng.sample(usual[cut:] + new, len(queries) - cut)
    start(shop, [], time_column="id")
    call(shop.db, "create_job", "labelled", **JOB, time_column="id", attribute_column="category")
    for first in range(0, len(replay), 1001):
        add(shop, replay[first : first + 1001], first)
        shop.run()
        shop.run("labelled")
    # By its words, a category shows up if it has most of the texts behind a trend, of a pattern or a theme.
    by_words = shop.db.execute(
        """SELECT DISTINCT category FROM (
            SELECT category, count(*) / sum(count(*)) OVER (PARTITION BY t.rank) AS share
            FROM sluice.trends t, LATERAL (
                SELECT graph FROM sluice.patterns p JOIN sluice.cluster_members USING (cluster_id)
                WHERE p.pattern_id = t.pattern_id
                UNION ALL SELECT graph FROM sluice.themes h JOIN sluice.theme_members USING (theme_id)
                WHERE h.items = t.items) m JOIN queries q ON q.id::text = m.graph
            WHERE t.job = 'shop' AND q.id >= t.onset_number GROUP BY t.rank, category) s WHERE share > 0.5"""
    ).fetchall()
    named = {row.pattern for row in shop.rows("trends", "labelled")}
    rows: list[Sequence[object]] = [
        [
            f"Of {HELD_BACK} categories held back, trends as an attribute",
            sum(f"[category={own}]" in named for own in held),
        ],
        ["The same, by their words alone", len({own for (own,) in by_words} & set(held))],
    ]
    changes = insights = 0
    for _ in range(SHUFFLES):
        shop.db.execute("TRUNCATE queries")
        add(shop, rng.sample(queries, len(queries)), 0)
        shop.run("labelled")
        changes += bool(shop.rows("trends", "labelled") or shop.rows("declines", "labelled"))
        shop.db.execute("TRUNCATE queries")
        categories = rng.sample([own for _, own in replay], len(replay))
        add(shop, [(said, own) for (said, _), own in zip(replay, categories, strict=True)], 0)
        shop.run("labelled")
        insights += any(
            "category=" in row.antecedent + row.consequent for row in shop.rows("insights", "labelled")
        )
    rows.append([f"Of {SHUFFLES} runs with shuffled times, those with a trend or decline", changes])
    rows.append([f"Of {SHUFFLES} runs with shuffled attributes, those with an insight on one", insights])
    common.print_table(["", "Number"], rows)


def steady(shop: Shop, url: str, queries: Queries) -> None:
    start(shop, [], attribute_column="category")
    seen, size = [], len(queries) // STEPS + 1
    for step in range(STEPS):
        add(shop, queries[step * size :][:size], step * size)
        call(shop.db, "refresh", "shop")
        shop.run(scheduled=True, rebuild=step % 5 == 4, verify=step % 25 == 23)
        seen.append(shop.job())
    swing = max(max(a.rules, b.rules) / min(a.rules, b.rules) for a, b in pairwise(seen) if b.baskets > 3000)
    common.print_table(
        ["Largest step in rules", "Patterns at the end"], [[f"{swing:.2f}×", seen[-1].patterns]]
    )


def main() -> None:
    parts = {part.__name__: part for part in (speed, memory, trends, steady)}
    parser = common.parser(__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help="default: all")
    options = parser.parse_args()
    queries = queries_in(options.data)
    for name in options.parts or parts:
        with common.own_cluster() as (_, url), database.connect(url) as db, database.Pool(url) as pool:
            parts[name](Shop(db, pool), url, queries)


if __name__ == "__main__":
    main()
