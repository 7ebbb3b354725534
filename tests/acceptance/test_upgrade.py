"""What was stored with a released version opens, whole, in this one."""

import json
import random
import re
import secrets
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from pgsluice import database
from pgsluice.database import schema
from tests.released import COMMITS, released
from tests.shop import ALL_COLUMNS, Shop, call
from tests.support import CHECKOUT, disposable_database, pgsluice, restore_dump, wait_for, with_database

DOCUMENTS = {"source": "notes", "basket_column": "id", "graph_column": "body", "graph_format": "document"}
JOBS = {
    "frequent": {
        "kind": "frequent",
        **ALL_COLUMNS,
        "filter": "nullif(status, 'void') IS NOT NULL",
        "min_support": "0.02",
    },
    "up_to_date": {"kind": "up_to_date", **ALL_COLUMNS, "min_support": "0.1", "min_count": 3},
    "fuzzy": {
        "kind": "fuzzy",
        **ALL_COLUMNS,
        "source": "sold",
        "watch": '{"lines": "basket"}',
        "min_support": "0.02",
    },
    "automatic": {"kind": "frequent", **ALL_COLUMNS},
    "fuzzy_up_to_date": {"kind": "fuzzy_up_to_date", **ALL_COLUMNS, "min_support": "0.05", "min_count": 3},
    "graph": {"kind": "graph", **DOCUMENTS, "min_support": "0.1"},
    "paused": {"kind": "frequent", **ALL_COLUMNS, "min_support": "0.1"},
}
# These fill the views that the first release lacked, and show what a later one must not.
LATER_JOBS = {
    "shaped": {"kind": "frequent", **ALL_COLUMNS, "source": "shaped", "min_support": "0.1"}
    | {"segment_column": "store", "attribute_column": "clerk"},
    "text": {"kind": "graph", **DOCUMENTS, "source": "tickets", "graph_format": "text"},
}
TICKETS = ["The card did not arrive.", "The app crashed.", "Ada Lovelace paid into GB29NWBK60161331926819."]
# What a run moves even if nothing has changed, and what an upgrade rewords.
MOVING = "'{checked_at,rebuilt_at,next_run_at,next_rebuild_at,error,notice}'::text[]"
# An upgrade works out the watch of this job's view.
WATCHED = (
    "CASE to_jsonb(v) ->> 'job' WHEN 'shaped' THEN '{watch,capture,reread_reason}'::text[] ELSE '{}' END"
)


def add_baskets(db, keys):
    for key in keys:
        rng = random.Random(key)
        items = rng.sample("abcdef", rng.randint(1, 3)) + ["n", "m"] * (key > 90) + ["o"] * (key < 45)
        for item in items:
            db.execute("INSERT INTO lines VALUES (%s, %s, %s, %s)", [key, item, rng.randint(1, key), key])
        db.execute("INSERT INTO notes VALUES (%s, %s)", [key, json.dumps({"bought": items})])


def add_later_jobs(db):
    db.execute(
        """
        CREATE VIEW shaped AS
        SELECT basket, item, quantity, at, (basket > 90)::text AS store, 'secret ' || basket AS clerk
        FROM lines UNION ALL SELECT 999, repeat('secret', 500), 1, 1, 'true', NULL;
        CREATE TABLE tickets (id serial, body text)
        """
    )
    db.execute("INSERT INTO tickets (body) SELECT unnest(%s::text[])", [TICKETS[:2] * 2 + ["A secret."]])
    for job, options in LATER_JOBS.items():
        call(db, "create_job", job, **options)


@pytest.fixture(scope="module")
def roles(server_url):
    names = {
        role: f"{role}_{secrets.token_hex(4)}"
        for role in ("owner", "reader", "limited", "indirect", "default")
    }
    with database.connect(server_url) as admin:
        for name in names.values():
            admin.execute(f"CREATE ROLE {name} LOGIN PASSWORD '{name}'")
        yield names
        admin.execute(f"DROP ROLE {', '.join(names.values())}")


