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


# The other columns of a line, with their types in SQL.
COLUMNS = {
    "class": ("text", ["x", "x", "y", "z", " ", None]),
    "department": ("text", ["p", "p", "q", None]),
    "store": ("text", ["S", "S", "S", "é", "Z", None]),
    "price": ("numeric", [Decimal("0.1"), Decimal("2.35"), Decimal(-3), None]),
    "gift": ("boolean", [True, False, None]),
    "age": ("integer", [-2, 0, 3, 30, None]),
    "tags": ("text[]", [None, [], ["t", "u", None], ["t"]]),
    "name": ("text", ["x", "x", "x ", "y", "a", " ", None]),
    "buyer": ("jsonb", [None, {"is": {"new": True}}, {"likes": ["t", ""], "id": None}]),
}
others = st.fixed_dictionaries({name: st.sampled_from(cells) for name, (_, cells) in COLUMNS.items()})
spellings = st.sampled_from(["a", "a", "A", " a", "b", "b", "é", "e\u0301", "c", " ", None])
small_quantities = st.sampled_from(["1", "1", "2", "6", "2.50", "-1"]).map(Decimal)


@st.composite
def shaping(draw, kind):
    """Any mixture of the options that shape a question."""
    chosen = draw(options(kind)) | {"max_length": draw(st.sampled_from([3, 2]))}
    choices = {
        "category_column": ["class", "class, department"],
        "attribute_column": ["gift", "age, gift", "tags, buyer"],
        "fold_items": [True],
        "label_column": ["name"],
        "targets": [["a"], ["b", "gift"], ["class=x", "unsold"]],
        "value_column": [] if KINDS[kind].fuzzy else ["price", "quantity, price"],
        "max_age": ["3", "7.5"],
        "segment_column": ["store"],
    }
    chosen |= {
        name: draw(st.sampled_from([*own, *[None] * max(len(own), 1)])) for name, own in choices.items()
    }
    if chosen["exclude_items"] and "b" in (chosen["targets"] or ()):
        chosen["exclude_items"] = None
    if chosen["attribute_column"] == "age, gift" and draw(st.booleans()):
        chosen |= dict.fromkeys(
            ("item_column", "quantity_column", "category_column", "fold_items", "label_column")
        )
        chosen["value_column"] = chosen["value_column"] and "price"
    return chosen
