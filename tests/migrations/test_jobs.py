"""Making, changing and dropping jobs in SQL."""

import psycopg
import pytest

from tests.shop import call

FUZZY = {"kind": "fuzzy"}
WRONG = [
    ({"kind": "often"}, "kind must be frequent, up_to_date"),
    ({"kind": None}, "kind must be"),
    ({"source": "nowhere"}, "source: there is no table or view nowhere"),
    ({"source": "lines; DROP TABLE lines"}, "source: there is no table"),
    ({"source": "sluice_internal.result_id"}, "source: there is no table"),
    ({"item_column": None}, "needs item_column"),
    ({"item_column": "Item"}, 'item_column: public.lines has no column "Item"; its columns are basket, item'),
    ({"item_column": "item, at"}, "item_column must be one column"),
    ({"basket_column": "basket, nope"}, 'basket_column: public.lines has no column "nope"'),
    ({"basket_column": ""}, "basket_column: "),
    ({"quantity_column": "item"}, 'quantity_column must be one column of numbers, but "item" is text'),
    ({"time_column": "item"}, "time_column must be a date"),
    ({"kind": "up_to_date", "time_column": None, "basket_column": "item"}, "needs time_column"),
    ({"min_support": 0}, "min_support must be a share above 0"),
    ({"min_support": 2}, "min_support must be"),
    ({"min_support": "NaN"}, "min_support must be"),
    ({"min_confidence": 1.5}, "min_confidence must be from 0 to 1"),
    ({"min_confidence": "1e-400"}, "min_confidence must be within"),
    (FUZZY | {"terms": ["a"], "peaks": ["1e400"]}, "peaks must be within"),
    ({"min_count": 0}, "min_count must be"),
    ({"max_length": 0}, "max_length must be"),
    ({"max_consequent": -1}, "max_consequent must be"),
    ({"max_results": 0}, "max_results must be"),
    ({"max_basket_size": -1}, "max_basket_size must be"),
    ({"exclude_items": "{a,NULL}"}, "exclude_items must be"),
    ({"schedule": "often"}, "schedule must be an interval"),
    ({"schedule": "-1 minute"}, "schedule must be an interval"),
    ({"schedule": "61 * * * *"}, "the minute field takes"),
    ({"schedule": "* * * *"}, "five fields"),
    ({"schedule": "*/0 * * * *"}, "the minute field takes"),
    ({"rebuild_schedule": "0 0 30 feb *"}, "rebuild_schedule .* none of those months"),
    ({"timezone": "Mars/Olympus"}, "timezone must be"),
    ({"filter": "colour = 1"}, 'filter must be .* "colour" does not exist'),
    ({"filter": "basket"}, "filter must be .* boolean"),
    ({"filter": "true; DROP TABLE lines"}, "filter must be"),
    ({"filter": "true) OR (true"}, "filter must be"),
    ({"filter": "true UNION SELECT"}, "filter must be"),
    ({"filter": "'today'::date > '2020-01-01'"}, "write current_date"),
    ({"watch": '{"lines": "basket"}'}, "watch is for views"),
    ({"alpha_cut": 0.5}, "alpha_cut is not an option of kind frequent"),
    (FUZZY | {"quantity_column": None}, "needs quantity_column"),
    (FUZZY | {"terms": ["a", "b"], "peaks": [2, 1]}, "peaks must be finite numbers that rise"),
    (FUZZY | {"terms": ["a", "b"], "peaks": [1, "Infinity"]}, "peaks must be finite"),
    (FUZZY | {"terms": ["a", "b"], "peaks": [1]}, "terms and peaks go together"),
    (FUZZY | {"peaks": [1]}, "terms and peaks go together"),
    (FUZZY | {"terms": ["a", "a"], "peaks": [1, 2]}, "terms must all differ"),
    (FUZZY | {"term_count": 8}, "term_count must be from 2 to 7"),
    (FUZZY | {"alpha_cut": 0}, "alpha_cut must be"),
]


def test_wrong_options_are_named_and_leave_nothing(shop):
    shop.table()
    for options, message in WRONG:
        with pytest.raises(psycopg.errors.InvalidParameterValue, match=message):
            shop.create(**options)
    assert shop.value("SELECT count(*) FROM sluice.jobs") == 0
    assert shop.value("SELECT count(*) FROM pg_trigger WHERE tgrelid = 'lines'::regclass") == 0