def url_of(role, server_url, name):
    return with_database(server_url, name, role, role)


@pytest.fixture(
    scope="module", params=[pytest.param(each, marks=pytest.mark.xdist_group(each)) for each in COMMITS]
)
def commit(request):
    return request.param


@pytest.fixture(scope="module")
def template(commit, server_url, roles):
    """The name of a database that a released version has worked in, as a role that is no superuser."""
    with disposable_database(server_url, options=f"OWNER {roles['owner']}") as name:
        url = url_of(roles["owner"], server_url, name)
        command = released(commit, url)
        with database.connect(url) as db:
            for objects in ("SCHEMAS", "TABLES", "SEQUENCES", "FUNCTIONS"):
                db.execute(f"ALTER DEFAULT PRIVILEGES GRANT ALL ON {objects} TO {roles['default']}")
            command("migrate")
            db.execute(
                "CREATE EXTENSION citext; CREATE TABLE notes (id int, body jsonb);"
                "CREATE TABLE lines (basket int, item text, quantity int, at int, status citext DEFAULT "
                "'paid')"
                " PARTITION BY HASH (basket);"
                "CREATE TABLE part PARTITION OF lines FOR VALUES WITH (MODULUS 1, REMAINDER 0);"
                "CREATE VIEW sold AS TABLE lines"
            )
            add_baskets(db, range(1, 91))
            for job, options in JOBS.items():
                call(db, "create_job", job, **options)
            db.execute("SELECT sluice.set_terms('fuzzy', 'a', '{Few,Many}', '{1,50}')")
            if commit != COMMITS[0]:
                add_later_jobs(db)
            command("run")
            if commit != COMMITS[0]:
                db.execute("INSERT INTO tickets (body) SELECT unnest(%s::text[])", [TICKETS[2:] * 2])
            add_baskets(db, range(91, 121))
            db.execute("DELETE FROM lines WHERE basket < 9; DELETE FROM notes WHERE id < 9")
            command("run")
            call(db, "create_job", "failed", **JOBS["paused"], filter="('secret' || item)::int > 0")
            assert "secret" in command("run", "failed", check=False).stderr
            call(db, "pause_job", "paused")
            db.execute(
                f"SELECT sluice.grant_read('{roles['reader']}'); GRANT USAGE ON SCHEMA sluice TO "
                f"{roles['limited']};"
                f"GRANT SELECT ON sluice.rules TO {roles['limited']};"
                f"GRANT EXECUTE ON FUNCTION sluice.create_job, sluice.recommend TO {roles['limited']}"
            )
            for (view,) in db.execute("SELECT viewname FROM pg_views WHERE schemaname = 'sluice'").fetchall():
                db.execute(f"CREATE VIEW my_{view} AS TABLE sluice.{view}")
                db.execute(f"REVOKE ALL ON my_{view} FROM {roles['default']}")
            db.execute(f"GRANT SELECT ON my_rules TO {roles['indirect']}; ANALYZE")
        yield name


@pytest.fixture
def old(server_url, roles, template):
    """A copy of that, as its owner sees it. `admin_url` is a superuser's."""
    with disposable_database(server_url, template, f"OWNER {roles['owner']}") as name:
        url = url_of(roles["owner"], server_url, name)
        with database.connect(url) as db, database.Pool(url) as pool:
            shop = Shop(db, pool)
            shop.url, shop.admin_url = url, with_database(server_url, name)
            yield shop


def everything(db):
    """The rows of the user's views, without the messages."""
    views = db.execute("SELECT viewname FROM pg_views WHERE viewname ~ '^my_'").fetchall()
    return {
        view: sorted(db.execute(f"SELECT (to_jsonb(v) - {MOVING} - {WATCHED})::text FROM {view} v"))
        for (view,) in views
    }


