"""A browser, and the report of one shop that has something of everything."""

import os
import random
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import sync_playwright

from pgsluice import database
from tests import programs
from tests.acceptance.report import year
from tests.browsing import Reader, write
from tests.shop import Shop
from tests.support import disposable_database, with_database

# Names that differ only at their ends, as a range's do.
CUP = "PORCELAIN TEACUP AND SAUCER WITH A GOLDEN RIM,"
LABELS = {
    "22423": "CAKESTAND OF THREE TIERS",
    "101": f"{CUP} GREEN",
    "102": f"{CUP} ROSES",
    "103": f"{CUP} PINK",
    "201": "CRÈME BRÛLÉE TORCH",
    "202": "GAS REFILL",
    "301": "HEDGEHOG NIGHT LIGHT",
    "302": "GARDEN FLAGS",
    "401": "BUTTER DISH",
    "a/b?c#d %": "ODD CODE",
} | {f"9{n:02}": f"PLAIN THING {n}" for n in range(30)}


def lines():
    """4,000 baskets over 40 weeks. The night light takes off on 1 August, and the flags fall on 1 May."""
    chance = random.Random(1).random
    for key in range(4000):
        at = datetime(2024, 1, 1, 9, tzinfo=UTC) + timedelta(days=key * 280 // 4000, minutes=key % 400)
        country = ("France", "Spain", "Wales", "Wales")[key % 4]
        shares = {f"9{n:02}": 0.08 for n in range(30)} | {"a/b?c#d %": 0.002}
        if chance() < 0.15:
            shares |= {"101": 0.9, "102": 0.8, "103": 0.6, "22423": 0.5}
        shares["301"] = 0.3 if at >= datetime(2024, 8, 1, tzinfo=UTC) else 0.001
        shares["302"] = 0.25 if at < datetime(2024, 5, 1, tzinfo=UTC) else 0.02
        shares["401"] = 0.4 if country == "France" else 0.03
        # 637 of the 638 torches come with a refill.
        if key * 638 % 4000 < 638:
            shares |= {"201": 1, "202": key > 0}
        shares.setdefault("202", 0.02)
        for item, share in shares.items():
            if chance() < share:
                yield key, item, 1 + key % 5, at, LABELS[item], 2.5, country


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def browser(downloads):
    """While it is open, Playwright has this thread's event loop, which any fetch from conda-forge needs.

    PGSLUICE_TEST_FIREFOX names a Firefox to use in place of Chromium. That takes Playwright 1.58: later ones
    begin each page with a command that Firefox does not know (as of its version 157).
    """
    programs.axe()
    if firefox := os.environ.get("PGSLUICE_TEST_FIREFOX"):
        settings = {"browser.download.folderList": 2, "browser.download.dir": str(downloads)}
        # Playwright would wait for ever for a page that Back takes from the cache.
        settings["browser.sessionhistory.max_total_viewers"] = 0
        sort, how = "firefox", {"channel": "moz-firefox", "firefox_user_prefs": settings}
        program = programs.Program(firefox, dict(os.environ))
    else:
        sort, how, program = "chromium", {}, programs.chromium()
    with sync_playwright() as playwright:
        yield playwright[sort].launch(executable_path=program.path, env=program.env, **how)


@pytest.fixture
def reader(browser, downloads):
    made = Reader(browser, downloads)
    yield made
    made.page.close()
    assert not made.problems


@pytest.fixture(scope="package")
def own_shop(server_url, migrated_template):
    """For fixtures that outlast a test. Tests leave those as they are."""

    @contextmanager
    def made():
        with disposable_database(server_url, migrated_template) as name:
            url = with_database(server_url, name)
            with database.connect(url) as db, database.Pool(url) as pool:
                yield Shop(db, pool)

    return made


@pytest.fixture(scope="package")
def store(own_shop, tmp_path_factory):
    """A `Shop` whose job has run, with its report as `file`."""
    with own_shop() as shop:
        shop.table(at="timestamptz")
        shop.db.execute("ALTER TABLE lines ADD label text, ADD price numeric, ADD country text")
        shop.insert(lines())
        shaping = {"label_column": "label", "value_column": "quantity, price", "segment_column": "country"}
        shop.create(kind="up_to_date", min_support="0.01", min_count=30, **shaping)
        shop.run()
        shop.file = write(shop.db, tmp_path_factory.mktemp("report") / "shop.html")
        yield shop


@pytest.fixture(scope="package")
def grocer(own_shop, tmp_path_factory):
    """A `Shop` with customers. It has the report of its `first_run`, and as `file` that of a week later."""
    folder, (history, week) = tmp_path_factory.mktemp("report"), year.lines()
    with own_shop() as shop:
        shop.table(at="timestamptz")
        shop.db.execute("ALTER TABLE lines ADD customer integer, ADD price numeric")
        shop.insert(history)
        shop.create(min_support="0.01", customer_column="customer", value_column="quantity, price")
        shop.run()
        shop.first_run, shop.first_findings = write(shop.db, folder / "first.html"), shop.rows("findings")
        shop.insert(week)
        shop.run()
        shop.file = write(shop.db, folder / "shop.html")
        yield shop


@pytest.fixture
def opened(reader, db, tmp_path):
    """Writes the report of the test's own job, and opens it."""
    return lambda address="", name="shop", **options: reader.open(
        write(db, tmp_path / "report.html", name, **options), address
    )
