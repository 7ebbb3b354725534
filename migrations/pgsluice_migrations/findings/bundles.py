"""Bundles: their view and their sentence."""

from pgsluice_migrations.findings.declared import FindingType
from pgsluice_migrations.sentences import Found, cut


def _headline(found: Found, noun: str) -> str:
    """It needs the `labels` of the items."""
    expected, extra = found["expected_count"], found["extra_value"]
    by_chance = "under 1" if expected < 1 else f"{expected:,.0f}"
    together = f"sell together in {found['count']:,.0f} {noun}s, against {by_chance} by chance"
    worth = (
        "" if extra is None else f" The extra {noun}s are worth {extra:,.{0 if abs(extra) >= 100 else 2}f}."
    )
    return f"{cut(' + '.join(found['labels']))} {together}.{worth}"


BUNDLE = FindingType(
    "bundle",
    "What to sell as a set",
    _headline,
    "pattern text, items, count, expected_count, value, extra_value, p_value, rank, family integer",
    {
        "view": "Sets of 2 to 4 items that sell together above chance however they are split, by what they "
        "make beyond chance.",
        "count": "The baskets that hold all the items, in any quantity, over the whole history.",
        "expected_count": "How many would by chance, for the split into two parts that gives the most.",
        "value": "The sum of value_column over the items' lines in those baskets; NULL without that option.",
        "extra_value": "The part of value that is beyond chance: value * (1 - expected_count / count).",
        "family": "The same number for bundles of one group of related items. A family has at most 3. "
        "The numbers are not those of insights.",
    },
)