def columns(db):
    query = (
        "SELECT table_name, array_agg(column_name || ' ' || udt_name ORDER BY ordinal_position) "
        "FROM information_schema.columns WHERE table_schema = 'sluice' GROUP BY 1"
    )
    return dict(db.execute(query).fetchall())


def test_results_ids_events_and_views_stay(old, url, db):
    before, old_columns = everything(old.db), columns(old.db)
    assert all(before.values())
    assert "run `pgsluice migrate`" in pgsluice("status", url=old.url, check=False).stderr
    pgsluice("migrate", url=old.admin_url)
    for view, rows in everything(old.db).items():
        assert (set(rows) ^ set(before[view]), len(rows)) == (set(), len(before[view])), view
    assert all(job.capture == "triggers" for job in old.rows("jobs", "shaped"))
    assert columns(old.db) == columns(db)
    assert all(columns(db)[view][: len(names)] == names for view, names in old_columns.items())
    definitions = (
        "SELECT oid::regprocedure::text, prosrc FROM pg_proc "
        "WHERE pronamespace::regnamespace::text ~ '^sluice' AND proname !~ '^capture_' ORDER BY 1"
    )
    assert old.db.execute(definitions).fetchall() == db.execute(definitions).fetchall()

    # A graph job of the first release gains items and lift, and new wording. Its ids and counts stay.
    graph_rules = (
        "SELECT rule_id, pattern_id, count, antecedent_count FROM my_rules WHERE job = 'graph' ORDER BY 1"
    )
    counts = old.db.execute(graph_rules).fetchall()
    changes = set(old.run("graph", verify=True).changes)
    assert changes <= {("item", "added"), ("pattern", "updated"), ("rule", "updated")}
    assert old.db.execute(graph_rules).fetchall() == counts
    assert all(row.items for row in old.rows("patterns", "graph"))
    before = everything(old.db)
    findings = "SELECT (job, type, segment, items)::text, (finding_id, first_seen)::text FROM sluice.findings"
    migrated = dict(old.db.execute(findings + " WHERE job <> 'graph'").fetchall())

    for job in JOBS.keys() - {"paused", "automatic"}:
        outcome = old.run(job, verify=True)
        assert not {table for table, _ in outcome.changes} & {"item", "term", "pattern", "rule", "cluster"}, (
            job,
            outcome.changes,
        )
    after = everything(old.db)
    assert set(before.pop("my_runs")) < set(after.pop("my_runs"))
    # Findings are worked out anew, by today's tests.
    moved = {view for view in before if after[view] != before[view]}
    assert moved <= {"my_insights", "my_trends", "my_declines", "my_partners"}
    # Only their weights change, as recent baskets count for more.
    partners = (
        {str({**json.loads(row), "weight": 0}) for (row,) in each.get("my_partners", ())}
        for each in (before, after)
    )
    assert next(partners) == next(partners)
    assert [{**json.loads(row), "p_value": 0} for (row,) in after.get("my_declines", ())] == [
        {**json.loads(row), "p_value": 0} for (row,) in before.get("my_declines", ())
    ]
    now = dict(old.db.execute(findings).fetchall())
    assert all(now.get(what, known) == known for what, known in migrated.items())
    assert not old.db.execute("TABLE sluice.finding_events").fetchall()
    ids = {row.pattern: row.pattern_id for row in old.rows("patterns", "automatic")}
    old.run("automatic", verify=True)
    assert all(
        ids.get(row.pattern, row.pattern_id) == row.pattern_id for row in old.rows("patterns", "automatic")
    )
    old.run("fuzzy", rebuild=True)
    assert [(row.term, row.peak) for row in old.rows("terms", "fuzzy", "position") if row.item == "a"] == [
        ("Few", 1),
        ("Many", 50),
    ]