def test_alter_keeps_other_options_and_reset_restores_defaults(shop):
    shop.table()
    shop.fill("ab", "ab", "a", "a")
    shop.create(max_length=2)
    assert (shop.job().state, shop.job().min_confidence, shop.job().min_count) == ("waiting", 0.1, 1)
    shop.check(mode="rebuild")
    shop.alter(min_confidence="0.6")
    shop.check(mode="update")
    assert (shop.job().max_length, shop.job().rules) == (2, 1)
    shop.alter(exclude_items=["b"])
    shop.check(mode="rebuild")
    call(shop.db, "alter_job", "shop", reset=["exclude_items", "max_length", "min_support"])
    shop.run()
    assert (shop.job().exclude_items, shop.job().max_length, shop.job().min_support) == (None, 4, 0.45)
    for options, message in [
        ({"reset": ["colour"]}, "no option 'colour'"),
        ({"reset": ["source"]}, "needs source"),
    ]:
        with pytest.raises(psycopg.errors.InvalidParameterValue, match=message):
            call(shop.db, "alter_job", "shop", **options)


def test_a_job_can_change_its_kind_and_its_source(shop):
    shop.table()
    shop.fill("ab", "ab", "a")
    shop.create(kind="fuzzy")
    shop.check()
    shop.db.execute("CREATE TABLE others AS SELECT * FROM lines WHERE basket > 1")
    shop.alter(kind="up_to_date", source="others", min_count=1)
    shop.check(query="TABLE others", mode="rebuild")
    assert shop.rows("terms") == []
    assert shop.value("SELECT count(*) FROM pg_trigger WHERE tgrelid = 'lines'::regclass") == 0


def test_a_query_of_the_source_can_make_jobs_on_it(shop):
    shop.table()
    shop.fill("ab", "c")
    shop.db.execute(
        "SELECT sluice.create_job('shop ' || at, kind => 'frequent', source => 'lines', min_support => 0.5, "
        "basket_column => 'basket', item_column => 'item', filter => 'at = ' || at) FROM lines GROUP BY at"
    )
    for item, mode in (("d", "rebuild"), ("e", "update")):
        shop.fill(item, first=2)
        assert shop.run("shop 2").mode == mode
        assert f"c{item}" in shop.counts("shop 2")


def test_names_are_unique_and_must_exist(shop):
    shop.table()
    shop.create()
    with pytest.raises(psycopg.errors.DuplicateObject, match="already exists"):
        shop.create()
    for function in ("alter_job", "refresh", "pause_job", "resume_job", "drop_job"):
        with pytest.raises(psycopg.errors.UndefinedObject, match="there is no job 'other'"):
            call(shop.db, function, "other")


def test_dropping_one_of_two_jobs_on_a_table_leaves_the_other_whole(shop):
    shop.table()
    shop.fill("ab", "ab")
    shop.create("gone", kind="fuzzy")
    gone = shop.value("SELECT id FROM sluice_internal.job")
    shop.create()
    shop.run("gone")
    shop.run()
    shop.fill("bc", first=3)
    call(shop.db, "drop_job", "gone")
    shop.check(mode="update")
    tables = "SELECT attrelid::regclass FROM pg_attribute JOIN pg_class c ON c.oid = attrelid"
    for column in ("job_id", "set_id"):
        for (table,) in shop.db.execute(
            f"{tables} WHERE attname = %s AND relkind = 'r'", [column]
        ).fetchall():
            assert shop.value(f"SELECT count(*) FROM {table} WHERE {column} = %s", gone) == 0
    call(shop.db, "drop_job", "shop")
    assert shop.value("SELECT count(*) FROM pg_trigger WHERE tgname LIKE %s", "pgsluice%") == 0


def test_an_empty_source_is_no_error(shop):
    shop.table()
    for kind in ("frequent", "fuzzy_up_to_date"):
        shop.create(kind, kind=kind, min_support=None)
        shop.run(kind, verify=True)
        assert (shop.job(kind).state, shop.job(kind).baskets, shop.rows("patterns", kind)) == ("ready", 0, [])


def test_an_explosion_fails_and_the_last_results_stay(shop):
    shop.table()
    shop.fill("ab", "ab")
    shop.create(max_length=40)
    shop.check()
    shop.insert([(key, f"item {n}", 1, key) for key in (3, 4) for n in range(40)])
    assert "max_results" in shop.attempt().error
    assert (shop.job().state, shop.counts()) == ("failed", {"a": 2, "b": 2, "ab": 2})
    assert [run.status for run in shop.rows("runs", order="run_id")] == ["ok", "failed"]
    shop.alter(max_length=1)
    shop.check(mode="update")
    assert (shop.job().state, shop.job().error) == ("ready", None)


def test_automatic_support_survives_a_restart(shop):
    shop.table()
    shop.fill(*["ab", "c"] * 20)
    shop.create(min_support=None)
    shop.check()
    # Few patterns: the support stays just too low to ask for more than the floor.
    assert (shop.job().min_support, shop.job().min_count) == (0.045, 2)
    for first, expected in [(100, (0.029, 2)), (200, (0.0214, 2)), (300, (0.0214, 5))]:
        shop.fill(*["ab", "d"] * 11, first=first)
        shop.restart()
        shop.check(mode="update")
        assert (shop.job().min_support, shop.job().min_count) == expected
    shop.run(verify=True)
    shop.run(rebuild=True)
    assert shop.job().min_support == 0.0214
