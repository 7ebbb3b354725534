"""Insights: their view and their sentence."""

from decimal import Decimal

from pgsluice_migrations.findings.declared import FindingType
from pgsluice_migrations.sentences import Found, cut, percent

# The usual quantities are worth a mention if this share of the rule's baskets have just those.
_USUAL = 0.1


def _headline(found: Found, noun: str) -> str:
    if found["quantity_matters"]:
        return _in_ranges(found, noun)
    usual, seen = percent(found["consequent_count"] / found["baskets"]), f"{found['count']:,.0f} {noun}s"
    also = f"{percent(found['confidence'])} also have {cut(found['consequent'])}"
    return f"Of the {noun}s with {cut(found['antecedent'])}, {also}, against {usual} of all ({seen})."


def _in_ranges(found: Found, noun: str) -> str:
    """It needs the `labels` of the items, and all the fields of the miners' `Ranges`."""
    ranges, length = (
        list(zip(found["quantity_from"], found["quantity_to"], strict=True)),
        found["antecedent_length"],
    )
    words = list(map(_within, found["labels"], ranges, found["are_measures"], found["are_whole"]))
    left, right = (cut(_listed(side)) for side in (words[:length], words[length:]))
    among, count = found["plain_antecedent_count"], found["plain_count"]
    sentence = f"Of the {among:,} {noun}s with {left}, {count:,} have {right}"
    usual = [each for each, own in zip(found["usual_quantities"], ranges, strict=True) if own != (None, None)]
    if None in usual or found["usual_count"] < max(_USUAL * count, 2):
        return f"{sentence}."
    return f"{sentence}; most often {_listed(list(map(_number, usual)))}."


def _within(label: str, bounds: tuple[float | None, float | None], is_measure: bool, is_whole: bool) -> str:
    low, high = (None if each is None else _number(each) for each in bounds)
    if high and not low and is_whole and not is_measure:
        low = "1"
    if low and high:
        amount = low if low == high else f"{low} to {high}"
    elif low or high:
        amount = f"{low} or more" if low else f"up to {high}"
    else:
        return label
    return f"{label} {amount}" if is_measure else f"{amount} × {label}"


def _number(value: float) -> str:
    return f"{Decimal(repr(value)).normalize():,f}"


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


INSIGHT = FindingType(
    "insight",
    "What goes together",
    _headline,
    """rule_id bigint, pattern_id bigint, antecedent text, consequent text, antecedent_items text[],
    antecedent_terms text[], consequent_items text[], consequent_terms text[], antecedent_length integer,
    count, antecedent_count, consequent_count, baskets bigint, expected_count, support, confidence, lift,
    leverage, conviction, since timestamptz, since_number, antecedent_cluster bigint,
    consequent_cluster bigint, p_value, rank, family integer, quantity_matters boolean, value""",
    {
        "view": "The rules worth reading: significantly above chance and every simpler rule, by more than "
        "basket size and seasons explain.",
        "rule_id": "The id of the published rule that says the same; NULL if there is none.",
        "pattern_id": "The published pattern that it splits, if that spans the whole history; else NULL.",
        "baskets": "All of the job's baskets: an insight is counted over the whole history.",
        "since": "NULL, for the whole history.",
        "since_number": "NULL, for the whole history.",
        "family": "The same number for insights about one group of related items. A family keeps its number "
        "while most of its insights stay.",
        "quantity_matters": "Whether the rule's terms tell significantly more than its items alone, and its "
        "quantities more than the basket's general scale. Only then does it have terms and ranges.",
        "quantity_from": "Beside the antecedent's and then the consequent's items: the least quantity at "
        "which the term's degree is a half or more; NULL where it is open.",
        "quantity_to": "Likewise, the greatest such quantity.",
        "usual_quantities": "Likewise, the commonest combination of quantities within those ranges.",
        "plain_count": "Whole baskets that hold all the items within their ranges.",
        "plain_antecedent_count": "Whole baskets that hold the antecedent's items within their ranges.",
        "family_value": "The value of the lines that count toward any insight of its family, each line once. "
        "NULL without values, and for a family with an attribute, or with both an item and its category.",
    },
    """quantity_from float8[], quantity_to float8[], usual_quantities float8[], plain_count bigint,
    plain_antecedent_count bigint, family_value""",
)
