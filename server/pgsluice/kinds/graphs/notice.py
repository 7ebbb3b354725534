"""Why a graph job's results are empty or thin, and which fields of its documents look like noise."""

from collections.abc import Mapping

from pgsluice.database import wire
from pgsluice.jobs import Job
from pgsluice.kinds.base import Summary

_FEW_GRAPHS = 5
_MOST_NAMED = 50


def notice(job: Job, summary: Summary, largest: int, noise: Mapping[str, str]) -> str | None:
    """`largest` is the size of the largest cluster. `noise` says of some fields what is wrong with them."""
    return " ".join(filter(None, (_too_few(job, summary, largest), _noise(job, noise)))) or None


def _too_few(job: Job, summary: Summary, largest: int) -> str | None:
    if not summary.baskets:
        rows = sum(summary.ignored.values())
        lacks = "no key, no time or no concept" if summary.ignored.get("time") else "no key or no concept"
        return f"The source has no graphs{f' ({rows:,} rows have {lacks})' if rows else ''}."
    if not summary.patterns:
        return "No concept is in enough graphs: lower min_support or min_count, or add a hierarchy of types."
    if not summary.rules and job.options.max_consequent:
        return "The patterns give no rule: lower min_support or min_confidence."
    return f"Every pattern rests on fewer than {_FEW_GRAPHS} graphs." if largest < _FEW_GRAPHS else None


def _noise(job: Job, noise: Mapping[str, str]) -> str | None:
    if not noise:
        return None
    named = [field for field in sorted(noise) if len(field) <= 100][:_MOST_NAMED]
    reasons = "; ".join(
        f"{', '.join(field for field in named if noise[field] == reason)} ({reason})"
        for reason in sorted({noise[field] for field in named})
    )
    more = f"; and {len(noise) - len(named):,} more" if len(noise) > len(named) else ""
    fields = (
        each if each.replace("*", "_").isidentifier() else wire.element(each)
        for each in [*(job.options.ignore_fields or ()), *named]
    )
    remedy = f"To pass them over, set ignore_fields to {{{','.join(fields)}}}."
    return f"These fields look like noise: {reasons}{more}. {remedy}"
