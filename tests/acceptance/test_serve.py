"""The server."""

import csv
import gzip
import random
import signal
import subprocess
import sys

import pytest

from pgsluice import database
from pgsluice.database import schema
from pgsluice.runs import leases
from tests.serving import killed_afterwards, refreshed, serving
from tests.shop import Shop, call
from tests.support import pgsluice, wait_for


def test_jobs_are_added_changed_scheduled_and_dropped_while_it_runs(shop, url):
    shop.table()
    shop.fill("ab", "ab")
    shop.create("broken", max_results=1)
    with serving(None, "--database", url) as server:
        shop.create(schedule="0 0 1 1 *")
        wait_for(lambda: shop.job().state == "ready")
        assert f"pid {server.pid}" in pgsluice("status", url=url).stdout
        listed = subprocess.run(
            ["ps", "-ww", "-o", "args=", "-p", str(server.pid)], capture_output=True, text=True
        )
        assert listed.stdout.strip() == "pgsluice serve --log-format json"

        shop.fill("c", first=3)
        assert refreshed(shop.db) == ("ok", "update")
        assert shop.counts()["c"] == 1
        assert refreshed(shop.db, rebuild=True) == ("ok", "rebuild")

        shop.alter(schedule="200 milliseconds")
        for key, item in enumerate("de", 4):
            shop.fill(item, first=key)
            wait_for(lambda item=item: item in shop.counts())
        shop.alter(schedule="1 day", rebuild_schedule="300 milliseconds")
        wait_for(lambda: sum(run.mode == "rebuild" for run in shop.rows("runs")) > 4)

        call(shop.db, "pause_job", "shop")
        # Wait for a run that began before the pause.
        shop.db.execute("SELECT FROM sluice_internal.lease WHERE job_id = 2 FOR UPDATE")
        shop.fill("f", first=6)
        shop.create("later")
        wait_for(lambda: shop.job("later").state == "ready")
        assert "f" not in shop.counts()
        call(shop.db, "resume_job", "shop")
        wait_for(lambda: "f" in shop.counts())
        call(shop.db, "drop_job", "shop")
        assert refreshed(shop.db, "later") == ("ok", "update")
    assert shop.job("broken").state == "failed"
    assert {"run_failed", "run_finished", "server_stopped"} <= {record["action"] for record in server.records}
    assert shop.value("SELECT count(*) FROM sluice_internal.server") == 0


def test_a_stuck_job_holds_up_neither_the_others_nor_the_stop(shop, url):
    shop.table()
    shop.fill("ab")
    shop.create("stuck", filter="pg_sleep(600) IS NOT NULL")
    shop.create()
    with serving(url):
        wait_for(lambda: shop.value(SLEEPERS))
        assert refreshed(shop.db)[0] == "ok"
    (run,) = shop.rows("runs", "stuck")
    assert (run.status, run.error, shop.job("stuck").state) == (
        "failed",
        "the process was stopped during this run",
        "waiting",
    )


SLEEPERS = (
    "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"
)
SLOW = "(SELECT pg_sleep(seconds) FROM pause) IS NOT NULL"


def with_pause(shop, seconds):
    shop.table()
    shop.fill("ab")
    shop.db.execute(f"CREATE TABLE pause AS SELECT {seconds} AS seconds")


@pytest.mark.parametrize("workers", [1, 3])
def test_updates_do_not_wait_behind_rebuilds(shop, url, workers):
    with_pause(shop, 600)
    shop.create()
    shop.run()
    for number in range(4):
        shop.create(f"slow {number}", filter=SLOW)
    with serving(url, "--workers", str(workers)) as server:
        wait_for(lambda: shop.value(SLEEPERS) == max(workers - 1, 1))
        shop.fill("c", first=2)
        assert refreshed(shop.db) == ("ok", "update")
        # A run that turns out to be a rebuild gives the worker back, and waits with the others.
        shop.db.execute("UPDATE pause SET seconds = 0; INSERT INTO sluice_internal.change VALUES (1, NULL)")
        run_id = call(shop.db, "refresh", "shop")
        state = f"SELECT (status, mode)::text FROM sluice.runs WHERE run_id = {run_id}"
        wait_for(lambda: shop.value(state) == "(queued,rebuild)")
        shop.db.execute(SLEEPERS.replace("count(*)", "pg_cancel_backend(pid)"))
        wait_for(lambda: shop.value(state) == "(ok,rebuild)")
        assert server.poll() is None


