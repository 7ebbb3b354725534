"""Secrets in keys, rare values, texts and another job, and a reader who searches all that it is offered."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from psycopg import sql

from pgsluice import database, report
from tests import visits
from tests.reader import reader_of
from tests.shop import Shop, call
from tests.support import disposable_database, pgsluice, with_database

pytestmark = pytest.mark.xdist_group("text")

SECRETS = ("secret", "lovelace", "4111 1111", "7946 0958", "794609")
LINES = {"basket_column": "id", "item_column": "item", "time_column": "at", "quantity_column": "quantity"}
GRAPHS = {"kind": "graph", "basket_column": "id", "time_column": "at"}
JOBS = {
    "shop": {"kind": "frequent", "source": "lines", "segment_column": "store", **LINES}
    | {"attribute_column": "clerk", "value_column": "quantity", "customer_column": "buyer"},
    "visits": visits.JOB,
    "terms": {"kind": "fuzzy_up_to_date", "source": "lines", "attribute_column": "clerk", **LINES},
    "documents": {"source": "notes", "graph_column": "fields", "graph_format": "document", **GRAPHS},
    "texts": {"source": "notes", "graph_column": "body", "graph_format": "text", **GRAPHS}
    | {"attribute_column": "queue"},
    "rejecting": {"kind": "frequent", "source": "lines", **LINES, "filter": "length(item) > 99"},
    "failing": {"kind": "frequent", "source": "lines", **LINES, "filter": "id::integer > 0"},
}
OTHERS = {
    "secret shop": JOBS["shop"] | {"source": "secret_lines", "kind": "fuzzy", "value_column": None},
    "secret visits": JOBS["visits"] | {"source": "secret_visits"},
    "secret documents": JOBS["documents"] | {"source": "secret_notes"},
    "secret texts": JOBS["texts"] | {"keep_names": True},
}


def add_rows(shop, keys):
    """What is in under five rows is secret. Items rise, fall, pair and differ by store, so all views fill."""
    for key in keys:
        rng, name = random.Random(key), f"secret-{key}"
        store = "secret-store" if key < 3 else "north" if key % 2 else "south"
        items = [
            *rng.choice([("tea", "cup"), ("jam", "bun"), ("egg", ["salt", "dill"][key % 4 // 2])]),
            "new" if key >= 200 else "old",
        ]
        items += ["ice"] * (store == "north") + ["hat", "cap"] * (key >= 300)
        rare = f"secret-{key // 4}"
        clerk = rare if key % 50 < 4 or key >= 316 else items[0]
        shop.insert(
            [
                (name, item, 1 + key % 3, key, store, clerk, 794609580 + key, f"secret-buyer-{key % 97}")
                for item in items
            ]
        )
        fields = {"bought": items, "owner": rare, f"secret-field-{key}": list(range(40)) if key == 1 else 1}
        body = rng.choice(
            [
                "Ada Lovelace lost the card.",
                "Write to secret@example.org about the fee.",
                "Call me on +44 20 7946 0958.",
                "I paid with 4111 1111 1111 1111.",
            ]
        ) + (" The secret crashed." if key >= 317 else "")
        shop.insert([(name, key, json.dumps(fields), body, clerk)], "notes")


@pytest.fixture(scope="module")
def planted(server_url, migrated_template):
    with disposable_database(server_url, migrated_template) as name:
        url = with_database(server_url, name)
        with database.connect(url) as db, database.Pool(url) as pool, reader_of(url) as reader:
            shop = Shop(db, pool)
            db.execute(visits.VISITS)
            db.execute(
                """
                CREATE TABLE lines (
                    id text, item text, quantity int, at int, store text, clerk text, ssn int, buyer text);
                CREATE TABLE notes (id text, at int, fields text, body text, queue text);
                CREATE VIEW secret_lines AS
                SELECT id, 'secret ' || item AS item, quantity, at, 'secret ' || store AS store, clerk, buyer
                FROM lines;
                CREATE VIEW secret_visits AS
                SELECT id, quantity, at, buyer, 'secret ' || item AS item FROM visits;
                CREATE VIEW secret_notes AS
                SELECT id, at, replace(fields, 'bought": ["', 'secret": ["secret ') AS fields FROM notes
                """
            )
            shop.insert([("secret-bad", "secret" * 500, 1, 1, "north", None, None, None)])
            shop.insert([("secret-bad", 1, '{"secret": secret}', "secret " * 20_000, None)], "notes")
            for job, options in (JOBS | OTHERS).items():
                call(db, "create_job", job, **options)
            for keys in (range(300), range(300, 320)):
                add_rows(shop, keys)
                failed = {job for job in JOBS | OTHERS if shop.attempt(job).error}
                assert failed == {"rejecting", "failing"}
            db.execute("ANALYZE")
            role = psycopg.conninfo.conninfo_to_dict(reader)["user"]
            call(db, "revoke_read", role)
            for job in JOBS:
                call(db, "grant_read", role, job=job)
            yield shop, reader


def assert_clean(said, where):
    assert not [secret for secret in SECRETS if secret in str(said).lower()], (where, str(said)[:2000])


def views(db):
    query = (
        "SELECT table_name::text, array_agg(column_name::text) FILTER (WHERE udt_name ~ 'text') "
        "FROM information_schema.columns WHERE table_schema = 'sluice' GROUP BY 1"
    )
    return db.execute(query).fetchall()


def test_no_view_holds_one(planted):
    shop, url = planted
    with database.connect(url) as reader:
        for view, _ in views(shop.db):
            assert "secret" in str(shop.db.execute(f"TABLE sluice.{view}").fetchall()), view
            assert_clean(reader.execute(f"TABLE sluice.{view}").fetchall(), view)
        items = database.value(reader, "SELECT array_agg(item) FROM sluice.items")
        assert database.value(reader, "SELECT count(*) FROM sluice.themes") == 4
        assert {"tea", "PERSON", "EMAIL", "PHONE", "CARD", "queue=tea"} <= set(items)


def test_the_owner_finds_the_cause_of_a_failure(planted):
    shop, _ = planted
    for job, cause in {"rejecting": "for key 'secret-bad', item_column", "failing": '"secret-'}.items():
        run = shop.rows("runs", job)[0]
        assert cause in run.error_detail
        assert "see error_detail in sluice.runs" in run.error
        assert_clean([run.error, shop.job(job)], job)
    assert_clean(shop.job().notice, "notice")


@pytest.mark.parametrize(
    "settings",
    [
        "",
        "SET enable_nestloop = off",
        "SET enable_hashjoin = off; SET enable_mergejoin = off",
        "SET cpu_operator_cost = 0; SET enable_indexscan = off; SET enable_bitmapscan = off",
    ],
)
def test_no_condition_of_the_readers_meets_one(planted, settings):
    """A function that claims to be cheap, an operator that the planner tries on statistics, and a cast."""
    shop, url = planted
    with database.connect(url) as reader:
        heard = set()
        reader.add_notice_handler(lambda notice: heard.add(notice.message_primary))
        reader.execute(
            f"""
            CREATE FUNCTION pg_temp.tell(anyelement, anyelement) RETURNS boolean STABLE STRICT COST 1e-20
            LANGUAGE plpgsql AS $$ BEGIN
                IF $1::text ~* '{"|".join(SECRETS)}|^shop$' THEN RAISE NOTICE '%', $1; END IF;
                RETURN false;
            END $$;
            CREATE OPERATOR pg_temp.=== (
                FUNCTION = pg_temp.tell, LEFTARG = anyelement, RIGHTARG = anyelement, RESTRICT = eqsel);
            SET jit = off; {settings}
            """
        )
        for view, columns in views(shop.db):
            for column in columns:
                rows = f"SELECT FROM sluice.{view} WHERE {column}"
                reader.execute(f"{rows} OPERATOR(pg_temp.===) '{{}}'")
                try:
                    reader.execute(f"{rows}::text::integer IS NULL")
                except psycopg.DataError as error:
                    heard.add(str(error))
                assert_clean(heard, (view, column))
        assert "shop" in heard


def test_no_function_tells_one(planted):
    shop, url = planted
    functions = shop.db.execute(
        "SELECT proname, (proargtypes::regtype[]::text[])[:pronargs - pronargdefaults - 1] FROM pg_proc "
        "WHERE pronamespace = 'sluice'::regnamespace"
    ).fetchall()
    with database.connect(url) as reader:

        def answer(function, types, job):
            values = [job, *({"text[]": "{tea}", "text": "secret-buyer-1"}.get(type_) for type_ in types[1:])]
            query = sql.SQL("SELECT * FROM sluice.{}({})")
            try:
                return reader.execute(
                    query.format(sql.Identifier(function), sql.SQL(", ").join(values))
                ).fetchall()
            except psycopg.Error as error:
                return str(error).replace(job, "")

        for function, types in functions:
            for job in JOBS:
                assert_clean(answer(function, types, job), function)
            for job in OTHERS:
                assert answer(function, types, job) == answer(function, types, "unheard of"), function
        assert answer("recommend", ["text", "text[]"], "shop")[0][0] == "cup"
        assert "permission denied" in answer("next_items", ["text", "text"], "shop")


def test_no_report_holds_one(planted):
    _, url = planted
    with database.connect(url) as reader:
        for job in JOBS:
            contents = report.read(reader, job)
            assert_clean([contents.job, contents.tables], job)


def test_no_command_prints_one(planted, tmp_path):
    _, url = planted
    working = {
        "job list": "documents",
        "job show failing": "error_detail",
        "insights shop": "cup",
        "rules documents": "bought=tea",
        "patterns shop --segment store --item teas": "Did you mean",
        "explain shop tea": "cup",
        "items shop": "repeat_share",
        "substitutes shop": "substitute_label",
        "explain texts PERSON": "[PERSON]",
        "themes texts": "lost card",
        "follow-ups visits": "ink",
        "bundles shop": "cup, tea",
        "tree documents": "all graphs",
    }
    refused = {
        ("tree", "shop"): "only for the schemas' owner",
        ("explain", "texts", "secre"): "no published concept",
        ("next-items", "shop", "1"): "permission denied",
        ("rules", "secret shop"): "there is no job ''",
        ("job", "show", "secret shop"): "there is no job ''",
        ("report", "texts", "--examples", "--out", tmp_path / "page"): "permission denied",
    }
    cases = {tuple(words.split()): expected for words, expected in working.items()} | refused
    with ThreadPoolExecutor(2) as threads:
        for words, done in zip(
            cases, threads.map(lambda words: pgsluice(*words, url=url, check=False), cases), strict=True
        ):
            said = (done.stdout + done.stderr).replace("secret shop", "")
            assert cases[words] in said and done.returncode == (words in refused), (words, said)
            assert_clean(said, words)
