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
