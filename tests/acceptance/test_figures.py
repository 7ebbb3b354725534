"""With only columns named, each figure in a view or on the terminal equals plain SQL over the source."""

import csv
import random

import pytest

from pgsluice_miners.options.kinds import BASKET_KINDS
from tests.figures import printed
from tests.figures.shop import COLUMNS, CUP, GRAPHS, INVOICES, TABLE, TEA, rows
from tests.figures.views import Recount
from tests.shop import call

LINES = {
    "source": "sales",
    "basket_column": "invoice_no",
    "item_column": "stock_code",
    "label_column": "description",
    "quantity_column": "quantity",
    "time_column": "invoice_date",
}
VALUES = {"value_column": "quantity, unit_price"}
SHAPED = {"segment_column": "store", "category_column": "aisle"}
CUSTOMERS = {"customer_column": "customer_id"}
GRAPH = {"kind": "graph", "source": "graphs", "basket_column": "id", "time_column": "at"}
JOBS = {
    "frequent": {"kind": "frequent"} | LINES | VALUES | SHAPED,
    "up_to_date": {"kind": "up_to_date"} | LINES | VALUES | CUSTOMERS,
    "fuzzy": {"kind": "fuzzy"} | LINES | SHAPED | CUSTOMERS,
    "fuzzy_up_to_date": {"kind": "fuzzy_up_to_date"} | LINES,
    "graph": GRAPH | {"graph_column": "json", "graph_format": "json"},
    "documents": GRAPH | {"graph_column": "document", "graph_format": "document"},
}
CHANGES = """
    DELETE FROM sales WHERE invoice_no % 97 = {round};
    UPDATE sales SET quantity = quantity + 1, unit_price = unit_price + 1 WHERE invoice_no % 89 = {round};
    UPDATE sales SET store = 'west', invoice_date = invoice_date + '20 days'
        WHERE invoice_no = 500050 + {round}
"""


def views_without_rows(job):
    """Every other view must have some, or recounting it would prove nothing."""
    empty = set() if "fuzzy" in job["kind"] else {"terms"}
    empty |= {"themes", "theme_members", "phrases"}  # which the tests of themes recount
    empty |= {"follow_ups"}  # which `test_customer_findings.py` recounts
    if not job["segment_column"]:
        empty |= {"segments", "segment_patterns", "segment_rules", "differences"}
    if job["kind"] == "graph":
        return empty | {"partners", "substitutes", "bundles", "rule_items", "rejected"}
    return empty | {"clusters", "cluster_links", "cluster_members"}


def note_earlier_state(db, source):
    db.execute(
        f"""
        DROP TABLE IF EXISTS earlier, earlier_rules;
        CREATE TABLE earlier AS TABLE {source};
        CREATE TABLE earlier_rules AS SELECT rule_id FROM sluice.rules;
        CREATE TABLE IF NOT EXISTS touched (run_id bigint, baskets bigint);
        CREATE TABLE IF NOT EXISTS rules_before (run_id bigint, rule_id bigint)
        """
    )


def note_run(db, keys):
    """The last run should have read the baskets of this query."""
    db.execute(f"INSERT INTO touched SELECT max(run_id), (SELECT count(*) FROM ({keys}) k) FROM sluice.runs")
    db.execute("INSERT INTO rules_before SELECT (SELECT max(run_id) FROM sluice.runs), * FROM earlier_rules")


def check_views(db, also_empty=()):
    recount = Recount(db)
    empty = {view for view in recount.columns if not recount.check(view)}
    # These changes are too small to be sure of news.
    either = {"finding_events", *also_empty}
    assert empty - either == views_without_rows(recount.job) - either
    for view in printed.RANKED:
        for row in printed.ranked(recount, view):
            assert printed.says(row["headline"], *printed.sentence_of(view, row)), row
    if recount.job["customer_column"]:
        recount.check_next_items()
    least = 5 if recount.is_graph else 1
    unlisted = "SELECT item FROM held GROUP BY 1 HAVING count(*) >= %s EXCEPT SELECT item FROM sluice.items"
    assert not recount.rows(unlisted, least)
    return recount


@pytest.fixture
def terminal(url, capsys):
    return printed.Terminal(url, capsys)


@pytest.mark.parametrize("case", JOBS)
def test_after_a_rebuild_a_servers_update_and_a_commands(shop, terminal, case):
    db, options = shop.db, JOBS[case]
    source, key, is_graph = options["source"], options["basket_column"], options["kind"] == "graph"
    db.execute(TABLE)
    db.execute("CREATE INDEX ON sales (invoice_no); CREATE INDEX ON sales (customer_id)")
    shop.insert(rows(range(INVOICES - 40)), "sales")
    if is_graph:
        db.execute(GRAPHS)
    else:
        db.execute("UPDATE sales SET stock_code = repeat('x', 3000) WHERE invoice_no = 500007")
    call(db, "create_job", "sales", **options)
    note_earlier_state(db, source)
    shop.run("sales")
    note_run(db, "SELECT generate_series(1, baskets) FROM sluice.jobs")
    check_views(db)

    for round, first in enumerate((INVOICES - 40, INVOICES - 20)):
        note_earlier_state(db, source)
        shop.insert(rows(range(first, first + 20)), "sales")
        db.execute(CHANGES.format(round=round) + f"; {GRAPHS}" * is_graph)
        said = "".join(terminal("run", "sales")) if round else shop.run("sales")
        note_run(
            db,
            f"SELECT DISTINCT {key} FROM ((TABLE {source} EXCEPT ALL TABLE earlier) "
            f"UNION ALL (TABLE earlier EXCEPT ALL TABLE {source})) d",
        )
        recount = check_views(db)

    assert printed.check_sentences(said.splitlines(), printed.run_sentences(recount))
    printed.check_lists(terminal, recount)
    printed.check_tree(terminal, recount)
    items = ["tea", "cup"] if is_graph else [TEA, CUP]
    for asked in (items[:1], items)[: 1 if is_graph else 2]:
        printed.check_explain(terminal, recount, asked)
    screen = terminal("mine", "--source", source, "--name", "sales").out.splitlines()[1:]
    # To a graph job, the renamed lantern is a new concept.
    check_screen(recount, screen, ("also have", "is new" if is_graph else "went from", "is gone"))


