"""What PostgreSQL does only from version 16 or 17. The other tests may run on an older one."""

import time

import pytest
from psycopg import sql

from pgsluice import database
from pgsluice.database import schema
from pgsluice.embedded import programs
from tests.conftest import disposable_cluster
from tests.shop import Shop
from tests.support import wait_for, with_database

TABLE = "CREATE TABLE lines (basket int, item text, quantity int, at int)"
NEXT_ID = "SELECT pg_current_xact_id()::text::bigint"


@pytest.fixture(scope="module")
def server_url(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv(programs.BIN_VARIABLE, raising=False)
        patch.setenv(programs.BIN_VARIABLE, str(programs.find(programs.FETCHED_MAJOR)))
        with disposable_cluster(tmp_path_factory.mktemp("newer"), wal_level="logical") as cluster:
            yield cluster.start()


@pytest.fixture
def url(empty_url):
    schema.migrate(empty_url)
    return empty_url


def test_a_subscriptions_transaction_costs_what_it_does_elsewhere(shop, server_url):
    with database.connect(server_url) as upstream:
        upstream.execute(f"{TABLE}; CREATE PUBLICATION sold FOR TABLE lines")
        upstream.execute("SELECT pg_create_logical_replication_slot('feed', 'pgoutput')")
        # The worker acts as the table's owner, and undoes that role's settings after each row.
        shop.db.execute(f"{TABLE}; CREATE ROLE shopkeeper; ALTER TABLE lines OWNER TO shopkeeper")
        shop.create()
        shop.check()
        shop.db.execute(
            f"CREATE SUBSCRIPTION feed CONNECTION {sql.Literal(server_url).as_string()} PUBLICATION sold "
            "WITH (create_slot = false, copy_data = false)"
        )
        total = 0
        for rows, most_queued, mode in [(2000, 200, "update"), (101_000, 10_002, "rebuild")]:
            before = shop.value(NEXT_ID)
            lines = f"SELECT n / 10, n % 10, 1, 1 FROM generate_series({total}, {total + rows - 1}) n"
            upstream.execute(f"INSERT INTO lines {lines}")
            total += rows
            wait_for(lambda total=total: shop.value("SELECT count(*) FROM lines") == total)
            assert shop.value(NEXT_ID) - before < 50
            assert shop.value("SELECT count(*) FROM sluice_internal.inbox") <= most_queued
            assert (shop.run(verify=True).mode, shop.job().baskets) == (mode, total // 10)
        shop.db.execute("DROP SUBSCRIPTION feed")


def test_a_roles_transaction_timeout_ends_no_run(shop, url):
    shop.table()
    shop.fill("a")
    shop.create()
    shop.db.execute("CREATE ROLE hurried SUPERUSER LOGIN PASSWORD 'hurried'")
    shop.db.execute("ALTER ROLE hurried SET transaction_timeout = 500")
    with database.Pool(with_database(url, shop.db.info.dbname, "hurried", "hurried")) as pool:
        Shop(shop.db, pool).run(report=lambda step, done=None: step == "mining" and time.sleep(0.7))
    assert shop.counts() == {"a": 1}
