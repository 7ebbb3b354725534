"""Migrations, versions, dumps and uninstalling."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from pgsluice import PgsluiceError, database
from pgsluice.database import schema
from pgsluice_migrations import FOLDER, HEAD
from pgsluice_migrations.options import OPTIONS
from pgsluice_migrations.tables import metadata
from tests.shop import Shop
from tests.support import pgsluice, restore_dump


def test_the_migrations_produce_the_declared_tables(url):
    options = {
        "include_schemas": True,
        "compare_server_default": True,
        "version_table_schema": metadata.schema,
    }
    with schema.engine(url).connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection, opts=options), metadata) == []
    assert ScriptDirectory(str(FOLDER)).get_current_head() == HEAD


def test_racing_migrations_do_the_work_once(empty_url):
    with ThreadPoolExecutor() as threads:
        assert sorted(threads.map(schema.migrate, [empty_url] * 3)) == [False, False, True]


def test_a_schema_of_another_version_is_refused(url, db, empty_url):
    with database.connect(empty_url) as bare, pytest.raises(PgsluiceError, match="no pgsluice schema yet"):
        schema.require_current(bare)
    db.execute("UPDATE sluice_internal.alembic_version SET version_num = '0000'")
    with pytest.raises(PgsluiceError, match=r"older than this program's.*migrate"):
        schema.require_current(db)
    db.execute("UPDATE sluice_internal.alembic_version SET version_num = '9999'")
    for refuse in (lambda: schema.require_current(db), lambda: schema.migrate(url)):
        with pytest.raises(PgsluiceError, match="newer than this program's"):
            refuse()


def test_jobs_carry_on_after_a_dump_and_restore(shop, url, empty_url, home):
    shop.table()
    shop.fill("ab", "ab", "bc")
    shop.db.execute("CREATE VIEW v AS TABLE lines")
    shop.create(kind="fuzzy", filter="at > 0")
    shop.create("view", source="v", watch='{"lines": "basket"}')
    shop.check()
    shop.check("view")
    ids = {p.pattern: p.pattern_id for p in shop.rows("patterns")}
    shop.fill("c", first=4)
    restore_dump(home, url, empty_url)
    with database.connect(empty_url) as db, database.Pool(empty_url) as pool:
        restored = Shop(db, pool)
        restored.options = shop.options
        restored.fill("ac", first=5)
        for name in ("shop", "view"):
            restored.check(name, mode="rebuild")
        assert ids.items() <= {p.pattern: p.pattern_id for p in restored.rows("patterns")}.items()
        restored.fill("d", first=6)
        for name in ("shop", "view"):
            restored.check(name, mode="update")


@pytest.mark.parametrize("command", [["migrate"], ["uninstall", "--yes"]])
def test_a_dump_of_the_schemas_alone_can_be_migrated_or_uninstalled(shop, url, empty_url, home, command):
    shop.table()
    shop.create()
    restore_dump(home, url, empty_url, "--schema-only")
    with database.connect(empty_url) as db, database.Pool(empty_url) as pool:
        restored = Shop(db, pool)
        restored.fill("ab")
        assert "restored without its rows" in pgsluice("status", url=empty_url, check=False).stderr
        pgsluice(*command, url=empty_url)
        assert restored.value("SELECT count(*) FROM pg_trigger WHERE tgrelid = 'lines'::regclass") == 0
        assert schema.migrate(empty_url) == (command != ["migrate"])
        assert restored.value("SELECT count(*) FROM sluice_internal.inbox") == 0
        restored.create()
        restored.check()
        restored.fill("ac", first=2)
        restored.check(mode="update")


def test_the_jobs_view_shows_every_option(db):
    assert {option.name for option in OPTIONS} < {
        column.name for column in db.execute("TABLE sluice.jobs").description
    }


def test_uninstall_leaves_the_users_things_as_they_were(shop, url):
    shop.table()
    shop.fill("ab")
    shop.create()
    shop.run()
    shop.db.execute("CREATE VIEW mine AS TABLE sluice.rules")
    with pytest.raises(PgsluiceError, match=r"would be lost.*view public\.mine"):
        schema.uninstall(shop.db)
    shop.db.execute("DROP VIEW mine")
    schema.uninstall(shop.db)
    shop.fill("c", first=2)
    assert shop.value("SELECT count(*) FROM lines") == 3
    assert shop.value("SELECT count(*) FROM pg_trigger WHERE tgrelid = 'lines'::regclass") == 0
    assert shop.value("SELECT count(*) FROM pg_namespace WHERE nspname LIKE 'sluice%'") == 0
    assert schema.migrate(url)