def test_no_change_is_lost_before_during_or_after(old):
    add_baskets(old.db, [121])
    old.db.execute("UPDATE lines SET status = 'VOID' WHERE basket = 10")
    with ThreadPoolExecutor() as threads, database.connect(old.url) as writer:
        writer.execute("BEGIN")
        add_baskets(writer, [122])
        upgrade = threads.submit(schema.migrate, old.url)
        wait_for(
            lambda: old.value(
                "SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = 'part'::regclass OR NOT "
                "granted AND relation = 'lines'::regclass"
            )
        )
        add_baskets(old.db, [123])
        writer.execute("COMMIT")
        assert upgrade.result()
    add_baskets(old.db, [124])
    assert old.value("SELECT array_agg(DISTINCT tgname::text) FROM pg_trigger WHERE NOT tgisinternal") == [
        "pgsluice_row",
        "pgsluice_truncate",
    ]
    assert old.job("paused").state == "paused"
    call(old.db, "resume_job", "paused")
    for job in JOBS:
        assert old.job(job).pending_changes >= 4
        old.run(job, verify=True)
        assert old.job(job).baskets == 116 - (job == "frequent")
    add_baskets(old.db, [125])
    old.restart()
    assert {old.run(job, verify=True).mode for job in JOBS} == {"update"}


def test_writers_are_not_held_up_while_the_results_are_rewritten(old, commit):
    old.db.execute(
        """
        CREATE TABLE held (name name, mode text);
        CREATE FUNCTION note_locks() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            INSERT INTO public.held SELECT relname, mode FROM pg_locks JOIN pg_class c ON c.oid = relation
            WHERE pid = pg_backend_pid() AND relname IN ('lines', 'part', 'notes', 'change');
            RETURN NULL;
        END $$
        """
    )
    for table in ("item", "pattern", "rule") if commit == COMMITS[0] else ("run",):
        old.db.execute(
            f"CREATE TRIGGER note AFTER UPDATE ON sluice_internal.{table} EXECUTE FUNCTION note_locks()"
        )
    schema.migrate(old.url)
    modes = set(old.value("SELECT array_agg(mode) FROM held"))
    assert modes - {"AccessShareLock", "RowExclusiveLock"} == {"ShareUpdateExclusiveLock"}


def test_a_change_that_the_old_triggers_missed_is_found(old):
    old.db.execute("DELETE FROM lines WHERE basket = 10; DELETE FROM sluice_internal.change")
    old.db.execute("DROP TABLE notes")
    # That version took such a filter, and ignored it.
    call(old.db, "alter_job", "fuzzy", filter="CASE WHEN basket > 100 THEN true END")
    schema.migrate(old.url)
    old.run("fuzzy")
    assert old.job("fuzzy").baskets == 20
    old.run("up_to_date", verify=True)
    assert old.job("up_to_date").baskets == 111
    assert "no table or view public.notes" in old.attempt("graph").error


def test_rights_stay_and_readers_get_the_new_views(old, roles, server_url):
    rules = old.value("SELECT count(*) FROM sluice.rules")
    schema.migrate(old.admin_url)
    # The first release stored no partners to recommend.
    old.run("frequent")
    with database.connect(url_of(roles["indirect"], server_url, old.db.info.dbname)) as indirect:
        assert len(indirect.execute("TABLE my_rules").fetchall()) == rules
        call(old.db, "grant_read", roles["indirect"], job="graph")
        assert indirect.execute("SELECT DISTINCT job FROM sluice.jobs").fetchall() == [("graph",)]
    granted_by_default = old.value(
        "SELECT array_agg(identity) FROM pg_shdepend JOIN pg_database d ON d.oid = dbid, "
        "pg_identify_object(classid, objid, 0) "
        "WHERE refobjid = %s::regrole AND datname = current_database() AND identity ~ '^sluice'",
        roles["default"],
    )
    assert granted_by_default is None
    with database.connect(url_of(roles["reader"], server_url, old.db.info.dbname)) as reader:
        for view in columns(old.db):
            reader.execute(f"TABLE sluice.{view}")
        assert len(reader.execute("TABLE sluice.rules").fetchall()) == rules
        assert database.value(reader, "SELECT item FROM sluice.recommend('frequent', '{n}')") == "m"
    with database.connect(url_of(roles["limited"], server_url, old.db.info.dbname)) as limited:
        assert database.value(
            limited, "SELECT has_function_privilege('sluice.create_job'::regproc, 'EXECUTE')"
        )
        assert len(limited.execute("TABLE sluice.rules").fetchall()) == rules
        assert database.value(limited, "SELECT item FROM sluice.recommend('frequent', '{n}')") == "m"
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            limited.execute("TABLE sluice.rejected")
    call(old.db, "create_job", "new", **JOBS["paused"])
    old.run("new", verify=True)


