"""A source with many partitions: no transaction of ours locks them all against writes."""

import pytest

from pgsluice import database
from tests.shop import call
from tests.support import pgsluice

PARTS = 30
TRIGGERS = "SELECT oid, xmin::text FROM pg_trigger WHERE tgname ~ '^pgsluice'"
LOCKED = (
    "SELECT count(*) FROM pg_locks JOIN pg_class c ON c.oid = relation "
    "WHERE pid = pg_backend_pid() AND relname ~ '^(lines|part_)' AND mode <> 'AccessShareLock'"
)


@pytest.fixture
def parted(shop):
    shop.db.execute(
        "CREATE TABLE lines (basket int, item text, quantity int, at int) PARTITION BY LIST (basket)"
    )
    for key in range(1, PARTS + 1):
        shop.db.execute(f"CREATE TABLE part_{key} PARTITION OF lines FOR VALUES IN ({key})")
    shop.fill(*["ab", "bc"] * (PARTS // 2))
    return shop


def test_a_new_partition_leaves_the_others_and_their_writers_alone(parted, url):
    parted.create()
    parted.check()
    before = set(parted.db.execute(TRIGGERS))
    parted.db.execute("CREATE TABLE rest PARTITION OF lines DEFAULT")
    with database.connect(url) as writer:
        writer.execute("BEGIN; INSERT INTO part_1 VALUES (1, 'z', 1, 1)")
        parted.check(mode="rebuild")
        writer.execute("INSERT INTO lines VALUES (99, 'z', 1, 1); COMMIT")
    assert parted.check(mode="update").changed_baskets == 2
    assert len(set(parted.db.execute(TRIGGERS)) - before) == 2
    parted.db.execute("ALTER TABLE lines DETACH PARTITION rest")
    parted.check(mode="rebuild")
    assert set(parted.db.execute(TRIGGERS)) == before


def test_making_or_altering_a_job_leaves_the_triggers_to_its_run(parted):
    for change, query in [
        (lambda: parted.create(time_column=None), "TABLE lines"),
        (lambda: parted.alter(filter="at > 0"), "SELECT * FROM lines WHERE at > 0"),
    ]:
        with parted.db.transaction():
            change()
            assert parted.value(LOCKED) == 0
        parted.db.execute("UPDATE lines SET at = 1 - at WHERE basket < 9")
        parted.check(query=query, mode="rebuild")
        parted.db.execute("UPDATE lines SET at = 1 - at, item = upper(item) WHERE basket > 20")
        parted.check(query=query, mode="update")


def test_a_second_job_needs_no_lock_and_costs_the_first_no_rebuild(parted, url):
    parted.create()
    parted.check()
    with database.connect(url) as writer:
        writer.execute("BEGIN; UPDATE lines SET item = upper(item)")
        parted.create("other")
        parted.check("other")
        call(parted.db, "drop_job", "other")
        writer.execute("COMMIT")
    parted.check(mode="update")


def test_triggers_that_a_drop_has_no_time_for_do_nothing_and_are_removed_later(parted, url):
    for name in ("shop", "unrelated"):
        parted.create(name, **{"source": "part_1"} if name == "unrelated" else {})
        parted.check(name, query=f"TABLE {parted.options[name]['source']}")
    # Each table now takes as long as all may.
    parted.db.execute(
        "CREATE FUNCTION dawdle() RETURNS event_trigger LANGUAGE plpgsql "
        "AS 'BEGIN PERFORM pg_sleep(0.02); END';"
        "CREATE EVENT TRIGGER slow ON sql_drop EXECUTE FUNCTION dawdle()"
    )
    with parted.db.transaction():
        call(parted.db, "drop_job", "shop")
        assert 0 < parted.value(LOCKED.replace("count(*)", "count(DISTINCT relation)")) < 10
    parted.db.execute("DROP EVENT TRIGGER slow; DELETE FROM lines WHERE basket > 1")
    assert parted.value("SELECT count(*) FROM sluice_internal.inbox") == 0
    pgsluice("job", "drop", "unrelated", url=url)
    assert parted.db.execute(TRIGGERS).fetchall() == []
