"""`pgsluice report`, and its page in a real browser."""

import os
import re
import resource
import shutil
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect, sync_playwright

from pgsluice import database, report
from pgsluice.errors import PgsluiceError, UsageError
from pgsluice.report import contents
from tests.reader import reader_of
from tests.shop import call
from tests.support import COMMAND, environment, pgsluice

MARKUP = ["<script>", "</script><!--", '<a href="#x">a</a>', "<img src=x>", "&lt;b&gt;", "=1+1", "{{ 7*7 }}"]


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def opened(browser, db, tmp_path):
    """Opens a job's report. Any request, script error or breach of the page's policy fails the test."""
    page, problems = browser.new_page(offline=True, viewport={"width": 1360, "height": 900}), []
    file = tmp_path / "report.html"
    page.on("request", lambda request: request.url == file.as_uri() or problems.append(request.url))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: message.type != "error" or problems.append(message.text))

    def open_(name="shop"):
        report.save(report.render(report.read(db, name)), file)
        page.goto(file.as_uri())
        return page

    yield open_
    page.close()
    assert not problems


def fill(shop, first="a", second="b", newcomer="x", at="timestamptz"):
    """Two items that go together, and one that takes off."""
    baskets = [[first, second], ["c"], ["d"], ["e"]] * 100
    baskets += [[first, second], ["c", newcomer], ["d", newcomer], ["e", newcomer]] * 25
    start = datetime(2024, 1, 1, tzinfo=UTC)
    shop.table(at=at)
    shop.insert(
        (key, item, 1 + key % 3, key if at == "integer" else start + timedelta(days=key))
        for key, basket in enumerate(baskets)
        for item in basket
    )


def sections(page):
    return page.eval_on_selector_all("section", "all => all.map(section => section.id)")


def column(page, number):
    return page.locator(f"#table tbody td:nth-child({number})").all_text_contents()


def plotted(page, chart, field):
    return page.eval_on_selector(f"#{chart} .chart", f"chart => chart.data.map(trace => trace.{field})")


def test_findings_come_first_and_the_table_searches_and_sorts(shop, opened):
    fill(shop, "green tea", "rice")
    shop.create(min_support="0.04")
    shop.run()
    page = opened()
    rules = shop.rows("rules")
    assert sections(page) == ["findings", "trends", "network", "measures", "table"]
    expect(page.locator("#findings li:not(.trend)").first).to_contain_text(
        re.compile(r"rice.*100% of cases, 4 times", re.S)
    )
    expect(page.locator("#measures .point")).to_have_count(len(rules))
    assert sorted(plotted(page, "measures", "y")[0]) == sorted(rule.confidence for rule in rules)
    assert {"green tea", "rice", "x"} <= set(page.locator("#network .textpoint").all_text_contents())

    assert sorted(column(page, 1)) == sorted(rule.antecedent for rule in rules)
    page.click("#table th:has-text('Count')")
    assert column(page, 3) == [f"{n:.0f}" for n in sorted((rule[10] for rule in rules), reverse=True)]
    page.fill("#table input", "RICE tea")
    assert sorted(column(page, 1)) == ["green tea", "rice"]
    page.select_option("#table select", "patterns")
    assert column(page, 1) == ["green tea, rice"]


@pytest.mark.parametrize(("kind", "at"), [("up_to_date", "timestamptz"), ("fuzzy_up_to_date", "integer")])
def test_time_lines(shop, opened, kind, at):
    fill(shop, at=at)
    shop.create(kind=kind, min_support="0.2", min_count=10)
    shop.run()
    shop.db.execute("SET TimeZone = 'Asia/Tokyo'; SET DateStyle = 'ISO, DMY'")
    page = opened()
    assert sections(page)[:3] == ["findings", "trends", "lifetimes"]
    expect(page.locator("#findings li").first).to_contain_text(re.compile("x.* has taken off"))
    expect(page.locator("#trends .ytick").first).to_contain_text("x")
    trend = shop.rows("trends", order="rank")[0]
    onset = trend.onset_number if at == "integer" else trend.onset.astimezone(UTC).isoformat()
    assert plotted(page, "trends", "x")[0][0] == onset
    recent = [pattern for pattern in shop.rows("patterns") if not pattern.whole_history]
    expect(page.locator("#lifetimes .ytick")).to_have_count(len(recent))


