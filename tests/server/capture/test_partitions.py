"""A source with many partitions: no transaction of ours locks them all against writes."""

import pytest

from pgsluice import database
from tests.serving import serving
from tests.shop import call
from tests.support import pgsluice, wait_for

PARTS = 40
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
        before = set(parted.db.execute(TRIGGERS))
        parted.check(query=query, mode="rebuild")
        assert before <= set(parted.db.execute(TRIGGERS))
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


@pytest.mark.parametrize("command", [["run"], ["job", "drop", "unrelated"]])
def test_a_drop_leaves_the_triggers_of_many_tables_to_the_next_command(parted, url, command):
    for name in ("shop", "unrelated"):
        parted.create(name, **{"source": "part_1"} if name == "unrelated" else {})
        parted.check(name, query=f"TABLE {parted.options[name]['source']}")
    with parted.db.transaction():
        call(parted.db, "drop_job", "shop")
        assert parted.value(LOCKED) == 0
    parted.db.execute("DELETE FROM lines WHERE basket > 1")
    pgsluice(*command, url=url)
    assert len(parted.db.execute(TRIGGERS).fetchall()) == 2 * (command == ["run"])


def test_a_server_removes_them_too(parted, url):
    parted.create()
    parted.check()
    call(parted.db, "drop_job", "shop")
    with serving(url):
        wait_for(lambda: not parted.db.execute(TRIGGERS).fetchall())


def test_a_drop_takes_the_triggers_of_a_few_tables_along(parted):
    parted.db.execute(f"DROP TABLE {', '.join(f'part_{key}' for key in range(33, PARTS + 1))}")
    parted.create()
    assert len(parted.db.execute(TRIGGERS).fetchall()) == 2 * 32
    call(parted.db, "drop_job", "shop")
    assert parted.db.execute(TRIGGERS).fetchall() == []
