"""Findings that last: their ids, their events, the news, and their natures."""

import json
import random
from datetime import UTC, datetime, timedelta

import psycopg
import pytest

from pgsluice import database, jobs
from pgsluice.kinds.baskets.model import BasketModel
from pgsluice.runs import Request, runner
from pgsluice_miners import Miner
from pgsluice_miners.options.kinds import BASKET_KINDS
from tests.reader import reader_of
from tests.shop import call
from tests.support import pgsluice

STEADY = {("tea", "cup"): 0.15, ("soda",): 0.15}


def baskets(first, count, chances):
    rng = random.Random(first)
    goods = {(f"good {n}",): 0.12 for n in range(20)} | {("bread",): 0.6} | chances
    for key in range(first, first + count):
        held = {item for items, chance in goods.items() if rng.random() < chance for item in items}
        yield key, sorted(held or {"bread"})


def sell(shop, count, chances=STEADY, at=int):
    first = shop.value("SELECT coalesce(max(basket) + 1, 0) FROM lines")
    shop.insert(
        (key, item, 1 + key % 3, at(key)) for key, items in baskets(first, count, chances) for item in items
    )


def started(shop, **options):
    shop.table()
    sell(shop, 1500)
    shop.create(min_support=None, **options)
    shop.run()


def events(shop):
    return [(row.event, row.type, *row.items) for row in shop.rows("finding_events", order="event_id")]


def known(shop):
    return {(row.type, *row.items): (row.finding_id, row.first_seen) for row in shop.rows("findings")}


@pytest.mark.parametrize("kind", BASKET_KINDS)
def test_a_launch_a_stop_and_a_new_relation_are_each_told_once(shop, kind):
    started(shop, kind=kind)
    for step in range(12):
        sell(
            shop,
            50,
            {
                ("tea", "cup"): 0.15,
                ("cocoa",): 0.1 + 0.1 * (step == 0),
                ("good 1", "good 2"): 0.2 * (step > 5),
            },
        )
        if step % 5 == 4:
            shop.restart()
        shop.run(rebuild=step % 4 == 3)
        assert step < 2 or ("appeared", "trend", "cocoa") in events(shop)
    told = events(shop)
    assert sorted(told[:2]) == [("appeared", "decline", "soda"), ("appeared", "trend", "cocoa")]
    assert [(each[:2], set(each[2:]) <= {"good 1", "good 2"}) for each in told[2:3]] == [
        (("appeared", "trend"), True)
    ]
    assert len({item for each in told for item in each[2:]}) == sum(len(each[2:]) for each in told)


def test_news_is_the_net_change_and_a_finding_keeps_its_id_through_an_absence(shop, url):
    started(shop)
    start = shop.value("SELECT now()")
    sell(shop, 200, STEADY | {("cocoa",): 0.2, ("jam",): 0.4})
    with database.connect(url) as listener:
        listener.execute("LISTEN sluice_findings")
        shop.run()
        (heard,) = listener.notifies(timeout=5, stop_after=1)
    assert json.loads(heard.payload) == {"job": "shop", "appeared": 2, "ended": 0}
    before, middle = known(shop), shop.value("SELECT now()")
    news = "SELECT event, items[1], headline FROM sluice.news('shop', %s)"
    headlines = {row.items[0]: row.headline for row in shop.rows("trends")}
    assert shop.db.execute(news, [start]).fetchall() == [
        ("appeared", each, headlines[each]) for each in ("jam", "cocoa")
    ]

    sell(shop, 500, STEADY | {("jam",): 0.4})
    shop.run()
    assert ("trend", "cocoa") not in known(shop)
    assert [row[:2] for row in shop.db.execute(news, [start])] == [("appeared", "jam")]
    ((*what, headline),) = shop.db.execute(news, [middle])
    assert what == ["ended", "cocoa"] and headline.startswith("cocoa has stopped again. It was in ")
    assert pgsluice("news", "shop", "--since", str(middle), url=url).stdout.splitlines()[1:] == [
        f"  {headline}"
    ]

    sell(shop, 400, STEADY | {("cocoa",): 0.4, ("jam",): 0.4})
    shop.run(rebuild=True)
    assert before.items() <= known(shop).items()
    assert events(shop)[-1] == ("appeared", "trend", "cocoa")
    assert {row.items[0]: row.nature for row in shop.rows("trends")} == {"jam": "new", "cocoa": "returning"}


