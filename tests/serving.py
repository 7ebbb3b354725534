"""A real `pgsluice serve` for tests."""

import json
import os
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress

import psycopg

from pgsluice import database
from pgsluice.errors import Unreachable
from tests.support import COMMAND, environment, wait_for


@contextmanager
def killed_afterwards(url):
    with subprocess.Popen([*COMMAND, "serve"], env=environment(url)) as process:
        try:
            yield
        finally:
            process.kill()


@contextmanager
def serving(url, *arguments, command=COMMAND):
    """The process. It must stop cleanly on SIGTERM, after which `records` holds its log."""
    with tempfile.TemporaryFile("w+") as log:
        command = [*command, "serve", "--log-format", "json", *arguments]
        process = subprocess.Popen(command, env=environment(url), stderr=log)
        try:
            yield process
            process.terminate()
            status = process.wait(60)
        finally:
            process.kill()
            process.wait()
            log.seek(0)
            print(text := log.read())
        process.records = [json.loads(line) for line in text.splitlines()]
        assert status == 0
        assert not [record for record in process.records if "exception" in record]


def refreshed(db, job="shop", rebuild=False):
    """Ask the server for a run and wait for it. Returns its status and mode."""
    run_id = database.value(db, "SELECT sluice.refresh(%s, %s)", [job, rebuild])
    query = "SELECT status, mode FROM sluice.runs WHERE run_id = %s AND finished_at IS NOT NULL"
    return wait_for(lambda: db.execute(query, [run_id]).fetchone(), timeout=120)


def crash_a_backend(url):
    """Kill one of our own on a server of this machine, and wait until that has recovered."""

    def answers(connect):
        with suppress(psycopg.OperationalError, Unreachable):
            return connect().execute("SELECT").connection

    with database.connect(url) as victim, database.connect(url) as witness:
        os.kill(victim.info.backend_pid, signal.SIGKILL)
        wait_for(lambda: not answers(lambda: witness))
    wait_for(lambda: answers(lambda: database.connect(url))).close()
