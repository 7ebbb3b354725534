"""The queue loses nothing, aborts no one, and stays bounded."""

from pgsluice import database
from pgsluice.runs import snapshots
from pgsluice.runs.run import Run
from tests.shop import call

INSERT = "INSERT INTO lines VALUES (%s, 'z', 1, 9)"
QUEUE = "SELECT (SELECT count(*) FROM sluice_internal.change) + (SELECT count(*) FROM sluice_internal.inbox)"


def started(shop):
    shop.table()
    shop.fill("ab", "ab", "bc")
    shop.create()
    shop.check()


def fill_queue(shop):
    shop.db.execute("SELECT setval('sluice_internal.inbox_size', 1000000)")


def test_a_transaction_that_commits_late_is_still_seen(shop, url):
    started(shop)
    with database.connect(url) as late:
        late.execute("BEGIN")
        late.execute(INSERT, [1])
        for key in (1, 5, 6):
            shop.db.execute(INSERT.replace("'z'", "'y'"), [key])
            shop.check(mode="update")
        late.execute("COMMIT")
    shop.check(mode="update")
    assert shop.counts()["z"] == 1


def test_serializable_writers_and_a_run_do_not_conflict(shop, url):
    started(shop)
    with database.connect(url) as first, database.connect(url) as second:
        for writer in (first, second):
            writer.execute("BEGIN ISOLATION LEVEL SERIALIZABLE")
        for writer in (first, second, first):
            writer.execute(INSERT, [1])
            writer.execute("SELECT sluice.refresh('shop')")
            shop.run()
        for writer in (first, second):
            writer.execute("COMMIT")
    shop.check(mode="update")


def test_a_huge_statement_queues_one_marker(shop):
    started(shop)
    shop.db.execute("INSERT INTO lines SELECT n, 'z', 1, n FROM generate_series(1, 100001) n")
    shop.db.execute("SELECT sluice_internal.deliver()")
    assert shop.job().pending_changes == 1
    assert shop.run().mode == "rebuild"
    assert shop.counts() == {"z": 100001}


def test_a_full_queue_stops_growing_and_the_job_rebuilds(shop):
    started(shop)
    call(shop.db, "pause_job", "shop")
    shop.db.execute(INSERT, [4])
    fill_queue(shop)
    for key in range(5, 25):
        shop.db.execute(INSERT, [key])
    assert shop.value(QUEUE) == 1
    call(shop.db, "resume_job", "shop")
    shop.check(mode="rebuild")
    shop.db.execute(INSERT, [1])
    shop.check(mode="update")


def test_a_write_that_skipped_the_queue_may_commit_late(shop, url):
    started(shop)
    fill_queue(shop)
    with database.connect(url) as late:
        late.execute("BEGIN")
        late.execute(INSERT, [1])
        shop.check()
        shop.check()
        late.execute("COMMIT")
    shop.check(mode="rebuild")
    assert shop.counts()["z"] == 1
    shop.check(mode="update")


def test_a_failing_jobs_queue_is_bounded_too(shop):
    started(shop)
    shop.alter(max_results=1)
    for key in range(4, 8):
        shop.db.execute(INSERT, [key])
        fill_queue(shop)
        shop.db.execute(INSERT, [key + 10])
        assert shop.attempt().error
        assert shop.value(QUEUE) == 1
    shop.alter(max_results=1000)
    shop.check(mode="rebuild")


def test_a_paused_jobs_queue_is_bounded_and_costs_the_others_nothing(shop):
    started(shop)
    shop.create("paused")
    shop.check("paused")
    call(shop.db, "pause_job", "paused")
    shop.db.execute(
        "INSERT INTO sluice_internal.change "
        "SELECT 2, array_fill('1'::text, '{10000,1}') FROM generate_series(1, 100);"
        "SELECT setval('sluice_internal.delivered', 100000)"
    )
    shop.db.execute(INSERT, [4])
    shop.check(mode="update")
    assert shop.job("paused").pending_changes == 1
    call(shop.db, "resume_job", "paused")
    shop.check("paused", mode="rebuild")


def test_a_commit_between_the_delivery_and_the_snapshot_is_taken_in_whole(shop, monkeypatch):
    started(shop)
    shop.db.execute(INSERT, [1])
    execute = Run.execute

    def commit_first(*arguments):
        shop.db.execute("INSERT INTO lines VALUES (1, 'y', 1, 1), (2, 'y', 1, 2)")
        return execute(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Run, "execute", commit_first)
        assert shop.run(verify=True).mode == "update"
    assert shop.counts()["y"] == 2
    shop.check(mode="update")


def test_a_server_leaves_a_new_base_to_the_run_that_brings_the_findings(shop, monkeypatch):
    monkeypatch.setattr(snapshots, "MOST_ENTRIES", 2)
    started(shop)
    entries = []
    for key in range(4, 15):
        shop.db.execute(INSERT, [key])
        shop.db.execute("SELECT sluice.refresh('shop')")
        shop.run(scheduled=True)
        entries.append(shop.value("SELECT max(entry) FROM sluice_internal.snapshot"))
    assert entries == [1, 2, 3, 4, 5, 6, 0, 1, 2, 3, 4]
    assert shop.attempt(scheduled=True) is None
    for is_busy, entry in ((True, 5), (False, 0)):
        shop.db.execute("UPDATE sluice_internal.job_state SET findings_due_at = now()")
        shop.run(scheduled=True, is_busy=is_busy)
        assert shop.value("SELECT max(entry) FROM sluice_internal.snapshot") == entry
        assert shop.job().findings_at == shop.job().checked_at
    shop.restart()
    shop.check(mode="update")


def test_the_snapshot_log_and_the_history_are_bounded(shop, monkeypatch):
    monkeypatch.setattr(snapshots, "MOST_ENTRIES", 3)
    started(shop)
    shop.db.execute("SELECT sluice.refresh('shop') FROM generate_series(1, 1500)")
    assert shop.value("SELECT count(*) FROM sluice.runs WHERE status = 'queued'") == 1000
    for key in range(4, 14):
        shop.db.execute(INSERT, [key])
        shop.restart()
        shop.check(mode="update")
        assert shop.value("SELECT count(*) FROM sluice_internal.snapshot") <= 4
    assert shop.value("SELECT count(*) FROM sluice.runs") == 1000
