from contextlib import ExitStack

import psycopg
import pytest

from pgsluice import database
from tests.support import wait_for


def test_a_transaction_has_its_timeout_from_the_start(db, url):
    locks = "SELECT count(*) FROM pg_locks WHERE pid = %s"
    with database.connect(url) as frozen:
        pid = frozen.info.backend_pid
        timeout = "SET LOCAL idle_in_transaction_session_timeout = '100ms'"
        with pytest.raises(psycopg.Error), database.transaction(frozen, timeout):
            wait_for(lambda: not database.value(db, locks, [pid]))
        assert frozen.broken


def test_a_transaction_commits_or_leaves_nothing(db):
    db.execute("CREATE TABLE numbers (n integer)")
    with database.transaction(db, ""):
        db.execute("INSERT INTO numbers VALUES (1)")
        with db.transaction(force_rollback=True):
            db.execute("INSERT INTO numbers VALUES (2)")
    with pytest.raises(psycopg.errors.DivisionByZero), database.transaction(db, ""):
        db.execute("INSERT INTO numbers VALUES (3); SELECT 1 / 0")
    assert db.execute("TABLE numbers").fetchall() == [(1,)]


def test_a_pool_reuses_a_connection_without_its_transaction_and_replaces_a_broken_one(db, url):
    with database.Pool(url) as pool:
        with pool.connection() as first:
            first.execute("BEGIN; CREATE TABLE left_open ()")
        with pool.connection() as again:
            assert again is first
            assert database.value(again, "SELECT to_regclass('left_open')") is None
        db.execute("SELECT pg_terminate_backend(%s, 10000)", [first.info.backend_pid])
        with pool.connection() as other:
            assert database.value(other, "SELECT 1") == 1
    assert first.closed and other.closed


def test_a_pool_lends_any_number_and_keeps_four(url):
    with database.Pool(url) as pool:
        with ExitStack() as stack:
            lent = {stack.enter_context(pool.connection()) for _ in range(6)}
        assert sorted(connection.closed for connection in lent) == [False] * 4 + [True] * 2
