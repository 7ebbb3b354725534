"""As on a managed service: an owner who is no superuser, and roles with no more rights than they need."""

import secrets
from contextlib import suppress

import psycopg
import pytest

from pgsluice import database
from pgsluice.database import schema
from tests.shop import COLUMNS, Shop, call
from tests.support import disposable_database, restore_dump, with_database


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
        for name in names.values():
            admin.execute(f"DROP OWNED BY {name} CASCADE")
        admin.execute(f"DROP ROLE {', '.join(names.values())}")


def url_of(connection):
    info = connection.info
    return f"postgresql://{info.user}:{info.password}@{info.host}:{info.port}/{info.dbname}"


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
    writer.execute("INSERT INTO lines VALUES (3, 'a', 1, 3), (3, 'b', 1, 3)")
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


def test_nothing_is_granted_to_public_or_by_default_privileges(roles):
    shop, writer, reader = roles
    schema.uninstall(shop.db)
    for objects in ("SCHEMAS", "TABLES", "SEQUENCES", "FUNCTIONS"):
        shop.db.execute(f"ALTER DEFAULT PRIVILEGES GRANT ALL ON {objects} TO PUBLIC, {writer.info.user}")
    schema.migrate(url_of(shop.db))
    shop.table()
    shop.create()
    shop.db.execute("SELECT sluice.grant_read(%s, 'shop')", [reader.info.user])
    granted = shop.db.execute(
        """
        WITH ours AS (SELECT oid, nspacl, nspowner FROM pg_namespace WHERE nspname ~ '^sluice')
        SELECT name FROM (
            SELECT proname::text, coalesce(proacl, acldefault('f', proowner)) FROM pg_proc
            WHERE pronamespace IN (SELECT oid FROM ours)
            UNION ALL SELECT relname, relacl FROM pg_class WHERE relnamespace IN (SELECT oid FROM ours)
            UNION ALL SELECT 'schema', nspacl FROM ours
        ) o(name, acl), aclexplode(acl)
        WHERE grantee NOT IN (SELECT nspowner FROM ours UNION SELECT %s::regrole)""",
        [reader.info.user],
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


def two_jobs(shop):
    shop.table()
    shop.fill("ab", "ab")
    for name in ("shop", "other"):
        shop.create(name)
        shop.run(name)


def seen(connection, view="sluice.rules"):
    return {job for (job,) in connection.execute(f"SELECT job FROM {view}")}


def test_rights_by_job_are_granted_and_revoked(roles, empty_url):
    shop, _, reader = roles
    two_jobs(shop)
    name = reader.info.user
    with database.connect(empty_url) as admin:
        call(admin, "grant_read", name, job="shop")
        assert seen(admin) == seen(shop.db) == {"shop", "other"}
    assert seen(reader) == {"shop"}
    call(shop.db, "grant_read", name, job="other")
    call(shop.db, "revoke_read", name, job="shop")
    assert seen(reader) == {"other"}
    assert shop.run().mode == "update"

    call(shop.db, "drop_job", "other")
    shop.create("other")
    shop.run("other")
    assert seen(reader) == set()
    assert shop.value("SELECT count(*) FROM pg_class WHERE relkind = 'S' AND relname ~ '^gate_'") == 1

    call(shop.db, "grant_read", name)
    call(shop.db, "grant_read", name, job="shop")
    shop.create("later")
    assert seen(reader, "sluice.jobs") == {"shop", "other", "later"}
    for function, role, job, message in [
        ("revoke_read", name, "shop", "may read every job"),
        ("revoke_read", shop.db.info.user, None, "owns the schemas"),
        ("grant_read", name, "none", "there is no job 'none'"),
        ("grant_read", "public", None, "there is no role 'public'"),
    ]:
        with pytest.raises(psycopg.Error, match=message):
            call(shop.db, function, role, job=job)
    call(shop.db, "revoke_read", name)
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        seen(reader)
    # Nothing is left that would stop DROP ROLE.
    assert shop.value("SELECT count(*) FROM pg_shdepend WHERE refobjid = %s::regrole", name) == 0


def test_rights_follow_roles_views_and_dumps(roles, empty_url, server_url, home):
    shop, writer, reader = roles
    two_jobs(shop)
    name, group = reader.info.user, f"Group {secrets.token_hex(4)}"
    with database.connect(empty_url) as admin:
        admin.execute(f'CREATE ROLE "{group}" ROLE {name}')
        call(shop.db, "grant_read", group, job="shop")
        admin.execute(f'ALTER ROLE "{group}" RENAME TO "{group}!"')
        shop.db.execute("CREATE VIEW mine AS TABLE sluice.rules; GRANT SELECT ON mine TO PUBLIC")
        assert (seen(reader), seen(reader, "mine"), seen(writer, "mine")) == ({"shop"}, {"shop"}, set())
        with disposable_database(server_url) as copy:
            restore_dump(home, empty_url, with_database(server_url, copy))
            with database.connect(with_database(server_url, copy, name, name)) as restored:
                assert seen(restored) == {"shop"}
        admin.execute(f'DROP OWNED BY "{group}!"; DROP ROLE "{group}!"')
        assert seen(reader, "mine") == set()
        admin.execute(f"GRANT pg_read_all_data TO {name}")
        assert seen(reader) == {"shop", "other"}


@pytest.mark.parametrize(
    ("source", "cases"),
    [
        (
            "lines",
            [
                ("SELECT", False),
                ("GRANT SELECT (basket, item, quantity) ON lines TO {0}", False),
                ("GRANT SELECT (at) ON lines TO {0}", True),
                ("GRANT SELECT ON lines TO {0}; REVOKE USAGE ON SCHEMA public FROM PUBLIC", False),
                ("GRANT USAGE ON SCHEMA public TO {0}", True),
                (
                    "ALTER TABLE lines ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON lines USING (at < 2)",
                    False,
                ),
            ],
        ),
        (
            "v",
            [
                ("GRANT SELECT ON v TO {0}", True),
                ("ALTER VIEW v SET (security_invoker)", False),
                ("GRANT SELECT ON lines TO {0}", True),
                ("ALTER TABLE lines ENABLE ROW LEVEL SECURITY", False),
                ("ALTER VIEW v RESET (security_invoker)", True),
                ("CREATE OR REPLACE VIEW v AS SELECT * FROM lines WHERE current_user <> '{0}'", False),
                ("CREATE OR REPLACE VIEW v AS SELECT * FROM lines WHERE pg_has_role('{1}', 'USAGE')", False),
            ],
        ),
    ],
)
def test_keys_show_only_to_a_role_that_may_read_every_row(roles, source, cases):
    shop, _, reader = roles
    shop.table([(1, "a", 1, 1), (2, "a", 1, 2), (3, "b" * 3000, 1, 3)])
    shop.db.execute("CREATE VIEW v AS TABLE lines")
    shop.create(source=source)
    call(shop.db, "grant_read", reader.info.user, job="shop")
    for statement, is_shown in cases:
        shop.db.execute(statement.format(reader.info.user, shop.db.info.user))
        shop.run()
        assert (bool(seen(reader, "sluice.rejected")), len(shop.rows("rejected"))) == (is_shown, 1), statement
