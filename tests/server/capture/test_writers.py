"""No write fails or waits because of us, and none is missed."""

import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from pgsluice import database
from pgsluice.runs import leases
from pgsluice.runs.run import Run
from tests.shop import call
from tests.support import wait_for

TRIGGERS = "SELECT count(*) FROM pg_trigger WHERE tgrelid = 'lines'::regclass"
TWO_BASKETS = "INSERT INTO lines VALUES (8, 'z', 1, 8), (9, 'z', 1, 9)"


@pytest.fixture
def powerless(db):
    name = f"powerless_{secrets.token_hex(4)}"
    db.execute(f"CREATE ROLE {name}")
    yield name
    db.execute(f"DROP OWNED BY {name} CASCADE; DROP ROLE {name}")


def test_a_merge_that_inserts_and_moves_rows_between_partitions(shop):
    shop.db.execute(
        "CREATE TABLE lines (basket int, item text, quantity int, at int) PARTITION BY RANGE (at);"
        "CREATE TABLE old PARTITION OF lines FOR VALUES FROM (0) TO (5); CREATE TABLE new PARTITION OF "
        "lines DEFAULT"
    )
    shop.fill("ab", "ab", "bc")
    shop.create()
    shop.check()
    merge = (
        "MERGE INTO lines USING (VALUES ({0}), (1{0})) v(n) ON basket = n WHEN MATCHED THEN UPDATE "
        "SET at = 9, item = upper(item) WHEN NOT MATCHED THEN INSERT VALUES (n, 'z', 1, 1)"
    )
    for since, statement in [
        (
            14,
            "WITH moved AS (UPDATE lines SET at = 9 WHERE basket = 3) INSERT INTO lines VALUES (13, 'z', "
            "1, 1)",
        ),
        (15, merge.format(1)),
        (17, f"WITH merged AS ({merge.format(2)}) SELECT"),
    ]:
        if shop.db.info.server_version >= since * 10000:
            shop.db.execute(statement)
            assert shop.check(mode="update").changed_baskets == 2


def test_a_generated_key_on_a_partition_with_another_layout(shop):
    key = "basket int GENERATED ALWAYS AS (at / 10) STORED"
    shop.db.execute(
        f"CREATE TABLE lines (item text, quantity int, at int, {key}) PARTITION BY RANGE (at);"
        f"CREATE TABLE part (gone int, {key}, at int, quantity int, item text); ALTER TABLE part DROP gone;"
        "ALTER TABLE lines ATTACH PARTITION part DEFAULT"
    )
    shop.create()
    shop.check()
    shop.insert([("a", 1, 10), ("b", 1, 11), ("a", 1, 20)])
    assert shop.check(mode="update").changed_baskets == 2