def test_membership_functions(shop, opened):
    fill(shop)
    shop.create(kind="fuzzy", min_support="0.05", terms=["Few", "Some", "Many"], peaks=[1, 6, 11])
    shop.db.execute("SELECT sluice.set_terms('shop', 'x', '{<b>One,Two}', '{1,2}')")
    shop.run()
    page = opened()
    assert page.locator("#terms .legendtext").all_text_contents() == ["Few", "Some", "Many"]
    assert plotted(page, "terms", "x")[0][1:-1] == [1, 6, 11]
    assert plotted(page, "terms", "y") == [[1, 1, 0, 0, 0], [0, 0, 1, 0, 0], [0, 0, 0, 1, 1]]
    page.select_option("#terms select", "x")
    expect(page.locator("#terms .legendtext")).to_have_text(["<b>One", "Two"])


def test_a_cluster_unfolds_under_each_of_its_parents(shop, opened):
    shop.db.execute("CREATE TABLE graphs (id serial, graph text)")
    for graph in ['{"a": "<script>"}', '{"b": "y"}', '{"a": "<script>", "b": "y"}'] * 2:
        shop.db.execute("INSERT INTO graphs (graph) VALUES (%s)", [graph])
    columns = {"basket_column": "id", "graph_column": "graph", "graph_format": "document"}
    call(shop.db, "create_job", "shop", kind="graph", source="graphs", min_support="0.1", **columns)
    shop.run()
    page = opened()
    assert sections(page) == ["findings", "clusters", "network", "measures", "table"]
    both, *parents, top = shop.rows("clusters", order="size")
    branches = page.locator("#clusters summary bdi")
    assert sorted(branches.all_text_contents()) == sorted(c.description for c in (top, *parents))
    branches.nth(1).click()
    branches.nth(2).click()
    expect(page.locator("#clusters .leaf bdi")).to_have_text([both.description] * 2)
    assert "<script>" in both.description


def test_markup_stays_text(shop, opened):
    name = "</title><h2>shop"
    shop.table()
    baskets = [["c"], ["d"]] * 200 + [
        [item, "with " + item[:2] + str(n)] for n, item in enumerate(MARKUP)
    ] * 30
    shop.insert((key, item, 1, key) for key, basket in enumerate(baskets) for item in basket)
    shop.create(name, kind="up_to_date", min_support="0.1", min_count=10)
    shop.run(name)
    page = opened(name)
    assert page.title().startswith(name)
    assert page.text_content("h1") == name
    assert set(MARKUP) <= set(column(page, 1))
    assert any(item in page.text_content("#findings") for item in MARKUP)
    # A label may be broken into lines at its spaces.
    labels = page.locator("#network .textpoint").all_text_contents()
    assert {item.replace(" ", "") for item in MARKUP} <= {label.replace(" ", "") for label in labels}
    ticks = page.locator("#trends .ytick, #lifetimes .ytick").all_text_contents()
    assert set(MARKUP) <= {tick.strip() for tick in ticks}
    page.eval_on_selector(
        "#measures .chart",
        """chart => {
            const pointNumber = chart.data[0].hovertext.findIndex(text => text.includes("href"));
            Plotly.Fx.hover(chart, [{curveNumber: 0, pointNumber}]);
        }""",
    )
    expect(page.locator("#measures .hovertext")).to_contain_text('<a href="#x">a</a>')
    assert page.locator("a, img, main script").count() == 0


