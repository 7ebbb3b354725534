"""Trends and declines: their views and their sentence."""

from dataclasses import replace

from pgsluice_migrations.findings.declared import FindingType
from pgsluice_migrations.sentences import Found, cut, percent


def _headline(found: Found, noun: str) -> str:
    before, after, now = (found[f"support_{part}"] for part in ("before", "after", "now"))
    name, when = cut(found["pattern"]), found["when"]
    if after == 0:
        return f"{name} is gone since {when}. It was in {percent(before)} of {noun}s."
    if before == 0:
        moved = f"is new since {when}, and in {percent(after)} of {noun}s"
    else:
        moved = f"went from {percent(before)} to {percent(after)} of {noun}s around {when}"
    # The newest figure is news only if it differs.
    is_news = abs(now - after) > abs(after - before) / 5 and percent(now) != percent(after)
    return f"{name} {moved}." + f" Lately {percent(now)}." * is_news


TREND = FindingType(
    "trend",
    "What has taken off",
    _headline,
    """pattern_id bigint, pattern text, items, terms text[], onset timestamptz, onset_number, support_before,
    support_after, p_value, rank, support_now""",
    {
        "view": "What has become significantly more common and still is, and not merely because a part of "
        "it has.",
        "pattern_id": "The published pattern with just these items and terms; NULL if there is none.",
        "terms": "The item's term, where its quantities have shifted; NULL for items in any quantity.",
        "onset": "When the change is estimated to have begun.",
        "onset_number": "The same as onset, where the order is given by a number.",
        "support_before": "Its support before the onset.",
        "support_after": "Its support from the onset on.",
        "support_now": "Its support in the newest twentieth of the baskets: more for a slight change, and at "
        "most half of those since the onset.",
    },
)
_FALLEN = "What has become significantly less common or has stopped, and not merely because a part of it has."
DECLINE = replace(
    TREND, name="decline", title="What has fallen", comments={**TREND.comments, "view": _FALLEN}
)
