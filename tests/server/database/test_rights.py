"""As on a managed service: an owner who is no superuser, and roles with no more rights than they need."""

import secrets
from contextlib import suppress

import psycopg
import pytest

from pgsluice import database
from pgsluice.database import schema
from tests.shop import COLUMNS, Shop, call
from tests.support import with_database


@pytest.fixture
def roles(empty_url):
    """Connections for the roles owner (of the database), writer and reader, and the owner's URL."""
    with database.connect(empty_url) as admin:
        names = {role: f"{role}_{secrets.token_hex(4)}" for role in ("owner", "writer", "reader")}
        for name in names.values():
            admin.execute(f"CREATE ROLE {name} LOGIN PASSWORD '{name}'")
        admin.execute(f"ALTER DATABASE {admin.info.dbname} OWNER TO {names['owner']}")
        admin.execute(f"GRANT CREATE ON SCHEMA public TO {names['writer']}")
        urls = {role: with_database(empty_url, admin.info.dbname, name, name) for role, name in names.items()}
        connections = {role: database.connect(url) for role, url in urls.items()}
        schema.migrate(urls["owner"])
        with database.Pool(urls["owner"]) as pool:
            yield Shop(connections["owner"], pool), connections["writer"], connections["reader"]
        for connection in connections.values():
            connection.close()
        admin.execute(f"ALTER DATABASE {admin.info.dbname} OWNER TO CURRENT_USER")
        admin.execute(
            f"DROP OWNED BY {', '.join(names.values())} CASCADE; DROP ROLE {', '.join(names.values())}"
        )


def test_writers_need_no_new_right_and_readers_get_no_more_than_reading(roles):
    shop, writer, reader = roles
    shop.table()
    shop.db.execute(f"GRANT INSERT ON lines TO {writer.info.user}")
    shop.create()
    shop.check()
    # Not even a writer whose search path shadows what the trigger uses can run code as the owner.
    writer.execute("CREATE FUNCTION public.setval(text, bigint) RETURNS bigint LANGUAGE sql AS 'SELECT 1/0'")
    writer.execute("SET search_path = public, pg_catalog")
    writer.execute("INSERT INTO lines VALUES (1, 'a', 1, 1), (1, 'b', 1, 1), (2, 'c', 1, 2)")
    shop.check(mode="update")
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        reader.execute("TABLE sluice.rules")
    shop.db.execute("SELECT sluice.grant_read(%s)", [reader.info.user])
    for (view,) in shop.db.execute("SELECT viewname FROM pg_views WHERE schemaname = 'sluice'").fetchall():
        assert len(reader.execute(f"TABLE sluice.{view}").fetchall()) == len(shop.rows(view))
    assert database.value(reader, "SELECT item FROM sluice.recommend('shop', '{a}')") == "b"
    for forbidden in [
        "SELECT sluice.drop_job('shop')",
        "SELECT sluice.refresh('shop')",
        "TABLE sluice_internal.job",
        "TABLE lines",
    ]:
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            reader.execute(forbidden)


