"""The report as a file: its size, what it holds of a large job, and how the command writes it."""

import os
import resource
import subprocess

import pytest
from playwright.sync_api import expect

from pgsluice import database, report
from pgsluice.errors import PgsluiceError, UsageError
from pgsluice.report import contents
from tests.reader import reader_of
from tests.support import COMMAND, environment, pgsluice

pytestmark = pytest.mark.xdist_group("report")


def test_online_retail_is_whole_in_under_2_mb(shop, url, shared, reader, opened, tmp_path):
    pgsluice("load", *sorted(shared.glob("data/online-retail/*.csv.gz")), "--table", "retail", url=url)
    columns = {"basket": "invoice_no", "item": "stock_code", "label": "description", "time": "invoice_date"}
    columns |= {"value": "quantity, unit_price", "customer": "customer_id"}
    options = {f"{role}_column": column for role, column in columns.items()}
    shop.create(kind="up_to_date", source="retail", min_support=None, **options)
    shop.run()
    page = opened()
    assert (tmp_path / "report.html").stat().st_size < 2_000_000
    assert "This file holds" not in reader.text("#omissions")
    assert f"{shop.job().return_baskets:,} baskets with nothing but returns" in reader.text("#omissions")
    assert "that is the job’s limit" not in reader.text("#omissions")
    assert "from 1 Dec 2010 to 9 Dec 2011" in reader.text()
    assert reader.text("#news h2") == "News since 2 Dec 2011" and reader.texts("#news li")
    reader.check("")
    reader.go("insights")
    assert reader.text("#insights h2") == "The top 1,000 findings"
    page.fill("header input", "22423")
    rules = shop.value("SELECT count(*) FROM sluice.rule_items WHERE item = '22423'")
    expect(page.locator("#rules .status")).to_contain_text(f"{rules} rows")
    with_partners = {row.item for row in shop.rows("partners")}
    rarest = next(row for row in shop.rows("items", order="count, item") if row.item in with_partners)
    reader.go(f"item/{rarest.item}")
    assert reader.text("h1") == " ".join(rarest.label.split())
    assert "partners" in reader.sections()


@pytest.fixture
def nested(shop):
    """Baskets inside one another, which give over 20,000 rules."""
    shop.table()
    shop.fill(*("abcdefghijklmnopqrst"[:size] for size in range(2, 21)))
    shop.create(min_support="0.05", min_confidence=0)
    shop.run()
    rules = shop.rows("rules")
    assert len(rules) > 20_000
    return rules


def test_any_rule_of_a_large_job_can_be_found(shop, nested, reader, opened):
    opened("specialists?rules.words=r, s, t => a")
    assert (reader.column("rules", "If"), reader.column("rules", "Then")) == (["r s t"], ["a"])
    assert reader.text("#rules .status").startswith(f"1 row of {len(nested):,}")
    assert reader.text("#patterns .status").startswith(f"{shop.job().patterns:,} rows")


def test_a_page_past_its_size_keeps_the_strongest_rules_and_says_so(nested, reader, opened, monkeypatch):
    monkeypatch.setattr(contents, "MOST_BYTES", 50_000)
    page = opened()
    assert len(page.text_content("#data")) <= 50_000
    said = reader.text("#omissions")
    reader.go("specialists")
    held = reader.download("rules")
    assert f"This file holds {len(held):,} of the {len(nested):,} rules" in said
    assert max(float(rule["lift"]) for rule in held) == max(rule.lift for rule in nested)
    dots = {(float(rule["support"]), float(rule["confidence"])) for rule in held}
    for support, confidence in {(rule.support, rule.confidence) for rule in nested}:
        assert any(abs(x / support - 1) < 0.06 and abs(y - confidence) < 0.03 for x, y in dots)


def test_100_000_items_stay_under_20_mb(shop, reader, opened, tmp_path):
    shop.table()
    shop.db.execute(
        "INSERT INTO lines SELECT n / 3 * 3 + copy, md5(n::text), 1, 1 "
        "FROM generate_series(1, 100000) n, generate_series(0, 2) copy"
    )
    shop.create(time_column=None)
    shop.run()
    opened()
    assert (tmp_path / "report.html").stat().st_size < 20_000_000
    assert "partners and substitutes only for the 20,000 commonest items" in reader.text("#omissions")
    reader.go("item/" + shop.value("SELECT max(item) FROM lines"))
    assert "20,000 commonest items" in reader.text("#partners")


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
    assert [len(found.tables[name]["count"]) for name in ("items", "patterns", "rules")] == [2, 3, 2]
    assert found.job["baskets"] == 1


def test_the_command_works_for_a_reader_and_writes_all_or_nothing(shop, url, tmp_path):
    shop.table()
    shop.fill(*["ab", "c", "d", "e"] * 100)
    shop.create()
    shop.run()
    out = tmp_path / "shop.html"
    out.write_text("old")
    out.chmod(0o600)
    with reader_of(url) as reader:
        cut_short = subprocess.run(
            [*COMMAND, "report", "shop", "--out", out],
            env=environment(reader),
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 14, 1 << 14)),
            capture_output=True,
            text=True,
        )
        assert (cut_short.returncode, cut_short.stderr) == (1, f"Error: can't write {out}: File too large\n")
        assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(out, "old")]
        assert pgsluice("report", "shop", "--out", out, url=reader).stdout == ""
    assert shop.rows("insights")[0].headline in out.read_text()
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
