"""Trends and declines: their views and their sentence."""

from dataclasses import replace

from pgsluice_migrations.findings.declared import FindingType
from pgsluice_migrations.sentences import Found, cut, percent


def _headline(found: Found, noun: str) -> str:
    before, after, now = (found[f"support_{part}"] for part in ("before", "after", "now"))
    name, when, nature = cut(found["pattern"]), found["when"], found["nature"]
    if after == 0:
        told = f"is gone since {when}. It was in {percent(before)} of {noun}s."
    elif nature == "new":
        told = f"is new since {when}, and in {percent(after)} of {noun}s."
    elif nature == "returning":
        told = f"is back since {when}, and went from {percent(before)} to {percent(after)} of {noun}s."
    else:
        told = f"went from {percent(before)} to {percent(after)} of {noun}s around {when}."
    # The newest figure is news only if it differs.
    if abs(now - after) > abs(after - before) / 5 and percent(now) != percent(after):
        told += f" Lately {percent(now)}."
    elif nature == "stopped" and after:
        told += " Lately none."
    if nature == "seasonal":
        told += f" That is seasonal: it {'rose' if after > before else 'fell'} at this time last year too."
    return f"{name} {told}"


def _ending(found: Found, noun: str) -> str:
    name, was, now = cut(found["pattern"]), found["support_after"], found["support_now"]
    if now == 0:
        return f"{name} has stopped again. It was in {percent(was)} of {noun}s."
    moved = "is back" if was == 0 else "has recovered" if now > was else "has fallen back"
    return f"{name} {moved}: lately in {percent(now)} of {noun}s{f', from {percent(was)}' if was else ''}."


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
        "nature": "For a trend: seasonal, new, returning or growing. For a decline: seasonal, stopped or "
        "fading. Seasonal ones moved alike a year before, and rank last.",
        "support_year_ago": "The same as support_after, a year before; NULL without that history.",
    },
    later_columns="nature text, support_year_ago",
    ending=_ending,
)
_FALLEN = "What has become significantly less common or has stopped, and not merely because a part of it has."
DECLINE = replace(
    TREND, name="decline", title="What has fallen", comments={**TREND.comments, "view": _FALLEN}
)
