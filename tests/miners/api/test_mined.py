"""What the library returns: printing, frames and pickles."""

import pickle

import pandas as pd
import pytest

from pgsluice_miners import MiningError, mine, mine_frame

BASKETS = [["<b>tea</b>", "jam\n"], *([f"item {n}", f"item {n + 1}", "rye"] for n in range(12))] * 30


def test_it_prints_briefly():
    mined = mine(BASKETS, min_support=0.01)
    lines = repr(mined).splitlines()
    assert (
        lines[0]
        == f"{len(mined.patterns)} patterns and {len(mined.rules)} rules in 390 baskets, at min_support 0.01"
    )
    assert (len(lines), lines[-1]) == (13, f"and {len(mined.rules) - 10} more")
    assert repr(mined.insights[:1]).splitlines()[1].split()[2:] == ["30", "1", "13"]
    assert mined._repr_html_().count("<tr>") == 11
    assert "<td>&lt;b&gt;tea&lt;/b&gt;</td>" in mined.insights._repr_html_()
    assert repr(mined.trends).endswith("nature\n(none)")


@pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow"])
def test_each_list_converts_to_a_frame(backend):
    mined = mine(BASKETS + [["oats"]] * 99, "up_to_date", min_support=0.05)
    for records in (mined.patterns, mined.rules, mined.insights, mined.trends, mined.recommend(["rye"])):
        frame = records.to_frame(backend)
        assert (type(frame).__module__.partition(".")[0], frame.shape) == (
            backend,
            (len(records), len(vars(records[0]))),
        )
    assert mined.differences.to_frame(backend).shape == (0, 10)
    assert mined.to_frame()["lift"].tolist() == pd.DataFrame(mined.rules)["lift"].tolist()


def test_a_pickle_keeps_the_findings():
    mined = mine(BASKETS, min_support=0.01)
    copy = pickle.loads(pickle.dumps(mined))
    assert (copy, copy.insights) == (mined, mined.insights)
    assert copy.recommend(["jam\n", "unknown", None])[0].item == "<b>tea</b>"


def test_a_segment_has_no_findings_of_its_own():
    mined = mine_frame(
        pd.DataFrame({"store": "Ely", "items": BASKETS}), None, "items", segment_column="store"
    )
    assert mined.segments["Ely"].baskets == 390
    with pytest.raises(MiningError, match="findings are those of all baskets"):
        mined.segments["Ely"].recommend(["rye"])


def test_no_baskets_have_no_findings():
    mined = mine([], "up_to_date")
    assert mined.insights == mined.declines == mined.recommend(["tea"]) == []