def test_without_a_time_a_new_relation_is_news_and_one_that_held_all_along_is_not(shop):
    chances = STEADY | {("good 3", "good 4"): 0.012}
    shop.table()
    sell(shop, 600, chances)
    shop.create(min_support=None, time_column=None)
    shop.run()
    assert ("insight", "good 3", "good 4") not in known(shop)
    for _ in range(8):
        sell(shop, 2000, chances)
        shop.run()
    assert ("insight", "good 3", "good 4") in known(shop) and not events(shop)
    sell(shop, 500, chances | {("gin", "tonic"): 0.2})
    shop.run()
    shop.db.execute(
        "DELETE FROM lines WHERE item = 'cup' AND basket % 50 > 0 OR item = 'tea' AND basket % 50 = 0"
    )
    shop.run()
    assert sorted(events(shop)) == [
        (event, type_, *items)
        for event, *items in (("appeared", "gin", "tonic"), ("ended", "cup", "tea"))
        for type_ in ("bundle", "insight")
    ]
    assert shop.rows("finding_events", order="event, type")[3].headline.startswith(
        "No longer so: Of the baskets"
    )


def test_a_first_run_and_changed_options_are_no_news(shop):
    shop.table()
    sell(shop, 1500)
    sell(shop, 100, {("cocoa",): 0.3, ("gin", "tonic"): 0.3})
    shop.create(min_support=None, filter="basket < 1500")
    shop.run()
    seen = known(shop)
    for options in ({"reset": ["filter"]}, {"min_count": 400}, {"reset": ["min_count"]}, {"kind": "fuzzy"}):
        call(shop.db, "alter_job", "shop", **options)
        shop.run()
        sell(shop, 5, {("cocoa",): 0.3, ("gin", "tonic"): 0.3})
        shop.run()
    assert not events(shop) and ("trend", "cocoa") in known(shop)
    assert known(shop)["insight", "cup", "tea"] == seen["insight", "cup", "tea"]


def test_a_family_keeps_its_number_and_an_insight_its_direction(shop):
    shop.table()
    sell(shop, 1500)
    shop.create(min_support=None, time_column=None)
    shop.run()
    (first,) = shop.rows("insights")
    sell(shop, 1500, STEADY | {("gin", "tonic"): 0.4, (first.antecedent,): 0.005})
    shop.restart()
    shop.run(rebuild=True)
    best, old = shop.rows("insights", order="rank")
    assert (best.family, old.family, old.antecedent) == (2, 1, first.antecedent)
    assert [row.family for row in shop.rows("bundles", order="rank")] == [2, 1]


def test_natures(shop):
    def at(key):
        return datetime(2023, 1, 1, tzinfo=UTC) + timedelta(days=key / 10)

    shop.table(at="timestamptz")
    for month in range(23):
        chances = {
            ("holly",): 0.3 if month % 12 >= 9 else 0.01,
            ("ice",): 0.3 if 3 <= month % 12 < 9 else 0.02,
            ("launch",): 0.2 * (month >= 21),
            ("back",): 0.2 * (month < 3 or month >= 20),
            ("grows",): 0.05 + 0.2 * (month >= 19),
            ("stops",): 0.2 * (month < 18),
            ("fades",): 0.05 + 0.2 * (month < 18),
        }
        sell(shop, 304, chances, at)
    shop.create(min_support=None)
    shop.run()
    trends, declines = (shop.rows(view, order="rank") for view in ("trends", "declines"))
    natures = {"holly": "seasonal", "launch": "new", "back": "returning", "grows": "growing"}
    assert {row.pattern: row.nature for row in trends} == natures
    assert {row.pattern: row.nature for row in declines} == {
        "ice": "seasonal",
        "stops": "stopped",
        "fades": "fading",
    }
    assert trends[-1].headline.endswith("That is seasonal: it rose at this time last year too.")
    assert declines[-1].pattern == "ice"
    year_ago = """
        SELECT count(DISTINCT basket) FILTER (WHERE item = %s)::float8 / count(DISTINCT basket) FROM lines
        WHERE at + '1 year' BETWEEN %s AND (SELECT max(at) FROM lines)"""
    shop.db.execute("SET TimeZone = 'UTC'")
    for row in trends + declines:
        assert row.support_year_ago == pytest.approx(shop.value(year_ago, row.pattern, row.onset))


