"""The report of raw texts with times: themes, phrases and typical sentences."""

import random
from datetime import date, timedelta

import pytest

from tests.browsing import address_of, write
from tests.server.kinds.test_graph_jobs import create
from tests.server.kinds.test_themes import AROUND, texts

pytestmark = pytest.mark.xdist_group("report")

PLACES = ["Spain", "France", "Italy", "Germany", "Norway", "Canada", "Japan", "Mexico"]
OTHERS = ["I can't top up my account", "The parcel arrived", "Transfers take too long"]


@pytest.fixture(scope="module")
def desk(own_shop, tmp_path_factory):
    """Five texts a day. The dogs come in the last week."""
    rng = random.Random(0)
    rows = texts("card", 45) + texts("app", 30) + texts("fee", 30)
    rows += [(text, start + text + end) for text in OTHERS for start, end in AROUND]
    rows += [("visit", f"{start}I am travelling to {rng.choice(PLACES)}{end}") for start, end in AROUND]
    rows = rng.sample(rows, len(rows)) + texts("dog", 25)
    with own_shop() as shop:
        dated = [(key, date(2024, 1, 1) + timedelta(key // 5), *row) for key, row in enumerate(rows)]
        create(shop, dated, key="id integer, at date, topic text", graph_format="text", time_column="at")
        shop.run()
        folder = tmp_path_factory.mktemp("report")
        shop.file, shop.plain = (
            write(shop.db, folder / "shop.html", examples=True),
            write(shop.db, folder / "plain.html"),
        )
        yield shop


def test_themes_come_first_with_their_sizes_time_lines_and_sentences(desk, reader):
    page = reader.open(desk.file)
    themes = desk.rows("themes", order="rank")
    assert reader.sections()[:2] == ["news", "themes"]
    assert reader.texts("#news .sentence")[0] == desk.rows("trends", order="rank")[0].headline
    assert reader.texts("#news .named")[0] == "dog bit"
    assert reader.texts("#themes h3") == [theme.theme for theme in themes]
    assert page.locator("#themes .spark").count() == len(themes)
    assert "Clusters" not in reader.texts("nav a")

    page.click("#themes h3 >> text=card not arrived")
    assert (reader.text(".lead"), reader.text("#examples h2 + .note")) == (
        themes[0].headline,
        "5 of 45 texts.",
    )
    assert len(set(reader.texts("blockquote bdi >> text=/card/"))) == 5
    listed = [key for (key,) in desk.db.execute(reader.text(".command"))]
    assert len(listed) == 45 and set(reader.texts("blockquote .note bdi")) <= set(listed[:25])
    assert "timeline" in reader.sections()

    page.click("nav >> text=For specialists")
    page.click("#clusters a")
    assert reader.text("h1") == "Clusters"


def test_a_word_s_page_has_typical_texts_or_says_how_to_get_them(desk, reader):
    reader.open(desk.file, "item/card")
    assert reader.text("#examples h2 + .note") == "3 of 45 texts."
    assert all("card" in text for text in reader.texts("blockquote"))
    reader.open(desk.plain, "item/card")
    assert not reader.texts("blockquote") and "--examples" in reader.text("#examples")
    assert len(desk.db.execute(reader.text(".command")).fetchall()) == 45

    # This word is said of every subject.
    reader.open(desk.file, "item/help")
    keys = reader.texts("blockquote .note bdi")
    assert desk.value("SELECT count(DISTINCT topic) FROM graphs WHERE id::text = ANY (%s)", keys) == 3


def test_patterns_are_in_the_words_of_their_texts(desk, reader):
    reader.open(desk.file, "specialists?patterns.rows=1000")
    said = set(reader.column("patterns", "Pattern"))
    assert {"take long", "travelling to a place", "a place", "card not arrived"} <= said
    assert not [each for each in said if "GPE" in each or "long take" in each]
    reader.go("item/GPE")
    assert reader.text("h1") == "a place"


def test_words_are_found_in_any_form(desk, reader):
    reader.open(desk.file)
    for typed, concepts in {
        "fees": {"fee"},
        "arrived": {"arrive", "not arrive"},
        "top-up": {"not top up"},
        "can’t": {"not arrive", "not top up"},
    }.items():
        reader.go(f"search?q={typed}")
        assert set(reader.column("items", "Concept")) == concepts
    reader.go("item/arrive")
    assert reader.text(".opposites") == "See also not arrive."


def test_these_can_be_read_on_a_laptop_a_phone_and_paper(desk, reader):
    reader.open(desk.file)
    reader.check("", "themes", address_of(desk, "themes"), address_of(desk, "trends"), "item/arrive")
