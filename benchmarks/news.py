"""News: of a planted stream in each basket kind, and of two years of Online Retail fed a day at a time.

Run as `uv run python -m benchmarks.news`. Exits with 1 if news is noisy, missing or late, or a season is
missed.
"""

import sys
from collections import Counter
from datetime import date, timedelta
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks import common, planted
from pgsluice import database
from pgsluice.database import Connection
from pgsluice_miners.options.kinds import BASKET_KINDS
from tests.shop import ALL_COLUMNS, Shop, call
from tests.support import pgsluice

FIRST, STEP, STEPS, EACH = 3000, 50, 300, 10
STORIES = ("launch", "rise", "stop", "relation")
WEEKS = ("2010-04-12", "2010-09-20", "2011-06-13", "2011-10-24")
_SEASONS = """
    WITH sold AS (
        SELECT stock_code AS item, extract(year FROM invoice_date) AS year, month > 8 AS is_autumn, invoice_no
        FROM fed, extract(month FROM invoice_date) month WHERE quantity > 0 AND month BETWEEN 3 AND 11
    ), seasons AS (
        SELECT year, is_autumn, count(DISTINCT invoice_no)::float8 AS baskets FROM sold GROUP BY 1, 2
    ), shares AS (
        SELECT item, year, is_autumn, count(DISTINCT invoice_no) AS n,
            count(DISTINCT invoice_no) / min(baskets) AS share
        FROM sold JOIN seasons USING (year, is_autumn) GROUP BY 1, 2, 3
    ), risen AS (
        SELECT a.item FROM shares a
        LEFT JOIN shares b ON (b.item, b.year) = (a.item, a.year) AND NOT b.is_autumn
        WHERE a.is_autumn AND a.n >= 30
            AND a.share >= CASE a.year WHEN 2011 THEN 3 ELSE 2 END * coalesce(b.share, 0)
        GROUP BY 1 HAVING count(*) = 2
    ), launched AS (
        SELECT stock_code FROM fed GROUP BY 1 HAVING min(invoice_date) > '2011-01-01'
    )
    SELECT count(*), count(nature), count(*) FILTER (WHERE nature = 'seasonal'),
        (SELECT count(*) FROM sluice.trends, launched WHERE items = ARRAY[stock_code] AND nature = 'seasonal')
    FROM risen LEFT JOIN sluice.trends ON items = ARRAY[item]
"""


def stream(seed: int, stories: tuple[str, ...]) -> tuple[planted.Shop, list[tuple[str, set[str], int]]]:
    """A shop with 40 rules that always hold. Also each planted story's sort, items and first basket."""
    shop, random = planted.independent(seed, FIRST + STEP * STEPS), np.random.default_rng([seed, 2])
    # These are in 1.7 to 6% of the baskets.
    free, held, told = iter((10 + random.permutation(5 * EACH)).tolist()), shop.held, []
    for left, right in (60 + random.permutation(80)).reshape(-1, 2).tolist():
        planted.add_rule(shop, random, left, right)
    for sort in stories * EACH:
        items, onset = [next(free)], FIRST + STEP * int(random.integers(STEPS - 60))
        chance = random.random(len(held) - onset)
        if sort == "launch":
            held[:onset, items[0]], held[onset:, items[0]] = False, chance < 0.1
        elif sort == "rise":
            held[onset:, items[0]] |= chance < 2 * held[:, items[0]].mean()
        elif sort == "stop":
            held[onset:, items[0]] = False
        else:
            items.append(next(free))
            held[onset:, items[1]] |= held[onset:, items[0]] & (chance < 0.7)
        told.append((sort, set(map(str, items)), onset))
    return shop, told


def feed(shop: Shop, data: planted.Shop, **options: object) -> tuple[int, list[tuple[set[str], int]]]:
    """How many findings there were, and each event's items with the number of baskets at that time."""
    shop.db.execute("DROP TABLE IF EXISTS lines")
    shop.table()
    shop.db.execute("CREATE INDEX ON lines (basket)")
    call(shop.db, "create_job", "shop", **ALL_COLUMNS | options)
    events: list[tuple[set[str], int]] = []
    for step, end in enumerate(range(FIRST, len(data.held) + 1, STEP)):
        first = end - STEP if step else 0
        baskets, items = np.nonzero(data.held[first:end])
        quantities = np.array(planted.QUANTITIES)[data.quantities[first + baskets, items]]
        shop.insert(
            zip(*np.array([first + baskets, items, quantities, first + baskets]).tolist(), strict=True)
        )
        if step % 35 == 0:
            shop.restart()
        shop.run(rebuild=step % 20 == 0)
        rows = shop.rows("finding_events", order="event_id")
        events += [(set(row.items), end) for row in rows[len(events) :]]
    findings = len(shop.rows("findings"))
    call(shop.db, "drop_job", "shop")
    return findings, events


