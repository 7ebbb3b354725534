"""The commands, as a user types them."""

import csv
import io
import json
import re
import socket
from datetime import UTC, datetime, timedelta

import pytest

from pgsluice import database
from tests.support import pgsluice

HOSTILE = ["=1+1", "[red]<script>\x1b[2J"]
ADD = ("job", "add", "shop", "--source", "lines", "--basket-column", "basket", "--item-column", "item")


def test_from_an_empty_database_to_rules_and_back(empty_url, tmp_path):
    def command(*arguments, **more):
        return pgsluice(*arguments, url=empty_url, **more)

    assert "pgsluice migrate" in command("job", "list", check=False).stderr
    with database.connect(empty_url) as db:
        db.execute(f"ALTER DATABASE {db.info.dbname} SET DateStyle = 'SQL, DMY'")
    command("migrate")
    with database.connect(empty_url) as db:
        db.execute("SELECT setval('sluice_internal.result_id', 12345)")
    file = tmp_path / "lines.csv"
    rows = [(n, item, 1 + n % 3) for n in range(60) for item in (HOSTILE if n % 2 else ["tea", "a,b"])]
    with file.open("w", newline="") as stream:
        csv.writer(stream).writerows([("Basket", "Item", "Quantity"), *rows])
    command("load", file, "--table", "lines")
    command(*ADD, "--kind", "frequent", "--min-support", "0.1", "--exclude-items", '"a,b",x')
    assert "has not run yet" in command("rules", "shop").stderr
    assert "rebuild of 60 baskets" in command("run").stdout

    table = command("rules", "shop").stdout
    assert "[red]<script>\\x1b[2J" in table
    assert "\x1b" not in table
    spreadsheet = list(csv.DictReader(io.StringIO(command("rules", "shop", "--format", "csv").stdout)))
    assert {row["antecedent"] for row in spreadsheet} == {"'=1+1", HOSTILE[1]}
    patterns = json.loads(
        command("patterns", "shop", "--format", "json", "--item", "=1+1", "--sort", "length").stdout
    )
    assert [pattern["items"] for pattern in patterns] == [HOSTILE, HOSTILE[:1]]
    (offer,) = json.loads(command("recommend", "shop", "=1+1", "-n", 1, "--format", "json").stdout)
    assert (offer["item"], offer["lift"]) == (HOSTILE[1], 2)
    assert command("recommend", "shop", "=1+1", "-n", 1).stdout.split()[-2:] == [
        str(offer["rule_id"]),
        "partner",
    ]
    assert offer["rule_id"] > 12345
    assert "60 baskets, 3 nodes" in command("tree", "shop").stdout
    assert "no difference" in command("verify", "shop").stdout
    assert "no difference" in command("verify", "shop", "--algorithm", "tree").stdout

    command(
        "job", "set", "shop", "--kind", "fuzzy", "--quantity-column", "quantity", "--reset", "exclude-items"
    )
    command("job", "terms", "shop", "tea", "--terms", "Few,Many", "--peaks", "1,5")
    command("job", "pause", "shop")
    assert "paused" in command("run", "shop").stderr
    command("job", "resume", "shop")
    command("run", "shop", "--rebuild")
    assert (
        "tea: Few (≤1) (10, degree 0.75)" in command("tree", "shop", "--format", "dot", "--width", 20).stdout
    )
    (job,) = json.loads(command("job", "show", "shop", "--format", "json").stdout)
    assert (job["state"], job["min_support"], job["exclude_items"]) == ("ready", 0.1, None)

    assert "No server is running" in command("status", "--max-age", "1 hour").stdout
    assert command("status", "--max-age", "1 ms", check=False).returncode == 1
    assert command("uninstall", check=False).returncode == 1
    command("uninstall", "--yes")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ((*ADD, "--kind", "often"), 1, "kind must be frequent"),
        ((*ADD, "--kind", "frequent", "--min-support", "2%"), 2, "min_support must be a number"),
        (("rules", "nothing"), 1, "there is no job 'nothing'"),
        (("run", "nothing"), 1, "there is no job 'nothing'"),
        (("status", "--max-age", "soon"), 2, "--max-age must be an interval"),
    ],
)
def test_mistakes_get_one_line(url, arguments, status, message):
    done = pgsluice(*arguments, url=url, check=False)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (status, "", 1)
    assert message in done.stderr


def test_reading_about_items(shop, url):
    labels = {"a": "Green Tea", "b": "Milk", "c": "Jam", "d": "Bread", "e": "Cocoa"}
    baskets = ["ab", "b", "cd", "de", "cd", "ab", "d", "c"] * 60 + ["ab", "b", "cd", "d", "c"] * 100
    start = datetime(2024, 1, 1, tzinfo=UTC)
    shop.db.execute("CREATE TABLE lines (basket int, item text, quantity int, at timestamptz, name text)")
    shop.insert(
        (key, item, 1, start + timedelta(hours=6 * key), labels[item])
        for key, basket in enumerate(baskets)
        for item in basket
    )
    shop.insert([(None, "a", 1, start, ""), (1, "a", None, start, "")])
    shop.create(min_support=None, label_column="name")
    told = pgsluice("run", url=url).stderr
    assert "2 lines are ignored, for a missing or excluded value in basket (1), quantity (1)" in told

    def rows(*arguments):
        return json.loads(pgsluice(*arguments, "--format", "json", url=url).stdout)

    def rules(*flags):
        return {(*row["antecedent_items"], *row["consequent_items"]) for row in rows("rules", "shop", *flags)}

    assert rules("--item", "green tea") == {("a", "b"), ("b", "a")}
    assert rules("--item", "d", "--side", "consequent", "--min-lift", "1.5") == {("e", "d")}
    assert rules("--min-confidence", "1") == {("a", "b"), ("e", "d")}
    assert [row["items"] for row in rows("declines", "shop")] == [["e"]]
    assert [row["partner"] for row in rows("partners", "shop", "Green Tea")] == ["b"]
    unknown = pgsluice("insights", "shop", "--item", "gren tea", url=url)
    assert "Did you mean: Green Tea (a)?" in unknown.stderr

    told = pgsluice("explain", "shop", "a", "Milk", url=url).stdout
    assert "In 220 of 980 baskets (22%): 2.6 times as often" in told
    assert re.search(r"2024-01-01 +31 +124 +25% +█+\n", told)
    assert re.search(r"975 +2024-08-31 18:00:00 +2\n", told)
    assert pgsluice("explain", "shop", "tea", url=url, check=False).returncode == 1


def test_one_failing_job_fails_the_command_but_not_the_others(shop, url):
    shop.table()
    shop.fill("ab")
    shop.create("a", max_results=1)
    shop.create("b")
    done = pgsluice("run", "--database", url, check=False)
    assert (done.returncode, shop.job("a").state, shop.job("b").state) == (1, "failed", "ready")
    assert "max_results" in done.stderr


@pytest.mark.parametrize("password", ["hunter2", "hun@ter2", "hun/ter2", "hun%ter2"])
def test_an_unreachable_database_gets_one_line_without_the_password(password):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        done = pgsluice(
            "serve", url=f"postgresql://me:{password}@127.0.0.1:{closed.getsockname()[1]}/x", check=False
        )
    assert done.returncode != 0
    assert len(done.stderr.splitlines()) == 1
    assert "hun" not in done.stderr and "ter2" not in done.stderr
