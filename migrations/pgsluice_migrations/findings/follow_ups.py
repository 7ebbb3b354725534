"""Follow-ups: their view and their sentence."""

from pgsluice_migrations.findings.declared import FindingType
from pgsluice_migrations.sentences import Found, cut, percent


def _headline(found: Found, _: str) -> str:
    """It needs to know whether the job `has_dates`."""
    gap = found["median_days"]
    later = f"{gap:,.0f} day{'s' * (round(gap) != 1)}" if found["has_dates"] else f"{gap:,.10g} units of time"
    bought = f"Of the {found['item_customers']:,} customers who bought {cut(found['label'])}"
    went_on = f"{percent(found['confidence'])} went on to try {cut(found['follower_label'])}"
    expected = percent(found["expected_customers"] / found["item_customers"])
    return f"{bought}, {went_on}, against {expected} expected; typically {later} later."


FOLLOW_UP = FindingType(
    "follow_up",
    "What customers go on to buy",
    _headline,
    """item text, label text, follower text, follower_label text, items, customers bigint,
    item_customers bigint, expected_customers, confidence, lift, median_days, p_value, rank""",
    {
        "view": "Customers who bought an item go on to buy its follower for the first time, on a later day, "
        "significantly more than its popularity then and their own activity explain.",
        "item": "What they bought first.",
        "follower": "What they went on to buy.",
        "follower_label": "What readable text shows for the follower.",
        "items": "The item and the follower, in code-point order.",
        "customers": "Those who first bought the follower on a later day than they first bought the item.",
        "item_customers": "All who bought the item.",
        "expected_customers": "How many would, going by how readily all customers tried the follower at the "
        "time, and by how much these bought after the item.",
        "confidence": "customers / item_customers.",
        "lift": "customers / expected_customers.",
        "median_days": "The median of the days between those two first purchases; for a numeric time, in its "
        "units.",
    },
)