def test_the_library_gives_the_same_ids_and_news(shop):
    started(shop, kind="up_to_date")
    miner = Miner("up_to_date", name="shop")
    miner.add(dict(baskets(0, 1500, STEADY)))
    assert not miner.news()
    sell(shop, 300, chances := {("cocoa",): 0.2, ("gin", "tonic"): 0.3, ("tea", "cup"): 0.15})
    shop.run()
    miner.add(dict(baskets(1500, 300, chances)))
    theirs = shop.db.execute("SELECT finding_id, type, items, event FROM sluice.news('shop')").fetchall()
    assert {each[1] for each in theirs} >= {"trend", "decline", "insight"}
    assert [(each.finding_id, each.type, list(each.items), each.event) for each in miner.news()] == theirs
    assert not miner.news()
    ours = [(each.finding_id, each.family) for each in miner.results().insights]
    assert ours == [(row.finding_id, row.family) for row in shop.rows("insights", order="rank")]


def test_a_reader_sees_the_news_of_its_jobs_alone(shop, url):
    started(shop)
    shop.create("other", min_support=None)
    shop.run("other")
    sell(shop, 100, STEADY | {("cocoa",): 0.3})
    shop.run(), shop.run("other")
    with reader_of(url) as address, database.connect(address) as reader:
        role = database.value(reader, "SELECT current_user")
        shop.db.execute("SELECT sluice.revoke_read(%(r)s), sluice.grant_read(%(r)s, 'shop')", {"r": role})
        assert reader.execute("SELECT job FROM sluice.finding_events").fetchall() == [("shop",)]
        assert reader.execute("SELECT items FROM sluice.news('shop')").fetchall() == [(["cocoa"],)]
        with pytest.raises(psycopg.errors.UndefinedObject, match="no job 'other'"):
            reader.execute("SELECT FROM sluice.news('other')")


def test_events_go_after_400_days(shop):
    started(shop)
    sell(shop, 100, STEADY | {("cocoa",): 0.3})
    for days, left in ((0, 1), (399, 1), (2, 0)):
        shop.db.execute(
            "UPDATE sluice_internal.finding_event SET happened_at = happened_at - %s", [timedelta(days)]
        )
        shop.run(rebuild=True)
        assert len(events(shop)) == left


def test_mine_prints_the_news_first_and_once(shop, url):
    shop.table()
    sell(shop, 1500)
    arguments = (
        "mine",
        "--source",
        "lines",
        "--basket-column",
        "basket",
        "--item-column",
        "item",
        "--time-column",
        "at",
    )
    assert "News" not in pgsluice(*arguments, url=url).stdout
    sell(shop, 100, STEADY | {("cocoa",): 0.3})
    told = pgsluice(*arguments, url=url).stdout
    assert told.index("News since") < told.index("  cocoa is new since") < told.index("What goes together")
    assert "News" not in pgsluice(*arguments, url=url).stdout
    assert pgsluice("news", "lines", "--since", "soon", url=url, check=False).returncode == 2


