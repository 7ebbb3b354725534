"""Hypothesis strategies for the options and lines of basket jobs."""

from decimal import Decimal

from hypothesis import strategies as st

from pgsluice_miners.options.kinds import KINDS

ITEMS = ["a", "b", "c,d", 'e"\\', "é'", "NULL"]

items = st.sampled_from([*ITEMS, *ITEMS[:3], " ", None])
quantities = st.sampled_from(
    ["1", "1", "2", "3", "6", "12", "2.50", "0.001", "-1", "-2.5", "1" + "0" * 30]
).map(Decimal)
scales = st.lists(
    st.sampled_from(["1", "2", "2.5", "6", "19"]).map(Decimal), min_size=1, max_size=3, unique=True
).map(lambda peaks: (["Low", "Some", "High"][: len(peaks)], sorted(peaks)))


@st.composite
def thresholds(draw):
    return {
        "min_support": Decimal(
            draw(st.sampled_from(["0.1", "0.2", "0.25", "0.5", "0.3333333333333333333334", "1"]))
        ),
        "min_count": draw(st.sampled_from([1, 1, 2, 3])),
        "min_confidence": Decimal(draw(st.sampled_from(["0", "0.5", "0.6", "1"]))),
        "max_length": draw(st.sampled_from([3, 4, 2, 1])),
        "max_consequent": draw(st.sampled_from([1, 2, 0])),
    }


@st.composite
def options(draw, kind):
    chosen = {"kind": kind, **draw(thresholds())}
    chosen["exclude_items"] = draw(st.sampled_from([None, None, ["b"]]))
    chosen["max_basket_size"] = draw(st.sampled_from([None, None, 3]))
    if KINDS[kind].fuzzy:
        if draw(st.booleans()):
            chosen["terms"], chosen["peaks"] = draw(scales)
        else:
            chosen["term_count"] = draw(st.integers(2, 4))
        chosen["strongest_only"] = draw(st.booleans())
        chosen["alpha_cut"] = draw(st.sampled_from([None, None, None, Decimal("0.5"), Decimal("0.8")]))
    return chosen
