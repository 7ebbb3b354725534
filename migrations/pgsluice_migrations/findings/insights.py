"""Insights: their view and their sentence."""

from pgsluice_migrations.findings.declared import FindingType
from pgsluice_migrations.sentences import Found, cut, percent


def _headline(found: Found, noun: str) -> str:
    count, usual = found["count"], percent(found["consequent_count"] / found["baskets"])
    seen = f"degrees add up to {count:,.1f}" if found["quantity_matters"] else f"{count:,.0f} {noun}s"
    also = f"{percent(found['confidence'])} also have {cut(found['consequent'])}"
    sentence = f"Of the {noun}s with {cut(found['antecedent'])}, {also}, against {usual} of all ({seen})."
    return sentence + " The quantities matter." * bool(found["quantity_matters"])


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
        "family": "The same number for insights about one group of related items: from 1, in the order of "
        "their best insights.",
        "quantity_matters": "Whether the rule's terms tell significantly more than its items alone. Only "
        "then does it have terms.",
    },
)
