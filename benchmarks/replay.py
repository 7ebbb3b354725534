"""Online Retail, fed to a server a day at a time."""

from pathlib import Path
from statistics import mean, median

from benchmarks import common
from pgsluice import database
from tests.shop import call
from tests.support import pgsluice

# A few huge invoices would make millions of patterns on some days.
JOBS = {
    "frequent": {"min_support": "0.01", "min_count": 20},
    "up_to_date": {"min_support": "0.02", "max_basket_size": 100},
    "fuzzy_up_to_date": {"min_support": "0.01", "terms": ["Low", "Middle", "High"], "peaks": [1, 6, 12]},
}


def doors(data: Path) -> list[tuple[str, str]]:
    """It has times to print, but no ratio."""
    rows = []
    with common.own_cluster() as (_, url), database.connect(url) as db, common.server(url):
        common.load_retail(url, data)
        db.execute("CREATE INDEX ON retail ((invoice_date::date)); CREATE TABLE fed (LIKE retail)")
        db.execute("CREATE INDEX ON fed (invoice_no)")
        days = db.execute("SELECT DISTINCT invoice_date::date FROM retail ORDER BY 1").fetchall()
        for kind, options in JOBS.items():
            db.execute("TRUNCATE fed")
            call(
                db,
                "create_job",
                kind,
                kind=kind,
                schedule="1 day",
                **common.RETAIL | options | {"source": "fed"},
            )
            common.refresh(db, kind)
            times, rules = [], []
            for day in days:
                db.execute("INSERT INTO fed SELECT * FROM retail WHERE invoice_date::date = %s", day)
                times.append(common.refresh(db, kind)[0])
                rules.append(database.value(db, "SELECT rules FROM sluice.jobs"))
            pgsluice("verify", kind, url=url)
            figures = (f"{1000 * summary(times):,.0f} ms" for summary in (median, mean, max))
            rows.append([f"`{kind}` {options['min_support']}", len(days), *figures, f"{max(rules):,}"])
            call(db, "drop_job", kind)
    common.print_table(["Job and support", "Days", "Median", "Mean", "Slowest", "Most rules"], rows)
    return []