def test_a_view_on_the_old_recommend_stays(old, roles, server_url):
    old.db.execute(
        "CREATE VIEW my_offers AS SELECT * FROM sluice.recommend('frequent', '{n}', 1);"
        f"GRANT SELECT ON my_offers TO {roles['limited']}"
    )
    schema.migrate(old.url)
    old.run("frequent")
    assert old.value("SELECT reason FROM sluice.recommend('frequent', '{n}', 1)") == "partner"
    with database.connect(url_of(roles["limited"], server_url, old.db.info.dbname)) as limited:
        assert database.value(limited, "SELECT item FROM my_offers") == "m"


def test_what_was_stored_about_single_rows_is_gone_after_the_next_run(old, commit, roles, server_url):
    schema.migrate(old.url)
    assert "secret" in old.rows("runs", "failed")[0].error_detail
    for job in LATER_JOBS if commit != COMMITS[0] else ():
        old.run(job, verify=True)
    with database.connect(url_of(roles["reader"], server_url, old.db.info.dbname)) as reader:
        for view in columns(old.db):
            query = f"SELECT (to_jsonb(v) - 'filter' - 'read_from')::text FROM sluice.{view} v"
            rows = reader.execute(query).fetchall()
            assert not re.search("secret|lovelace|nwbk", str(rows).lower()), view
    assert old.value("SELECT count(*) FROM sluice_internal.parse WHERE graph ~* 'lovelace|nwbk'") == 0
    probed = "SELECT count(*) FROM pg_stats WHERE tablename = 'pattern' AND attname IN ('pattern', 'items')"
    assert old.value(probed) == 0


def test_a_dump_of_its_schemas_alone_can_be_migrated(old, empty_url, home):
    restore_dump(home, old.admin_url, empty_url, "--schema-only", "--no-owner", "--no-privileges")
    assert schema.migrate(empty_url)
    with database.connect(empty_url) as db:
        assert database.value(db, "SELECT count(*) FROM pg_trigger WHERE NOT tgisinternal") == 0
        call(db, "create_job", "new", **JOBS["paused"])


@pytest.mark.xdist_group(COMMITS[1])
def test_baskets_that_were_left_out_count_again_unless_the_changelogs_step_is_taken(empty_url):
    command, rng = released(COMMITS[1], empty_url), random.Random(0)
    command("migrate")
    with database.connect(empty_url) as db, database.Pool(empty_url) as pool:
        shop = Shop(db, pool)
        sizes = {key: 3 if key % 50 else 30 for key in range(200)}
        shop.table((key, item, 1, key) for key in sizes for item in rng.sample(range(60), sizes[key]))
        for job in ("anew", "kept"):
            shop.create(job, min_support=None)
        command("run")
        schema.migrate(empty_url)
        assert shop.job("anew").baskets == 196
        step = re.search(r"`(SELECT [^`]*max_basket_size > 0)`", (CHECKOUT / "CHANGELOG.md").read_text())[1]
        db.execute(f"{step} AND job = 'kept'")
        for job, baskets in (("anew", 200), ("kept", 196)):
            shop.run(job, verify=True)
            assert shop.job(job).baskets == baskets