def test_the_trigger_takes_nothing_from_the_writers_search_path(roles):
    """The writer shadows each function, operator, type and collation that the trigger's code names."""
    shop, writer, _ = roles
    shop.table(basket="date")
    shop.db.execute(f"GRANT ALL ON lines TO {writer.info.user}")
    shop.create(basket_column="basket, at")
    shop.run()
    code = shop.value("SELECT prosrc FROM pg_proc WHERE proname = 'capture_1'")
    shadows = """
        WITH named AS (SELECT DISTINCT m[1] AS name FROM regexp_matches(%s, '(\\w+|[-+<>=~&|]+)', 'g') m),
        used AS (
            SELECT oid, 'public.' || proname AS name FROM pg_proc WHERE proname IN (TABLE named)
            UNION SELECT oprcode, 'public.' || oprcode FROM pg_operator WHERE oprname IN (TABLE named))
        SELECT format('CREATE FUNCTION %%s(%%s) RETURNS %%s LANGUAGE plpgsql AS %%L', name,
            replace(pg_get_function_identity_arguments(oid), 'VARIADIC "any"', 'VARIADIC text[]'),
            pg_get_function_result(oid), 'BEGIN ASSERT false; END') FROM used
        UNION ALL
        SELECT format('CREATE OPERATOR public.%%s (FUNCTION = public.%%s, LEFTARG = %%s, RIGHTARG = %%s)',
            oprname, oprcode, oprleft::regtype, oprright::regtype)
        FROM pg_operator WHERE oprname IN (TABLE named)
    """
    made = 0
    for (statement,) in shop.db.execute(shadows, [code]).fetchall():
        # PL/pgSQL can't take every type.
        with suppress(psycopg.Error):
            made += bool(writer.execute(statement))
    assert made > 300
    writer.execute(
        "CREATE TYPE public.text AS (); CREATE TYPE public.bool AS (); SET search_path = public, pg_catalog"
    )
    # WHEN OTHERS doesn't catch a failed assertion, so the use of a shadow would fail the write.
    for statement in [
        "INSERT INTO lines VALUES ('2024-03-04', 'a', 1, 1), ('2024-03-04', 'b', 1, 1), ('2024-03-05', "
        "'a', 1, 2)",
        "UPDATE lines SET at = 7",
        "DELETE FROM lines",
    ]:
        writer.execute(statement)
        assert shop.job().pending_changes > 1
        shop.db.execute("SELECT sluice_internal.deliver()")
    writer.execute("TRUNCATE lines")
    assert shop.value("SELECT count(*) FILTER (WHERE keys IS NULL) FROM sluice_internal.queued(1)") == 1


def test_the_owner_can_run_a_job_that_a_superuser_made(roles, empty_url):
    shop, _, _ = roles
    shop.table()
    with database.connect(empty_url) as admin:
        call(admin, "create_job", "shop", kind="frequent", **COLUMNS)
    shop.run()
    shop.fill("ab")
    assert shop.run().changed_baskets == 1
    call(shop.db, "drop_job", "shop")


def test_nothing_is_granted_to_public(roles):
    shop, _, _ = roles
    shop.table()
    shop.create()
    granted = shop.db.execute(
        """
        WITH ours AS (SELECT oid, nspacl, nspowner FROM pg_namespace WHERE nspname LIKE 'sluice%')
        SELECT name FROM (
            SELECT proname::text, coalesce(proacl, acldefault('f', proowner)) FROM pg_proc
            WHERE pronamespace IN (SELECT oid FROM ours)
            UNION ALL SELECT relname, relacl FROM pg_class WHERE relnamespace IN (SELECT oid FROM ours)
            UNION ALL SELECT 'schema', nspacl FROM ours
        ) o(name, acl), aclexplode(acl) WHERE grantee = 0"""
    )
    assert granted.fetchall() == []
    assert shop.value("SELECT array_agg(extname::text) FROM pg_extension") == ["plpgsql"]


def test_another_roles_table_is_read_whole_and_row_security_is_an_error(roles):
    shop, writer, _ = roles
    writer.execute("CREATE TABLE lines AS SELECT 1 basket, 'a' item, 1 quantity, 1 AS at")
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="needs the right to SELECT"):
        shop.create()
    writer.execute(f"GRANT SELECT ON lines TO {shop.db.info.user}")
    shop.create()
    assert shop.job().capture == "reread"
    shop.check()
    writer.execute("ALTER TABLE lines ENABLE ROW LEVEL SECURITY")
    assert "row-level security" in shop.attempt().error
    assert shop.counts() == {"a": 1}
    schema.uninstall(shop.db)


def test_forcing_row_security_on_the_owner_fails_the_job(roles):
    shop, _, _ = roles
    shop.table()
    shop.fill("a")
    shop.create()
    shop.check()
    shop.db.execute("ALTER TABLE lines ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
    assert "row-level security" in shop.attempt().error
