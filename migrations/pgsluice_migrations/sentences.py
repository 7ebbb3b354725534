"""The one place that words a finding. Runs store the sentence for the terminal, SQL and the report."""

from collections.abc import Mapping
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

# A finding's columns, with None for NULL.
Found = Mapping[str, Any]

_GRAPH_NOUNS = {"text": "text", "conllu": "sentence", "penman": "sentence", "document": "document"}
_LONGEST_NAME = 1000


def noun_of(is_graph: bool, graph_format: str | None, item_column: str | None) -> str:
    """What a job counts."""
    return _GRAPH_NOUNS.get(graph_format or "", "graph") if is_graph else "basket" if item_column else "row"


def percent(share: float) -> str:
    """With the digits that a reader can use. Only all is 100%, and only none is 0%.

    The report's tables and charts follow the same rule in the browser, and a test holds the two equal.
    """
    value = 100 * share
    if 0 < value < 0.01:
        return "<0.01%"
    if 99.95 <= value < 100:
        return ">99.9%"
    step = "0.01" if 0 < value < 0.095 else "0.1" if 0 < value < 9.95 or 99 < value < 100 else "1"
    return f"{Decimal(repr(value)).quantize(Decimal(step), ROUND_HALF_UP)}%"


def insight(found: Found, noun: str) -> str:
    count, usual = found["count"], percent(found["consequent_count"] / found["baskets"])
    seen = f"degrees add up to {count:,.1f}" if found["quantity_matters"] else f"{count:,.0f} {noun}s"
    also = f"{percent(found['confidence'])} also have {_cut(found['consequent'])}"
    sentence = f"Of the {noun}s with {_cut(found['antecedent'])}, {also}, against {usual} of all ({seen})."
    return sentence + " The quantities matter." * bool(found["quantity_matters"])


def change(found: Found, noun: str) -> str:
    before, after, now = (found[f"support_{part}"] for part in ("before", "after", "now"))
    name, when = _cut(found["pattern"]), found["when"]
    if after == 0:
        return f"{name} is gone since {when}. It was in {percent(before)} of {noun}s."
    if before == 0:
        moved = f"is new since {when}, and in {percent(after)} of {noun}s"
    else:
        moved = f"went from {percent(before)} to {percent(after)} of {noun}s around {when}"
    # The newest figure is news only if it differs.
    is_news = abs(now - after) > abs(after - before) / 5 and percent(now) != percent(after)
    return f"{name} {moved}." + f" Lately {percent(now)}." * is_news


def difference(found: Found, noun: str) -> str:
    own, rest = percent(found["support"]), percent(found["rest_support"])
    where = f"the {noun}s of {_cut(found['segment'])}"
    return f"{_cut(found['pattern'])} is in {own} of {where}, against {rest} elsewhere."


def _cut(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else name[:_LONGEST_NAME] + "…"