def test_jobs_with_nothing_to_show_say_why(shop, opened):
    shop.table()
    shop.create()
    expect(opened().locator("#findings")).to_contain_text("no results yet")
    shop.run()
    page = opened()
    assert sections(page) == ["findings"]
    expect(page.locator("#findings")).to_contain_text("No pattern was found")
    expect(page.locator(".warning")).to_have_text(shop.job().notice)
    shop.fill("a", "b")
    shop.run()
    shop.db.execute("ALTER TABLE lines DROP item")
    error = shop.attempt().error
    page = opened()
    expect(page.locator(".warning").first).to_contain_text(error)
    expect(page.locator("#findings")).to_contain_text("No rule was found")
    assert sorted(column(page, 1)) == ["a", "b"]


def test_a_large_job_is_thinned_and_says_so(shop, opened):
    shop.table()
    shop.fill(*("abcdefghijklmnopqrst"[:size] for size in range(2, 21)))
    shop.create(min_support="0.05", min_confidence=0)
    shop.run()
    rules = shop.rows("rules")
    assert len(rules) > 4 * contents.ALL_RULES
    page = opened()
    held = page.evaluate("data.rules")
    assert len(held) < contents.ALL_RULES
    assert max(rule["lift"] for rule in held) == max(rule.lift for rule in rules)
    expect(page.locator("#table")).to_contain_text(f"{len(held):,} of the {len(rules):,} rules")
    expect(page.locator("#table")).to_contain_text(f"2,000 of the {shop.job().patterns:,} patterns")
    dots = set(zip(plotted(page, "measures", "x")[0], plotted(page, "measures", "y")[0], strict=True))
    for support, confidence in {(rule.support, rule.confidence) for rule in rules}:
        assert any(abs(x / support - 1) < 0.06 and abs(y - confidence) < 0.03 for x, y in dots)
    assert len(column(page, 1)) == 50
    page.click("#table .more")
    assert len(column(page, 1)) == 250


def test_a_run_meanwhile_is_not_seen(shop, url):
    shop.table()
    shop.fill("ab")
    shop.create()
    shop.run()
    with database.connect(url) as connection:

        class Interrupted(connection.cursor_factory):
            def fetchall(self):
                shop.fill("cde", first=shop.job().baskets + 1)
                shop.run()
                return super().fetchall()

        connection.cursor_factory = Interrupted
        found = report.read(connection, "shop")
    assert shop.job().baskets > 5
    assert (found.job["baskets"], len(found.patterns), len(found.rules)) == (1, 3, 2)


def test_the_command_works_for_a_reader_and_writes_all_or_nothing(shop, url, tmp_path):
    fill(shop)
    shop.create()
    shop.run()
    out = tmp_path / "shop.html"
    out.write_text("old")
    out.chmod(0o600)
    with reader_of(url) as reader:
        cut_short = subprocess.run(
            [*COMMAND, "report", "shop", "--out", out],
            env=environment(reader),
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)),
            capture_output=True,
            text=True,
        )
        assert (cut_short.returncode, cut_short.stderr) == (1, f"Error: can't write {out}: File too large\n")
        assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(out, "old")]
        assert pgsluice("report", "shop", "--out", out, url=reader).stdout == ""
    assert (
        "<bdi>a</bdi> ⇒ <bdi>b</bdi>" in out.read_text() or "<bdi>b</bdi> ⇒ <bdi>a</bdi>" in out.read_text()
    )
    assert out.stat().st_mode & 0o777 == 0o600


def test_refusals(db, empty_url, tmp_path):
    with pytest.raises(PgsluiceError, match="there is no job 'nothing'"):
        report.read(db, "nothing")
    with database.connect(empty_url) as bare, pytest.raises(PgsluiceError, match="pgsluice migrate"):
        report.read(bare, "shop")
    with pytest.raises(PgsluiceError, match="No such file or directory"):
        report.save("page", tmp_path / "missing" / "page.html")
    os.mkfifo(tmp_path / "pipe")
    for other in (tmp_path, tmp_path / "pipe"):
        with pytest.raises(UsageError, match="ordinary file"):
            report.save("page", other)
