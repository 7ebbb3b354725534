"""Findings apart from a run are those of the model as it was, whatever refreshes do to it meanwhile."""

import pytest

from pgsluice import jobs
from pgsluice.runs import Request
from tests.acceptance.test_figures import CHANGES, JOBS
from tests.figures.shop import GRAPHS, TABLE, rows
from tests.server.kinds import test_themes
from tests.shop import call

STORED = {
    "finding": "key, rank, headline, facts::text",
    "timeline": "key, counts",
    **dict.fromkeys(("partner", "substitute", "sold_quantity", "offer"), "*"),
}


def stored(shop):
    return {
        table: shop.db.execute(f"SELECT {columns} FROM sluice_internal.{table} ORDER BY 1").fetchall()
        for table, columns in STORED.items()
    }


def check(shop, changes):
    def refresh(is_due=False):
        call(shop.db, "refresh", "shop")
        shop.db.execute("UPDATE sluice_internal.job_state SET findings_due_at = now() WHERE %s", [is_due])
        outcome = shop.runner.run(job_id, Request(scheduled=True))
        assert (outcome.error, outcome.mode) == (None, "update")
        return outcome

    job_id = jobs.named(shop.db, "shop").id
    for _ in range(2):
        shop.run()
        next(changes)
    shop.run()
    expected = stored(shop)
    assert expected["finding"]
    shop.db.execute("; ".join(f"DELETE FROM sluice_internal.{table}" for table in STORED))
    assert refresh(is_due=True).findings_due
    for _ in changes:
        outcome = refresh(is_due=True)
        assert outcome.changed_baskets and not outcome.findings_due
    shop.runner.find(job_id)
    assert stored(shop) == expected
    shop.run(verify=True)


@pytest.mark.parametrize("case", JOBS)
def test_of_a_shop(shop, case):
    def sell(numbers, round):
        shop.insert(rows(numbers), "sales")
        shop.db.execute(CHANGES.format(round=round) + f"; {GRAPHS}" * (JOBS[case]["kind"] == "graph"))

    shop.db.execute(TABLE)
    sell(range(900), 0)
    call(shop.db, "create_job", "shop", **JOBS[case])
    check(shop, map(sell, (range(900, 910), range(910, 920), range(920, 940), range(940, 1300)), range(1, 5)))


@pytest.mark.xdist_group("text")
def test_of_texts(shop):
    test_themes.start(shop)
    batches = ("card", 2), ("app", 2), ("dog", 30)
    check(shop, (test_themes.add(shop, test_themes.texts(*batch)) for batch in batches))
