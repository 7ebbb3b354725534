"""Lost connections, restarts, damaged snapshots, and runs that race."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from pgsluice import database, jobs
from pgsluice.capture.source import Source
from pgsluice.database import schema
from pgsluice.runs import Request, Runner, leases
from pgsluice_miners.baskets.reader import LineReader
from tests.serving import crash_a_backend
from tests.shop import Shop
from tests.support import wait_for

OTHERS = (
    "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
    "WHERE datname = current_database() AND pid <> pg_backend_pid()"
)


@pytest.fixture
def ready(ready):
    for key in (4, 5):
        ready.fill("cd", first=key)
        ready.check()
    ready.fill("abd", first=6)
    return ready


@pytest.mark.parametrize("moment", ["applying changes", "mining", "publishing", "testing the findings"])
def test_a_connection_lost_at_any_step_counts_the_change_once(ready, moment):
    before = ready.counts()
    assert ready.attempt(report=lambda step, done=None: step == moment and ready.db.execute(OTHERS)).error
    assert ready.counts() == before
    ready.check(mode="update")
    dead, last = ready.rows("runs", order="run_id")[-2:]
    assert (dead.status, last.status) == ("failed", "ok")
    assert "died or lost its connection" in dead.error


def test_a_process_that_freezes_before_its_run_begins_keeps_no_transaction(ready, monkeypatch):
    idle = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND state ~ 'idle in'"

    def frozen(connection, job_id, load=jobs.load):
        if connection is not ready.db:
            wait_for(lambda: not ready.value(idle), timeout=10)
        return load(connection, job_id)

    ready.restart()
    monkeypatch.setattr(leases, "SILENCE", 1)
    monkeypatch.setattr(jobs, "load", frozen)
    assert "idle-in-transaction timeout" in ready.attempt().error


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE sluice_internal.snapshot SET data = set_byte(data, 40, get_byte(data, 40) # 1) "
        "WHERE entry = 0",
        "UPDATE sluice_internal.snapshot SET data = '' WHERE entry = 2",
        "UPDATE sluice_internal.snapshot SET format = 99",
        "DELETE FROM sluice_internal.snapshot WHERE entry = 1",
        "DELETE FROM sluice_internal.snapshot WHERE entry = 2",
        "DELETE FROM sluice_internal.snapshot",
        "DELETE FROM sluice_internal.snapshot_part",
        "UPDATE sluice_internal.snapshot_part SET data = data || 'x'::bytea",
    ],
)
def test_a_damaged_snapshot_is_logged_and_rebuilt(ready, damage, caplog):
    ready.db.execute(damage)
    ready.restart()
    ready.check(mode="rebuild")
    assert [record.action for record in caplog.records if record.levelname == "WARNING"] == [
        "snapshot_unusable"
    ]
    ready.fill("e", first=7)
    ready.restart()
    ready.check(mode="update")


def test_verify_finds_results_that_were_tampered_with(ready):
    ready.run()
    for table, statement in [
        ("pattern", "UPDATE sluice_internal.pattern SET count = count + 1 WHERE items = '{a}'"),
        ("rule", "DELETE FROM sluice_internal.rule WHERE id = (SELECT min(id) FROM sluice_internal.rule)"),
        ("item", "UPDATE sluice_internal.item_pack SET count[1] = count[1] + 1"),
        ("item", "DELETE FROM sluice_internal.item_pack"),
        ("job", "UPDATE sluice_internal.result_set SET baskets = baskets + 1"),
    ]:
        ready.db.execute(statement)
        assert table in {name for name, _ in ready.attempt(verify=True).differences}
        ready.run(rebuild=True, verify=True)


def test_racing_runs_take_turns(ready):
    def work(first):
        runner = Runner(ready.pool)
        with ready.pool.connection() as writer:
            for key in range(first, first + 8):
                writer.execute("INSERT INTO lines VALUES (%s, 'a', 1, 1), (1, %s, 1, 1)", [key, str(key % 3)])
                assert runner.run(1, Request()).error is None

    with ThreadPoolExecutor() as threads:
        list(threads.map(work, (100, 200, 300)))
    ready.check(mode="update")
    overlaps = "a.run_id < b.run_id AND a.finished_at > b.started_at"
    assert ready.value(f"SELECT count(*) FROM sluice.runs a, sluice.runs b WHERE {overlaps}") == 0


def test_a_run_that_lost_its_lock_still_cannot_commit_beside_another(ready):
    """The lock's connection dies in mid-run, and a second run starts. It ends the first, and takes over."""
    rivals = []

    def interfere(step, done=None):
        if step == "mining":
            ready.db.execute(f"{OTHERS} AND query LIKE '%sluice_internal.guard%'")
            rivals.append(Runner(ready.pool).run(1, Request()))

    assert "lost its connection" in ready.attempt(report=interfere).error
    assert (rivals[0].error, rivals[0].changed_baskets, ready.job().state) == (None, 1, "ready")
    ready.check(mode="update")


def test_retries_back_off(ready):
    ready.alter(max_results=1)
    waits = []
    for _ in range(11):
        ready.attempt()
        waits.append(
            (ready.job().next_run_at - ready.rows("runs", order="run_id")[-1].finished_at).total_seconds()
        )
    assert waits == [2, 4, 8, 16, 32, 64, 128, 256, 512, 900, 900]


def test_a_crash_of_the_database_loses_nothing_and_empties_no_job_unnoticed(cluster):
    url = cluster.start()
    schema.migrate(url)
    with database.Pool(url) as pool:
        with database.connect(url) as db:
            shop = Shop(db, pool)
            shop.table()
            shop.fill("ab", "ab")
            db.execute("CREATE UNLOGGED TABLE fleeting AS TABLE lines")
            for name in ("lines", "fleeting"):
                shop.create(name, source=name)
                shop.run(name)
            shop.fill("bc", first=3)
        with database.connect(cluster.restart(immediate=True)) as shop.db:
            shop.check("lines", mode="update")
            shop.check("fleeting", query="TABLE fleeting", mode="rebuild")


def test_a_crash_of_one_backend_empties_no_job_unnoticed_and_is_no_jobs_fault(cluster):
    schema.migrate(url := cluster.start())
    with database.Pool(url) as pool:
        with database.connect(url) as db:
            shop = Shop(db, pool)
            shop.table()
            shop.fill("ab", "ab")
            db.execute("ALTER TABLE lines SET UNLOGGED")
            shop.create()
            shop.check()
        crash_a_backend(url)
        with database.connect(url) as shop.db:
            shop.check(mode="rebuild")
            assert shop.job().baskets == 0
            # As if two runs had killed their process, and the crash had then ended a third.
            shop.db.execute(
                "UPDATE sluice_internal.job_state SET deaths = 2; "
                "UPDATE sluice_internal.run SET status = 'running' WHERE id = 1"
            )
            shop.check()


def test_a_rebuild_that_fails_while_the_next_pages_are_on_their_way_can_be_tried_again(ready, monkeypatch):
    def exhausted(reader, chunks, *more, counted=LineReader._counted):
        for _ in chunks:
            raise MemoryError
        return counted(reader, [], *more)

    ready.db.execute("INSERT INTO lines SELECT l.* FROM lines l, generate_series(1, 50)")
    ready.check()
    with monkeypatch.context() as patch:
        patch.setattr(Source.read, "__defaults__", (1,))  # a page at a time
        patch.setattr(LineReader, "_counted", exhausted)
        assert ready.attempt(rebuild=True).error == "the run ran out of memory"
    ready.check()
