"""How many stored rows a query on one job touches, beside a large job."""

import random
from collections import Counter

import pytest

from pgsluice import database
from tests.reader import reader_of
from tests.shop import Shop, call
from tests.support import disposable_database, with_database

pytestmark = pytest.mark.xdist_group("reads")

TOP = "SELECT * FROM sluice.rules {} ORDER BY lift DESC LIMIT 10"
VIEWS = "rules patterns rule_items pattern_items items partners substitutes rule_events findings timelines"


@pytest.fixture(scope="module")
def jobs(server_url, migrated_template):
    """A shop with the jobs `shop` and `small`, and the connections of its owner and of a reader of both."""
    with disposable_database(server_url, migrated_template) as name:
        url = with_database(server_url, name)
        with (
            database.connect(url) as db,
            database.Pool(url) as pool,
            reader_of(url) as reader_url,
            database.connect(reader_url) as reader,
        ):
            # 330 themes of six items each: every item is in about 65 of 50,000 rules.
            shop, themes = Shop(db, pool), [[f"{theme}.{n}" for n in range(6)] for theme in range(330)] * 3
            random.Random(1).shuffle(themes)
            shop.table((key, item, 1, key) for key, theme in enumerate(themes) for item in theme)
            db.execute("ALTER TABLE sluice_internal.rule SET (autovacuum_enabled = off)")
            call(db, "revoke_read", reader.info.user)
            for job, options in {"small": {"filter": "item ~ '^7[.]'"}, "shop": {}}.items():
                shop.create(job, min_support="0.001", **options)
                call(db, "grant_read", reader.info.user, job=job)
                shop.run(job)
            assert shop.job().rules > 45_000
            yield shop, (db, reader)


def touched(connection, query):
    """By table, how often a row was read; also `joins` and `bitmaps`, and under None the answer's rows."""

    def add(node):
        passed_over = node.get("Rows Removed by Filter", 0) + node.get("Rows Removed by Index Recheck", 0)
        if table := node.get("Relation Name"):
            rows[table] += node["Actual Loops"] * (node["Actual Rows"] + passed_over)
        if node["Node Type"] == "Bitmap Index Scan":
            rows["bitmaps"] += node["Actual Loops"] * node["Actual Rows"]
        rows["joins"] += node["Actual Loops"] * node.get("Rows Removed by Join Filter", 0)
        for child in node.get("Plans", ()):
            add(child)

    plan = database.value(connection, f"EXPLAIN (ANALYZE, TIMING off, FORMAT JSON) {query}")[0]["Plan"]
    rows = Counter({None: plan["Actual Rows"]})
    add(plan)
    return rows


def test_top_rules_for_one_item_are_found_by_index(jobs):
    shop, (_, reader) = jobs
    ways = [
        "JOIN sluice.rule_items USING (job, rule_id) WHERE job = 'shop' AND item = '7.1'",
        "WHERE rule_id IN (SELECT rule_id FROM sluice.rule_items WHERE job = 'shop' AND item = '7.1')",
        "WHERE job = 'shop' AND antecedent_items @> '{7.1}'",
        "WHERE job = 'shop' AND consequent_items @> '{7.1}'",
    ]
    # Just after the run, and once autovacuum has seen the small tables too.
    for statement in ("SELECT", "ANALYZE"):
        shop.db.execute(statement)
        for way in ways:
            rows = touched(reader, TOP.format(way))
            assert rows[None] == 10
            assert max(rows["rule"], rows["pattern"]) < shop.job().rules / 100, (statement, way, rows)


@pytest.mark.parametrize("view", VIEWS.split())
def test_a_small_job_is_read_without_the_rows_of_a_large_one(jobs, view):
    shop, roles = jobs
    shop.db.execute("ANALYZE")
    for role in roles:
        rows = touched(role, f"SELECT * FROM sluice.{view} WHERE job = 'small'")
        assert rows[None] or view in ("substitutes", "findings")
        # A row of the answer may look a few others up. Tables of a page or two are rightly read whole.
        for table in rows.keys() - {"joins", "item_pack", "period"}:
            assert rows[table] <= 4 * rows[None] + 20, rows


def test_a_job_that_the_statistics_have_not_seen_is_read_once(jobs):
    shop, roles = jobs
    shop.create("new", min_support="0.001", filter="item ~ '^1.[.]'")
    call(shop.db, "grant_read", roles[1].info.user, job="new")
    # As a vacuum's would, this lock makes the run leave the statistics as they are.
    with shop.db.transaction():
        shop.db.execute("LOCK sluice_internal.rule IN SHARE UPDATE EXCLUSIVE MODE")
        shop.run("new")
    rules = shop.job("new").rules
    assert 1000 < rules < 5000
    for role in roles:
        for way in ("", "JOIN sluice.rule_items USING (job, rule_id)"):
            rows = touched(role, TOP.format(f"{way} WHERE job = 'new'"))
            assert max(rows.values()) <= 30 * rules, (way, rows)


def test_the_large_job_reads_its_patterns_at_most_once_for_each_part_of_a_rule(jobs):
    shop, (_, reader) = jobs
    with reader.transaction():
        reader.execute("SET LOCAL max_parallel_workers_per_gather = 0")
        assert touched(reader, TOP.format("WHERE job = 'shop'"))["pattern"] <= 3 * shop.job().patterns


def test_a_join_of_two_views_does_not_compare_all_pairs(jobs):
    shop, (_, reader) = jobs
    shop.db.execute("ANALYZE")
    join = "sluice.items i LEFT JOIN sluice.partners p ON (p.job, p.item, p.rank) = (i.job, i.item, 1)"
    rows = touched(reader, f"SELECT i.label, p.partner FROM {join} WHERE i.job = 'shop'")
    assert rows["joins"] <= rows[None] == 1980


@pytest.mark.parametrize("view", ["pattern_items", "rule_items"])
def test_the_items_of_a_whole_job_are_read_without_a_pass_for_each(jobs, view):
    shop, (_, reader) = jobs
    shop.db.execute("ANALYZE")
    rows = touched(reader, f"SELECT * FROM sluice.{view} WHERE job = 'shop'")
    assert max(rows.values()) <= 8 * rows[None], rows
