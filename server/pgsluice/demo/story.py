"""What `pgsluice demo` does and says."""

import time
from collections.abc import Iterable, Sequence
from itertools import islice

from pgsluice import database, jobs
from pgsluice.database import Connection, Pool
from pgsluice.demo import shop
from pgsluice.demo.headlines import HEADLINES, HIERARCHY
from pgsluice.errors import PgsluiceError
from pgsluice.runs import Outcome, Runner
from pgsluice.terminal import tables
from pgsluice.terminal.progress import run_showing_progress
from pgsluice.terminal.results import print_view

_SQL = database.queries("demo")


def tell(url: str, embedded: bool) -> None:
    with Pool(url) as pool, pool.connection() as connection:
        runner = Runner(pool)

        def run(name: str) -> Outcome:
            outcome = run_showing_progress(runner, jobs.named(connection, name))
            if outcome.error:
                raise PgsluiceError(f"{name}: {outcome.error}")
            return outcome

        days = shop.days()
        _set_up(connection, [line for day in islice(days, shop.QUIET_DAYS) for line in day])
        _heading(f"The job demo mines a grocer's first {shop.QUIET_DAYS} days, in sluice_demo.order_lines.")
        run("demo")
        print_view(connection, "rules", "demo", 4, sort="confidence")

        _heading("Now new orders stream in. Each run reads only those.")
        for number, day in enumerate(days, shop.QUIET_DAYS + 1):
            _copy(connection, "order_lines", day)
            started, outcome = time.monotonic(), run("demo")
            print(f"day {number}: {outcome} in {1000 * (time.monotonic() - started):.0f} ms", flush=True)
            for (headline,) in connection.execute(_SQL["news"]):
                print(f"        News: {headline}", flush=True)

        _heading("The job demo_stores knows stores, departments and prices. One store differs:")
        run("demo_stores")
        print_view(connection, "differences", "demo_stores", 1)

        _heading("The job demo_quantities asks how much people buy.")
        run("demo_quantities")
        print_view(connection, "insights", "demo_quantities", 3, item="beer")

        _heading("The job demo_headlines finds rules in the graphs of some headlines.")
        run("demo_headlines")
        tables.show(["antecedent", "consequent", "count"], connection.execute(_SQL["graph_rules"]))

        _heading("Back in the shop: the rules that are more than chance,")
        print_view(connection, "insights", "demo", 5)
        _heading("what has taken off,")
        print_view(connection, "trends", "demo", 5)
        _heading("what has fallen,")
        print_view(connection, "declines", "demo", 5)
        _heading("and what to offer with spaghetti and coffee.")
        tables.show(["item", "confidence", "lift"], connection.execute(_SQL["recommend"]))

    _heading("It is all in PostgreSQL. Explore further:")
    print("  SELECT antecedent, consequent, confidence, lift, since FROM sluice.rules WHERE job = 'demo';")
    print("  SELECT pattern, onset, support_before, support_after FROM sluice.trends WHERE job = 'demo';")
    print("  SELECT * FROM sluice.recommend('demo', '{spaghetti,coffee}');")
    print("\n  pgsluice news demo")
    print("  pgsluice explain demo 'oat milk' granola")
    print("  pgsluice report demo --out demo.html")
    if embedded:
        print("  pgsluice db shell   (or point any client at the URL that `pgsluice db url` prints)")
        print("  pgsluice db stop    (the database stays up until then)")


def _heading(text: str) -> None:
    print(f"\n{text}\n", flush=True)


def _copy(connection: Connection, table: str, rows: Iterable[Sequence[object]]) -> None:
    with connection.cursor().copy(f"COPY sluice_demo.{table} FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)


def _set_up(connection: Connection, lines: list[shop.Line]) -> None:
    with connection.transaction():
        if theirs := database.value(connection, _SQL["in_the_way"]):
            raise PgsluiceError(
                f"the demo needs the name of {theirs}, which it did not make: rename or drop that"
            )
        connection.execute(_SQL["tables"])
        _copy(connection, "order_lines", lines)
        _copy(connection, "headlines", [(n, *headline) for n, headline in enumerate(HEADLINES, 1)])
        _copy(connection, "types", HIERARCHY)
        connection.execute(_SQL["jobs"])
