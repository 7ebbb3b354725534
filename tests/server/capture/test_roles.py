"""What roles set, or have set for them, neither hides a write nor stops a run."""

import secrets
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from pgsluice import database
from pgsluice.database import schema
from pgsluice_migrations import LOCK_BASE
from tests.shop import Shop, call
from tests.support import wait_for, with_database

SETTINGS = [f"pgsluice.{name}" for name in ("first", "last", "rows", "marked")]
READ = "SELECT name, current_setting(name, true) FROM unnest(%s::text[]) name"
# A key too long to be queued asks for a rebuild.
MARKING = "INSERT INTO lines VALUES (repeat('k', 5000), 'z', 1, 9)"


@pytest.fixture
def role(db):
    """Makes a role, and gives its name, which is also its password."""
    names = []

    def make(attributes=""):
        names.append(name := f"role_{secrets.token_hex(4)}")
        db.execute(f"CREATE ROLE {name} LOGIN PASSWORD '{name}' {attributes}")
        return name

    yield make
    for name in names:
        db.execute(f"DROP OWNED BY {name} CASCADE; DROP ROLE {name}")


@pytest.fixture
def writer(shop, url, role):
    """The session of a role that may only write to the source of a job."""
    shop.table([("1", "a", 1, 1)], basket="text")
    shop.create()
    shop.check()
    shop.db.execute(f"GRANT INSERT ON lines TO {(name := role())}")
    with database.connect(with_database(url, shop.db.info.dbname, name, name)) as connection:
        yield connection


@pytest.mark.parametrize("value", ["<1>", "{}<1>", "<1> {}", "<1> ?", "999999", "?"])
def test_settings_with_our_names_have_no_effect(shop, writer, value):
    with writer.transaction():
        value = value.format(database.value(writer, "SELECT txid_current()"))
        for name in SETTINGS:
            writer.execute("SELECT set_config(%s, %s, false)", [name, value])
        writer.execute("INSERT INTO lines VALUES ('2', 'z', 1, 9), ('2', 'y', 1, 9), ('3', 'z', 1, 9)")
    assert shop.check(mode="update").changed_baskets == 2


@pytest.mark.parametrize("undone", ["INSERT INTO lines VALUES ('2', 'z', 1, 9)", MARKING])
@pytest.mark.parametrize("undoing", ["ROLLBACK TO s", "ROLLBACK; BEGIN"])
def test_nor_have_those_that_were_kept_from_a_write_that_was_undone(shop, writer, undone, undoing):
    writer.execute(f"BEGIN; SAVEPOINT s; {undone}")
    kept = writer.execute(READ, [SETTINGS]).fetchall()
    writer.execute(undoing)
    for setting in kept:
        writer.execute("SELECT set_config(%s, %s, true)", setting)
    writer.execute("INSERT INTO lines VALUES ('2', 'z', 1, 9); COMMIT")
    assert shop.check(mode="update").changed_baskets == 1


def test_a_session_may_discard_all_that_it_remembers(shop, writer):
    for key in "23":
        write = f"INSERT INTO lines VALUES ('{key}', 'z', 1, 9)"
        writer.execute(f"{write}; DISCARD SEQUENCES; {write}")
        assert shop.check(mode="update").changed_baskets == 1
        writer.execute("DISCARD ALL")
    writer.execute(f"{MARKING}; DISCARD SEQUENCES; {MARKING}")
    assert shop.run().mode == "rebuild"


def test_a_marked_table_queues_no_more_whatever_other_sessions_write(shop, writer):
    writer.execute(f"BEGIN; {MARKING}")
    shop.insert([("2", "z", 1, 9)])
    writer.execute(f"{MARKING}; INSERT INTO lines VALUES ('3', 'z', 1, 9); COMMIT")
    queued = shop.db.execute("SELECT keys FROM sluice_internal.inbox ORDER BY 1").fetchall()
    assert queued == [([["2"]],), (None,)]


def test_advisory_locks_with_our_keys_hold_up_nothing(shop, writer, url):
    seen = set()

    def look(step, done=None):
        keys = "SELECT classid::int, objid::int FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 2"
        seen.update(writer.execute(keys))

    shop.run(rebuild=True, report=look)
    for key in seen | {(LOCK_BASE + n, job) for n in range(1, 9) for job in (0, 1)}:
        writer.execute("SELECT pg_try_advisory_lock(%s::int, %s::int)", key)
    # With a full inbox, a write takes another way.
    shop.db.execute("SET lock_timeout = '2s'; SELECT setval('sluice_internal.inbox_size', 1000000)")
    shop.insert([("2", "z", 1, 9)])
    with ThreadPoolExecutor() as threads:
        try:
            threads.submit(shop.check, mode="rebuild").result(30)
            threads.submit(shop.check, mode="update").result(30)
            call(shop.db, "drop_job", "shop")
        finally:
            writer.close()


@pytest.fixture
def member(db, role, empty_url):
    """A shop whose login has no rights of its own, but is SET to the role that owns all."""
    owner = role()
    login = role(f"NOINHERIT IN ROLE {owner}")
    with database.connect(empty_url) as admin:
        name = admin.info.dbname
        admin.execute(f"GRANT ALL ON DATABASE {name} TO {owner}; GRANT ALL ON SCHEMA public TO {owner}")
        admin.execute(f"ALTER ROLE {login} SET role = {owner}")
    schema.migrate(url := with_database(empty_url, name, login, login))
    with database.connect(url) as own, database.Pool(url) as pool:
        shop = Shop(own, pool)
        shop.table()
        shop.fill("ab", "ab")
        shop.create()
        yield shop


def while_mining(shop, action):
    steps = []

    def report(step, done=None):
        steps.append(step)
        if step == "mining":
            wait_for(lambda: "done" in steps)

    with ThreadPoolExecutor() as threads:
        run = threads.submit(shop.run, report=report)
        try:
            wait_for(lambda: "mining" in steps)
            action()
        finally:
            steps.append("done")
        run.result()
    assert shop.counts()["ab"] == 2


def test_a_run_gives_way_when_its_login_is_set_to_another_role(member):
    while_mining(
        member, lambda: member.db.execute("SET lock_timeout = '5s'; ALTER TABLE lines ADD note text")
    )


def test_a_guard_that_may_not_end_the_run_says_so(member, empty_url, caplog):
    with database.connect(empty_url) as admin, ThreadPoolExecutor() as threads:
        admin.execute("REVOKE EXECUTE ON FUNCTION pg_terminate_backend FROM PUBLIC")
        guards = "SELECT count(*) FROM pg_stat_activity WHERE query ~ 'internal.guard' AND state = 'active'"

        def alter():
            threads.submit(member.db.execute, "ALTER TABLE lines ADD note text")
            wait_for(lambda: database.value(admin, f"{guards} AND datname = current_database()") == 1)

        while_mining(member, alter)
    assert "session_not_ended" in [getattr(record, "action", None) for record in caplog.records]


def test_timeouts_of_the_database_end_no_run(shop):
    shop.table()
    shop.fill("a")
    shop.create(filter="(SELECT pg_sleep(0.3)) IS NOT NULL")
    for kind in ("statement", "lock", "idle_in_transaction_session"):
        shop.db.execute(f"ALTER DATABASE {shop.db.info.dbname} SET {kind}_timeout = 250")
    shop.run(report=lambda step, done=None: step == "mining" and time.sleep(0.3))
    assert shop.counts() == {"a": 1}