class TestApartFromRuns:
    @pytest.fixture
    def due(self, shop):
        """A job whose results are newer than its findings, which a server would now work out."""
        started(shop)
        sell(shop, 100, STEADY | {("cocoa",): 0.3})
        self.job_id = jobs.named(shop.db, "shop").id
        assert self.refresh(shop, is_due=True).findings_due and not events(shop)
        return shop

    def refresh(self, shop, is_due=False):
        call(shop.db, "refresh", "shop")
        shop.db.execute("UPDATE sluice_internal.job_state SET findings_due_at = now() WHERE %s", [is_due])
        return shop.runner.run(self.job_id, Request(scheduled=True))

    def meanwhile(self, monkeypatch, action):
        findings = BasketModel.findings

        def interrupted(model, publisher):
            monkeypatch.undo()
            action()
            return findings(model, publisher)

        monkeypatch.setattr(BasketModel, "findings", interrupted)

    def is_due(self, shop):
        return shop.value("SELECT findings_due_at IS NOT NULL FROM sluice_internal.job_state")

    def test_a_refresh_commits_while_they_are_worked_out(self, due, monkeypatch):
        self.meanwhile(monkeypatch, lambda: sell(due, 100, STEADY | {("jam",): 0.4}) or self.refresh(due))
        due.runner.find(self.job_id)
        assert (
            due.job().baskets == 1700 and events(due) == [("appeared", "trend", "cocoa")] and self.is_due(due)
        )
        assert self.refresh(due, is_due=True).findings_due
        due.runner.find(self.job_id)
        assert ("appeared", "trend", "jam") in events(due) and not self.is_due(due)
        apart = [
            due.rows(view, order="1, 2, 3, 4") for view in ("insights", "trends", "partners", "timelines")
        ]
        due.run(rebuild=True)
        assert apart == [
            due.rows(view, order="1, 2, 3, 4") for view in ("insights", "trends", "partners", "timelines")
        ]

    def test_a_later_run_of_the_same_model_knows_of_their_rows(self, due):
        due.runner.find(self.job_id)
        due.alter(min_confidence=0.2)
        assert due.run().mode == "update"
        views = ("insights", "trends", "partners", "timelines")
        later = [due.rows(view, order="1, 2, 3, 4") for view in views]
        due.run(rebuild=True)
        assert later == [due.rows(view, order="1, 2, 3, 4") for view in views]

    def test_newer_findings_of_a_run_stay(self, due, monkeypatch):
        self.meanwhile(monkeypatch, lambda: sell(due, 100, STEADY | {("jam",): 0.4}) or due.run())
        due.runner.find(self.job_id)
        assert ("trend", "jam") in known(due) and len(events(due)) == len(set(events(due)))

    def test_nothing_is_left_of_a_job_that_is_dropped(self, due, monkeypatch):
        self.meanwhile(monkeypatch, lambda: call(due.db, "drop_job", "shop"))
        due.runner.find(self.job_id)
        for table in ("finding", "finding_event", "finding_seen", "ledger", "partner"):
            assert due.value(f"SELECT count(*) FROM sluice_internal.{table}") == 0

    def test_a_failure_after_a_runs_commit_does_not_stop_later_findings(self, due, monkeypatch):
        def alone(connection, query, *rest, alone=database.alone, **more):
            return alone(connection, query.replace("ANALYZE", "SELECT 1 / 0; ANALYZE"), *rest, **more)

        due.runner.find(self.job_id)
        sell(due, 100, STEADY | {("jam",): 0.4})
        with monkeypatch.context() as patch:
            patch.setattr(runner, "_ANALYZE_AFTER", 1)
            patch.setattr(database, "alone", alone)
            assert self.refresh(due, is_due=True).error
        assert self.refresh(due, is_due=True).findings_due

    def test_a_failure_hands_them_to_the_next_run(self, due, monkeypatch):
        self.meanwhile(monkeypatch, lambda: 1 / 0)
        due.runner.find(self.job_id)
        assert not self.refresh(due, is_due=True).findings_due and events(due)


def test_the_history_that_an_empty_job_is_given_is_no_news(shop):
    shop.table()
    shop.create(min_support=None)
    shop.run()
    sell(shop, 1000)
    sell(shop, 500, {("cocoa",): 0.3})
    shop.run()
    assert ("trend", "cocoa") in known(shop) and not events(shop)


def test_a_graph_about_one_name_does_not_silence_the_next(shop):
    def add(count, *names):
        for name in names * count:
            graph = {"concepts": [{"id": "a", "type": "Firm", "referent": name}], "relations": []}
            shop.db.execute("INSERT INTO graphs (graph) VALUES (%s)", [json.dumps(graph)])
        shop.run()

    shop.db.execute("CREATE TABLE graphs (id serial, graph text)")
    options = {"basket_column": "id", "time_column": "id", "graph_column": "graph", "graph_format": "json"}
    call(shop.db, "create_job", "shop", kind="graph", source="graphs", **options)
    add(80, *"abcdefghij")
    add(15, *"abcdefghij", "Visa", "Visa")
    add(15, *"abcdefghij", "Visa", "Visa", "Apple", "Apple")
    told = [row.headline.partition(" is new")[0] for row in shop.rows("finding_events", order="event_id")]
    assert told == ["[Firm: Visa]", "[Firm: Apple]"]
