"""The user's DDL always succeeds. The job then rebuilds, or fails with the cause and keeps its results."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from pgsluice import database
from pgsluice.database import schema
from tests.shop import Shop
from tests.support import wait_for

INSERT = "INSERT INTO lines VALUES (9, 'z', 1, 9)"


@pytest.fixture
def ready(ready):
    # The writer's session has now cached the trigger's plans.
    ready.fill("c", first=4)
    ready.check()
    return ready


@pytest.mark.parametrize(
    "statements",
    [
        f"ALTER TABLE lines ALTER basket TYPE text; {INSERT}",
        "ALTER TABLE lines ALTER item TYPE text USING upper(item)",
        f"ALTER TABLE lines DISABLE TRIGGER ALL; {INSERT}; ALTER TABLE lines ENABLE TRIGGER ALL",
        f"ALTER TABLE lines DISABLE TRIGGER USER; {INSERT}",
        f"DROP TRIGGER pgsluice_row ON lines; {INSERT}",
        f"DROP TABLE lines; CREATE TABLE lines (basket int, item text, quantity int, at int); {INSERT}",
        f"ALTER TABLE lines RENAME TO was; CREATE TABLE lines (LIKE was); {INSERT}",
        "ALTER TABLE lines RENAME basket TO x; ALTER TABLE lines RENAME at TO basket; "
        "ALTER TABLE lines RENAME x TO at;"
        "UPDATE lines SET basket = 1",
    ],
)
def test_the_job_rebuilds_and_captures_again(ready, statements):
    ready.db.execute(statements)
    ready.check(mode="rebuild")
    ready.fill("ay", first=20)
    ready.check(mode="update")


@pytest.mark.parametrize(
    ("harm", "write", "cause", "mend"),
    [
        (
            "ALTER TABLE lines RENAME basket TO b",
            INSERT,
            'no column "basket"',
            "ALTER TABLE lines RENAME b TO basket",
        ),
        (
            "ALTER TABLE lines DROP basket",
            "UPDATE lines SET at = 1",
            "basket_column",
            "ALTER TABLE lines ADD basket int",
        ),
        (
            "ALTER TABLE lines RENAME item TO i",
            "DELETE FROM lines",
            "item_column",
            "ALTER TABLE lines RENAME i TO item",
        ),
        (
            "ALTER TABLE lines ALTER quantity TYPE text",
            INSERT,
            "quantity_column must be",
            "ALTER TABLE lines ALTER quantity TYPE int USING 1",
        ),
        (
            "ALTER TABLE lines RENAME TO l",
            "DELETE FROM l",
            "no table or view public.lines",
            "ALTER TABLE l RENAME TO lines",
        ),
        (
            "DROP TABLE lines",
            "",
            "no table or view",
            "CREATE TABLE lines (basket int, item text, quantity int, at int)",
        ),
    ],
)
def test_the_job_fails_with_the_cause_and_heals(ready, harm, write, cause, mend):
    before = ready.counts()
    ready.db.execute(harm)
    ready.db.execute(write)
    assert cause in ready.attempt().error
    assert (ready.job().state, ready.counts()) == ("failed", before)
    ready.db.execute(mend)
    # A renamed table keeps its triggers, so nothing was missed.
    ready.check(mode="update" if "RENAME TO" in harm else "rebuild")


def test_unrelated_changes_cost_no_rebuild(ready):
    for statement in [
        "ALTER TABLE lines ADD note text",
        "CREATE INDEX ON lines (basket)",
        "VACUUM FULL ANALYZE lines",
    ]:
        ready.db.execute(statement)
        ready.check(mode="update")


def test_a_filters_column_can_be_dropped_and_a_label_of_an_enum_renamed(shop):
    shop.db.execute(
        "CREATE TYPE fruit AS ENUM ('a'); "
        "CREATE TABLE lines (basket int, item fruit, quantity int, at int, s int)"
    )
    shop.db.execute("INSERT INTO lines VALUES (1, 'a', 1, 1, 3)")
    shop.create(filter="s = 3")
    shop.run()
    shop.db.execute("ALTER TYPE fruit RENAME VALUE 'a' TO 'b'")
    shop.run()
    assert shop.counts() == {"b": 1}
    shop.db.execute("ALTER TABLE lines DROP s")
    assert "filter must be" in shop.attempt().error


def test_a_run_waits_for_a_truncate_and_never_sees_the_table_empty(ready, url):
    with database.connect(url) as writer, ThreadPoolExecutor() as threads:
        writer.execute(f"BEGIN; TRUNCATE lines; {INSERT}")
        steps = []
        run = threads.submit(ready.run, rebuild=True, report=lambda step, done=None: steps.append(step))
        wait_for(lambda: "waiting for a lock on the source" in steps)
        writer.execute("COMMIT")
        run.result()
    assert ready.counts() == {"z": 1}


def test_making_a_job_waits_for_open_writes_without_holding_up_new_ones(shop, url):
    shop.table()
    with database.connect(url) as slow, database.connect(url) as quick, ThreadPoolExecutor() as threads:
        slow.execute(f"BEGIN; {INSERT}")
        making = threads.submit(shop.create)
        wait_for(
            lambda: database.value(
                quick, "SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = 'lines'::regclass"
            )
        )
        quick.execute("INSERT INTO lines VALUES (1, 'a', 1, 1)")
        assert not making.done()
        slow.execute("COMMIT")
        making.result()
    shop.check()
    assert shop.counts() == {"a": 1, "z": 1}


def test_making_a_job_gives_up_on_a_table_that_stays_locked(shop, url):
    shop.table()
    with database.connect(url) as slow:
        slow.execute(f"BEGIN; {INSERT}")
        with pytest.raises(psycopg.errors.LockNotAvailable, match="another transaction holds a lock"):
            shop.create()
    assert shop.rows("jobs") == []


def test_making_a_job_does_not_wait_for_autovacuum_to_finish(cluster):
    schema.migrate(url := cluster.start())
    with database.connect(url) as db:
        shop = Shop(db, None)
        shop.table()
        slow = "autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1"
        db.execute(f"ALTER TABLE lines SET ({slow}); INSERT INTO lines SELECT generate_series(1, 90000)")
        db.execute("ALTER SYSTEM SET autovacuum_naptime = 1")
        db.execute("SELECT pg_reload_conf()")
        wait_for(
            lambda: shop.value("SELECT count(*) FROM pg_stat_activity WHERE query ~ '^autovacuum.*lines'")
        )
        shop.create()
        assert shop.job().capture == "triggers"
