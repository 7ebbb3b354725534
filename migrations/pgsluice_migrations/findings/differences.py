"""Differences: their view and their sentence."""

from pgsluice_migrations.findings.declared import FindingType
from pgsluice_migrations.sentences import Found, cut, percent


def _headline(found: Found, noun: str) -> str:
    own, rest = percent(found["support"]), percent(found["rest_support"])
    where = f"the {noun}s of {cut(found['segment'])}"
    return f"{cut(found['pattern'])} is in {own} of {where}, against {rest} elsewhere."


DIFFERENCE = FindingType(
    "difference",
    "What differs",
    _headline,
    """segment, pattern text, items, terms text[], count, baskets bigint, rest_count, rest_baskets bigint,
    support, rest_support, p_value, rank""",
    {
        "view": "What is significantly more or less common in a segment than in all other baskets, and not "
        "merely because a part of it is.",
        "terms": "The item's term, where its quantities differ; NULL for items in any quantity.",
        "count": "The segment's baskets that hold the items; with a term, the sum of its degrees.",
        "baskets": "All the segment's baskets.",
        "rest_count": "The same as count, in all other baskets.",
        "rest_baskets": "All other baskets.",
        "rest_support": "rest_count / rest_baskets.",
    },
)