def planted_streams(shop: Shop, seed: int, kinds: list[str]) -> bool:
    rows, met = [], True
    for kind, time in [(kind, "at") for kind in kinds] + [("frequent", None)]:
        options = {"kind": kind, "time_column": time}
        findings, false = feed(shop, stream(seed := seed + 1, ())[0], **options)
        data, stories = stream(seed, STORIES if time else STORIES[-1:])
        events = feed(shop, data, **options)[1]
        told = [[at - onset for own, at in events if own & items] for _, items, onset in stories]
        once, others = sum(len(each) == 1 for each in told), len(events) - sum(map(len, told))
        waits = [each[0] for each, story in zip(told, stories, strict=True) if each and story[0] == "launch"]
        name = f"`{kind}`" + ", no time" * (not time)
        rows.append(
            [name, f"{len(false)} for {findings}", f"{once} of {len(told)}", others, max(waits, default="")]
        )
        missed = [(story[0], each) for each, story in zip(told, stories, strict=True) if len(each) != 1]
        print(*rows[-1], missed, file=sys.stderr, flush=True)
        met &= 100 * len(false) <= findings and once >= 0.95 * len(told) and max(waits, default=0) <= 150
    names = ["Events and findings, steady", "Stories told once", "Other events", "Longest wait for a launch"]
    common.print_table(["Kind", *names], rows)
    return met


def replay(shop: Shop, url: str, data: Path, weeks: list[date]) -> bool:
    db = shop.db
    files = [data / "online-retail-2010.csv.gz", *sorted((data / "online-retail").glob("*.csv.gz"))]
    pgsluice("load", *files, "--table", "retail", url=url)
    db.execute("CREATE INDEX ON retail ((invoice_date::date)); CREATE TABLE fed (LIKE retail)")
    db.execute("CREATE INDEX ON fed (invoice_no)")
    options = {"source": "fed", "label_column": "description", "customer_column": "customer_id"}
    call(db, "create_job", "shop", kind="frequent", fold_items=True, **common.RETAIL | options)
    events: list[tuple[date, frozenset[str], bool]] = []
    ids: dict[tuple[str, frozenset[str]], set[int]] = {}
    starts = {}
    for (day,) in db.execute("SELECT DISTINCT invoice_date::date FROM retail ORDER BY 1").fetchall():
        starts[day] = database.value(db, "SELECT now()")
        db.execute("INSERT INTO fed SELECT * FROM retail WHERE invoice_date::date = %s", [day])
        shop.run(rebuild=day.day == 1)
        for row in shop.rows("finding_events", order="event_id")[len(events) :]:
            events.append((day, frozenset(row.items), (row.event == "appeared") != (row.type == "decline")))
        for type_, items, id_ in db.execute("SELECT type, items, finding_id FROM sluice.findings"):
            ids.setdefault((type_, frozenset(map(str.upper, items))), set()).add(id_)
        if (monday := day - timedelta(days=6)) in weeks:
            since = min(moment for each, moment in starts.items() if each >= monday)
            print(f"The week of {monday}.", pgsluice("news", "shop", "--since", str(since), url=url).stdout)
    return _replayed(db, events, sum(len(each) > 1 for each in ids.values()))


def _replayed(db: Connection, events: list[tuple[date, frozenset[str], bool]], moved_ids: int) -> bool:
    undone = sum(
        any(0 < (later - day).days <= 14 and (own, way) == (items, not is_up) for later, own, way in events)
        for day, items, is_up in events
    )
    by_week = Counter(day.isocalendar()[:2] for day, *_ in events).values()
    ((risen, listed, seasonal, launches),) = db.execute(_SEASONS)
    rows = {
        "Events": len(events),
        "Undone within two weeks": undone,
        "In a week with any: the median, and the most": f"{median(by_week):g}, {max(by_week)}",
        "Findings whose id changed": moved_ids,
        "Items that rose in both autumns: all, trends, seasonal": f"{risen}, {listed}, {seasonal}",
        "Launches of 2011 that are seasonal": launches,
    }
    common.print_table(["Online Retail", ""], list(rows.items()))
    return bool(10 * undone < len(events) and seasonal >= 0.85 * listed and not moved_ids and not launches)


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=("planted", "replay"), default=("planted", "replay"))
    parser.add_argument("--kinds", nargs="+", choices=BASKET_KINDS, default=BASKET_KINDS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--weeks", nargs="+", default=WEEKS, help="the Mondays of weeks whose news to print")
    options, met = parser.parse_args(), True
    with common.own_cluster() as (_, url), database.connect(url) as db, database.Pool(url) as pool:
        if "planted" in options.parts:
            met &= planted_streams(Shop(db, pool), options.seed, list(options.kinds))
        if "replay" in options.parts:
            met &= replay(Shop(db, pool), url, options.data, list(map(date.fromisoformat, options.weeks)))
    sys.exit(not met)


if __name__ == "__main__":
    main()