def check_screen(recount, lines, expected=("also have", "went from", "is gone")):
    findings = lines[: lines.index("Next, try:")]
    used = printed.check_sentences(findings, printed.finding_sentences(recount))
    assert all(any(words in each for each in used) for words in expected)


def test_mine_with_no_flag(db, terminal, tmp_path):
    with (tmp_path / "sales.csv").open("w", newline="") as file:
        csv.writer(file).writerows([COLUMNS, *rows()])
    out, err = terminal("mine", tmp_path / "sales.csv")
    note_earlier_state(db, "sales")
    db.execute("TRUNCATE earlier_rules")
    note_run(db, "SELECT generate_series(1, baskets) FROM sluice.jobs")
    recount = check_views(db, also_empty=["rejected"])
    assert (
        recount.job["exclude_items"] == ["POSTAGE"] and recount.job["filter"] and recount.job["value_column"]
    )
    ran, *screen = out.splitlines()
    loaded = [("Loaded # rows from # file into sales.", len(rows()), 1), ("Job sales, as if given: *",)]
    loaded.append(("*: stock_code is text, as line # has 'POSTAGE' *", 2))
    printed.check_sentences([ran, *err.splitlines()], printed.run_sentences(recount) + loaded)
    check_screen(recount, screen)


def test_what_mine_prints_of_online_retail(db, terminal, shared):
    out, err = terminal("mine", *sorted(shared.glob("data/online-retail/*.csv.gz")))
    only = {"jobs": "true", "items": "support > 0.1"} | dict.fromkeys(printed.RANKED, "rank <= 5")
    db.execute("CREATE TABLE earlier_rules (rule_id bigint)")
    recount = Recount(db, only)
    without = set() if recount.job["customer_column"] else {"follow_ups"}
    assert {view for view in only if not recount.check(view)} == {"differences"} | without
    ran, *screen = out.splitlines()
    loaded = [
        ("Loaded # rows from # files into *", *db.execute("SELECT count(*), 305 FROM source").fetchone())
    ]
    loaded += [("Job *, as if given: *",), ("* is text, as line *",)]
    printed.check_sentences([ran, *err.splitlines()], printed.run_sentences(recount) + loaded)
    check_screen(recount, screen, ("also have", "went from", "is new", "declines"))


@pytest.mark.parametrize("kind", BASKET_KINDS)
def test_the_parts_of_a_kit_among_small_baskets_are_each_others_partners(shop, kind):
    rng, kit = random.Random(0), [f"part {n}" for n in range(22)]
    others = [f"other {n}" for n in range(60)]
    shop.table(
        (key, item, 1, key) for key in range(2050) for item in (rng.sample(others, 3) if key % 41 else kit)
    )
    shop.create(kind=kind, min_support=None)
    shop.run()
    partners = shop.db.execute(
        "SELECT item, count(*) FROM sluice.partners WHERE ARRAY[item, partner] <@ %(kit)s::text[] "
        "AND (count, confidence, lift) = (50, 1, 41) GROUP BY 1",
        {"kit": kit},
    )
    assert sorted(partners) == [(part, 20) for part in sorted(kit)]


@pytest.mark.parametrize("kind", BASKET_KINDS)
def test_categories_take_no_insight_about_items_away(shop, kind):
    """Each department has items of many habits, so it explains none."""
    shop.db.execute("CREATE TABLE lines (basket int, item text, quantity int, at int, department text)")
    lines = []
    for key in range(3000):
        rng = random.Random(key)
        items = {*rng.sample(range(120), 4)}
        items |= {item + 1 for item in items if item < 40 and item % 2 == 0 and rng.random() < 0.5}
        lines += [(key, item, 1, key, item % 7) for item in items]
    shop.insert(lines)
    shop.create("plain", kind=kind, min_support=None)
    shop.create("departments", kind=kind, min_support=None, category_column="department")
    found = []
    for job in ("plain", "departments"):
        shop.run(job)
        insights = shop.rows("insights", job)
        found.append({(*sorted(row.antecedent_items + row.consequent_items), row.count) for row in insights})
    assert len(found[0]) == 20 and found[0] <= found[1]


def test_a_run_that_only_deletes_graphs_says_how_many(shop, terminal):
    shop.db.execute(
        """CREATE TABLE notes AS SELECT id, '{"pet": "cat"}' AS body FROM generate_series(1, 9) id"""
    )
    options = {"source": "notes", "basket_column": "id", "graph_column": "body", "graph_format": "document"}
    call(shop.db, "create_job", "notes", kind="graph", **options)
    shop.run("notes")
    shop.db.execute("DELETE FROM notes WHERE id > 7")
    assert str(shop.run("notes")).startswith("update of 2 graphs")
    shop.db.execute("DELETE FROM notes WHERE id > 4")
    assert "update of 3 graphs" in terminal("run", "notes").out