def test_a_big_copy_needs_no_temporary_file(ready):
    ready.db.execute("ALTER TABLE lines ADD note text; SET temp_file_limit = 0; SET work_mem = '64kB'")
    ready.insert([(10 + n // 100, "z", 1, 1, "x" * 500) for n in range(5000)])
    ready.db.execute("UPDATE lines SET item = 'y' WHERE item = 'z'; RESET ALL")
    assert ready.check(mode="update").changed_baskets == 50


def test_a_transaction_takes_one_subtransaction_id_at_most(ready):
    next_id = "SELECT pg_current_xact_id()::text::bigint"
    before = ready.value(next_id)
    ready.fill(*["a"] * 500, first=10)
    # Other databases on the server may take some too.
    assert ready.value(next_id) - before < 200


def test_a_rollback_to_a_savepoint_does_not_hide_the_same_key_later(ready):
    ready.db.execute(
        f"BEGIN; SAVEPOINT s; {TWO_BASKETS}; ROLLBACK TO s; INSERT INTO lines VALUES (9, 'y', 1, 9); END"
    )
    assert ready.check(mode="update").changed_baskets == 1


@pytest.mark.parametrize("mended", [False, True])
def test_a_trigger_function_whose_owner_has_no_rights(ready, powerless, mended):
    ready.db.execute(f"ALTER FUNCTION sluice_internal.capture_1 OWNER TO {powerless}")
    ready.db.execute(TWO_BASKETS)
    if mended:
        ready.db.execute("ALTER FUNCTION sluice_internal.capture_1 OWNER TO CURRENT_USER")
    ready.check(mode="rebuild")
    ready.fill("y", first=10)
    ready.check(mode="update")


@pytest.mark.parametrize(
    ("harm", "mend"),
    [
        (
            "ALTER TABLE sluice_internal.inbox ADD CONSTRAINT no CHECK (false)",
            "ALTER TABLE sluice_internal.inbox DROP CONSTRAINT no",
        ),
        ("ALTER TABLE sluice_internal.inbox RENAME TO x", "ALTER TABLE sluice_internal.x RENAME TO inbox"),
        ("ALTER SCHEMA sluice_internal RENAME TO x", "ALTER SCHEMA x RENAME TO sluice_internal"),
        ("BEGIN; LOCK sluice_internal.inbox", "END"),
    ],
)
def test_a_change_that_cant_be_queued_makes_the_job_rebuild(ready, url, harm, mend):
    ready.db.execute(harm)
    with database.connect(url) as writer:
        writer.execute(f"SET lock_timeout = '20ms'; {TWO_BASKETS}")
    ready.db.execute(mend)
    ready.check(mode="rebuild")
    ready.fill("y", first=10)
    ready.check(mode="update")


def test_jobs_share_two_triggers_and_cost_each_other_no_rebuild(ready):
    for number in range(19):
        ready.create(
            f"job {number}", basket_column="at" if number % 2 else "basket", filter=f"quantity < {number}"
        )
    assert ready.value(TRIGGERS) == 2
    ready.check("job 3", query="SELECT at, item, quantity, at FROM lines")
    ready.db.execute("INSERT INTO lines VALUES (1, 'y', 1, 3), (1, 'z', 1, 3)")
    assert ready.value("SELECT count(*) FROM sluice_internal.inbox") == 1
    ready.check("job 3", query="SELECT at, item, quantity, at FROM lines", mode="update")
    for number in range(19):
        call(ready.db, "drop_job", f"job {number}")
    ready.check(mode="update")
    call(ready.db, "drop_job", "shop")
    assert ready.value(TRIGGERS) == 0


def test_a_column_that_fails_one_job_leaves_the_others_updating(ready):
    ready.db.execute("ALTER TABLE lines ADD customer int")
    ready.create("other", basket_column="customer")
    ready.db.execute("ALTER TABLE lines DROP customer")
    assert "customer" in ready.attempt("other").error
    ready.check()
    ready.db.execute(TWO_BASKETS)
    ready.check(mode="update")


@pytest.mark.parametrize("busy", ["reading", "mining"])
def test_a_run_gives_way_to_ddl_and_tries_again(shop, url, busy):
    shop.table()
    shop.fill("ab", "ab")
    shop.db.execute("CREATE TABLE pause AS SELECT 600 AS seconds")
    shop.create(filter="(SELECT pg_sleep(seconds) FROM pause) IS NOT NULL" if busy == "reading" else None)
    steps = []

    def report(step, done=None):
        steps.append(step)
        if step == busy:
            wait_for(lambda: "altered" in steps)

    with ThreadPoolExecutor() as threads, database.connect(url) as user:
        run = threads.submit(shop.run, report=report)
        wait_for(lambda: ("reading the source" if busy == "reading" else busy) in steps)
        user.execute("UPDATE pause SET seconds = 0")
        # It would wait for as long as the run, if that didn't give way.
        user.execute("SET lock_timeout = '2s'; ALTER TABLE lines ADD note text")
        steps.append("altered")
        run.result()
    assert (shop.counts()["ab"], shop.job().state) == (2, "ready")
    assert [run.status for run in shop.rows("runs")] == ["ok"]


def test_a_run_that_stalls_before_its_guard_starts_gives_way_too(shop, url, monkeypatch):
    shop.table()
    shop.fill("ab", "ab")
    shop.create()
    begin, locked, altered = Run._begin, Event(), Event()

    def stalling(run, planned):
        begin(run, planned)
        locked.set()
        wait_for(altered.is_set)

    monkeypatch.setattr(Run, "_begin", stalling)
    with ThreadPoolExecutor() as threads, database.connect(url) as user:
        run = threads.submit(shop.run)
        wait_for(locked.is_set)
        user.execute("SET lock_timeout = '2s'; ALTER TABLE lines ADD note text")
        altered.set()
        run.result()
    assert shop.counts()["ab"] == 2
    assert [run.status for run in shop.rows("runs")] == ["ok"]


def test_giving_way_does_not_lengthen_a_silent_process_s_lease(shop, url):
    shop.table()
    shop.create()
    job = shop.value("SELECT id FROM sluice_internal.job")
    timeout = "SELECT setting::integer FROM pg_settings WHERE name = 'idle_in_transaction_session_timeout'"
    with ThreadPoolExecutor() as threads, database.connect(url) as worker, database.connect(url) as lease:
        worker.execute(f"BEGIN; TABLE lines; SELECT sluice_internal.begin_work({job})")
        threads.submit(shop.db.execute, "SELECT pg_sleep(1); ALTER TABLE lines ADD note text")
        lease.execute("BEGIN")
        guard = f"SELECT sluice_internal.guard({job}, {worker.info.backend_pid}, '30 seconds')"
        assert database.value(lease, guard)
        assert 0 < database.value(lease, timeout) < 30_000
        worker.close()


@pytest.mark.parametrize("busy", ["reading", "mining"])
def test_a_healthy_long_run_is_left_alone(shop, monkeypatch, busy):
    monkeypatch.setattr(leases, "SILENCE", 2)
    shop.table()
    shop.fill("a")
    shop.create(filter="(SELECT pg_sleep(3)) IS NOT NULL" if busy == "reading" else None)
    shop.run(report=lambda step, done=None: step == busy and time.sleep(3))
    assert shop.counts() == {"a": 1}