def test_a_job_that_keeps_killing_its_process_is_given_up_on_alone(shop, url):
    with_pause(shop, 600)
    for name in ("one", "other"):
        shop.create(name, filter=SLOW)
    # On their last try, the two don't run together. Whichever goes first takes the blame.
    for together in (2, 2, 1):
        with killed_afterwards(url):
            wait_for(lambda together=together: shop.value(SLEEPERS) == together)
        wait_for(lambda: not shop.value(SLEEPERS))
    shop.db.execute("UPDATE pause SET seconds = 0")
    with serving(url):
        wait_for(lambda: {shop.job(name).state for name in shop.options} == {"failed", "ready"})
        culprit = shop.value("SELECT job FROM sluice.jobs WHERE state = 'failed'")
        assert "3 runs in a row, most likely for lack of memory" in shop.job(culprit).error
        assert "not tried again" in pgsluice("run", culprit, url=url, check=False).stderr
        assert [run.status for run in shop.rows("runs", culprit)] == ["failed"] * 3
        assert refreshed(shop.db, culprit)[0] == "ok"
    assert shop.job(culprit).state == "ready"


def test_a_frozen_server_is_cut_loose(shop, url):
    """It is frozen during a long query, which no idle timeout would end."""
    with_pause(shop, 600)
    shop.create(filter=SLOW)
    locks = (
        "SELECT count(*) FROM pg_locks JOIN pg_database d ON d.oid = database "
        "WHERE datname = current_database() AND (relation = 'lines'::regclass OR locktype = 'advisory')"
    )
    assert leases.SILENCE < 40
    impatient = "from pgsluice import cli, runs; runs.leases.SILENCE = 3; cli.main()"
    with serving(url, command=[sys.executable, "-c", impatient]) as server:
        wait_for(lambda: shop.value(SLEEPERS))
        server.send_signal(signal.SIGSTOP)
        wait_for(lambda: not shop.value(locks))
        shop.db.execute("UPDATE pause SET seconds = 0")
        shop.check()
        server.send_signal(signal.SIGCONT)
        assert refreshed(shop.db)[0] == "ok"
    assert shop.job().state == "ready"


DROPPING = """
from apscheduler.executors.base import BaseExecutor, MaxInstancesReachedError
from pgsluice import cli

def refuse(executor, job, times):
    raise MaxInstancesReachedError(job)

BaseExecutor.submit_job = refuse
cli.main()
"""


def test_a_job_runs_although_apscheduler_drops_it(shop, url):
    with_pause(shop, 0)
    shop.create()
    shop.run()
    with serving(url, command=[sys.executable, "-c", DROPPING]):
        shop.fill("z", first=9)
        call(shop.db, "refresh", "shop")
        wait_for(lambda: "z" in shop.counts(), timeout=30)


def test_it_outlives_a_restart_of_the_database(cluster):
    url = cluster.start()
    schema.migrate(url)
    with serving(url) as server:
        with database.connect(url) as db:
            shop = Shop(db, None)
            shop.table()
            shop.create()
            refreshed(db)
            shop.fill("ab")
        with database.connect(cluster.restart(immediate=True)) as shop.db:
            assert refreshed(shop.db) == ("ok", "update")
            assert shop.counts() == {"a": 1, "b": 1, "ab": 1}
    assert "database_lost" in {record["action"] for record in server.records}


def test_online_retail_day_by_day(shop, url, shared):
    db, rng = shop.db, random.Random(0)
    db.execute(
        "CREATE TABLE lines (basket text, item text, quantity int, at timestamp); CREATE INDEX "
        "ON lines (basket)"
    )
    shop.create("frequent", min_support="0.02", min_count=20, max_length=3, schedule="1 day")
    shop.create("recent", kind="up_to_date", min_support="0.03", max_length=3, schedule="1 day")
    days, invoices = sorted((shared / "data/online-retail").glob("*.csv.gz")), []
    with serving(url):
        for name in shop.options:
            refreshed(db, name)
        for number, day in enumerate(days, 1):
            with gzip.open(day, "rt", newline="") as file:
                lines = [(row[0], row[1], row[3], row[4]) for row in list(csv.reader(file))[1:]]
            shop.insert(lines)
            invoices += sorted({line[0] for line in lines})
            for statement in (
                "DELETE FROM lines WHERE basket = %s",
                "UPDATE lines SET quantity = -quantity WHERE basket = %s AND item < '22'",
                "INSERT INTO lines SELECT basket || 'b', item, quantity, at - interval '9 days' FROM lines "
                "WHERE basket = %s",
            ):
                db.execute(statement, [rng.choice(invoices)])
            call(db, "refresh", "frequent")
            assert refreshed(db, "recent") == ("ok", "update")
            if number % 61 == 0:
                for name in shop.options:
                    assert refreshed(db, name) == ("ok", "update")
                    shop.run(name, verify=True)
    assert shop.value("SELECT count(*) FROM sluice.runs WHERE mode = 'rebuild' OR status <> 'ok'") <= 4
    assert shop.job("recent").baskets > 20_000
    assert shop.job("recent").rules > 100
