"""The screen of findings that `mine` ends on."""

import random
import re
import shlex
from datetime import date, timedelta

import pytest


def shop():
    """Tea goes with a jam whose name needs quoting. Cocoa replaces soda in July, and only York buys ham."""
    lines = ["order,day,store,product,quantity"]
    for order in range(1200):
        day, store = date(2024, 1, 1) + timedelta(order * 364 // 1200), "York" if order % 7 < 3 else "Bath"
        items = [f"good {order % 11}", *["tea", "Ann's $jam"] * (order % 5 == 0)]
        items += ["cocoa" if day.month > 6 else "soda"] * (order % 3 == 0)
        items += ["ham"] * (store == "York" and order % 2)
        lines += [f"{order},{day},{store},{item},{order % 4 + 1}" for item in items]
    return "\n".join(lines)


def test_findings_are_sentences_and_the_commands_to_try_work(desk, monkeypatch):
    monkeypatch.chdir(desk.folder)
    printed = desk.mine(desk.file(shop()), given="--segment-column store --report shop.html")
    assert "1,200 baskets hold 16 different items. The commonest: ham (22%)," in printed
    assert "100% also have" in printed
    assert "against 20% of all (240 baskets)." in printed
    assert "cocoa is new since 1 Jul 2024, and in 33% of baskets." in printed
    assert re.search(r"soda is gone since \d+ \w+ 2024\. It was in 33% of baskets\.", printed)
    assert "ham is in 50% of the baskets of York, against 0% elsewhere." in printed
    assert "cocoa" in (desk.folder / "shop.html").read_text()

    commands = [
        shlex.split(line, comments=True) for line in printed.partition("Next, try:\n")[2].splitlines()
    ]
    assert [words[1] for words in commands] == [
        *("insights", "trends", "declines", "differences", "bundles", "explain", "report", "mine")
    ]
    for _, command, *words in commands:
        assert words[:2] == ["--database", "URL"]
        desk.command(command, *words[2:])
    jobs = desk.db.execute("SELECT kind FROM sluice.jobs WHERE source ~ %s ORDER BY job", [f"{desk.name}$"])
    assert jobs.fetchall() == [("up_to_date",), ("fuzzy_up_to_date",)]


def noise():
    chance = random.Random(0)
    return "\n".join(",".join(f"good {n}" for n in chance.sample(range(30), 4)) for _ in range(2000))


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("tea,jam\ntea,jam,rye\nrye\negg,rye\n", "With only 4 baskets"),
        (noise(), "The items may be unrelated"),
    ],
    ids=["few", "noise"],
)
def test_rules_that_may_be_chance_are_not_shown(desk, text, why):
    printed = desk.mine(desk.file(text))
    assert desk.job("rules") and "Nothing stands out" in printed and why in printed
    assert "also have" not in printed
