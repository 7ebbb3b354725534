"""Why a basket job's results are empty, thin or made by a few baskets, and which option to change."""

from decimal import ROUND_DOWN, Context, Decimal
from fractions import Fraction

import numpy as np

from pgsluice.capture.source import Source
from pgsluice.database import Connection
from pgsluice.errors import many, shown
from pgsluice.jobs import Job
from pgsluice_miners.baskets.lines import PARTS
from pgsluice_miners.core import Strings
from pgsluice_miners.findings import PatternCounts, find_outsize_baskets
from pgsluice_miners.incremental.miner import BasketMiner
from pgsluice_miners.options.settings import Thresholds
from pgsluice_miners.options.shape import ITEM, folded

# A history shorter than this, or a pattern in fewer baskets than that, is mostly chance.
_FEW_BASKETS = 30
_FEW_OCCURRENCES = 5


def notice(
    connection: Connection, job: Job, miner: BasketMiner, counts: PatternCounts, thresholds: Thresholds
) -> str | None:
    """None for a healthy job."""
    if counts.baskets == 0:
        return _no_baskets(Source(connection, job), miner)
    if thresholds.targets and not len(counts.results.rules) and thresholds.max_consequent:
        sentences: list[str | None] = [
            "There are no rules for the targets: nothing comes with them often or surely enough. "
            "Lower min_support, min_count or min_confidence."
        ]
    elif len(counts.patterns) == 0:
        sentences = [_no_patterns(counts, thresholds)]
    else:
        # A job that tunes itself has met its huge baskets with a higher support.
        chooses = job.options.min_support is None
        sentences = [
            _no_rules(job, counts, thresholds),
            (None if chooses else _from_huge_baskets(counts)) or _from_few_baskets(counts),
        ]
    sentences = [_unknown_targets(miner, thresholds), *sentences, _several_spellings(miner)]
    return " ".join(filter(None, sentences)) or None


def _unknown_targets(miner: BasketMiner, thresholds: Thresholds) -> str | None:
    targets = thresholds.targets or ()
    counts = np.append(miner.tally.items, 0)[miner.members.find(Strings.of(targets))]
    if not (
        unknown := [shown(target, 60) for target, count in zip(targets, counts, strict=True) if not count]
    ):
        return None
    return f"No basket holds the target {' or '.join(unknown[:3])}. Name it as sluice.items does."


def _several_spellings(miner: BasketMiner) -> str | None:
    if miner.options.fold_items:
        return None
    counts, spellings = miner.tally.items, dict[str, list[tuple[int, str]]]()
    items = np.flatnonzero(counts * (miner.members.roles == ITEM))
    for name, count in zip(miner.members.names[items], counts[items].tolist(), strict=True):
        spellings.setdefault(folded(name), []).append((-count, name))
    if not (several := [sorted(names) for names in spellings.values() if len(names) > 1]):
        return None
    example = " and ".join(shown(name, 60) for _, name in min(several, key=lambda names: names[1])[:2])
    return (
        f"{many(len(several), 'item')} {'is' if len(several) == 1 else 'are'} spelled in several ways, "
        f"such as {example}. Set fold_items to count them as one."
    )


def _no_baskets(source: Source, miner: BasketMiner) -> str:
    job, options, ignored = source.job, source.job.options, miner.ignored_lines
    if miner.outsize_baskets:
        limit = many(options.max_basket_size or 0, "item")
        return f"There are no baskets: each one has more than {limit} (raise max_basket_size)."
    # The model keeps no trace of a basket whose quantities cancel, so only the source can tell of one.
    ((rows,),) = source.select(
        f"SELECT pg_catalog.count(*) FROM (SELECT FROM {source.rows()} LIMIT {ignored + 1}) s"
    )
    if rows == 0 and options.filter:
        return (
            f"There are no baskets: no row of the source passes the filter ({options.filter}). Check filter."
        )
    if rows == 0:
        return "There are no baskets: the source has no rows yet."
    if rows == ignored:
        named = [f"{role}_column" for role in PARTS if job.columns(role)]
        named += ["exclude_items"] if options.exclude_items else []
        excluded = "blank or excluded" if options.exclude_items else "blank"
        return (
            f"There are no baskets: every line ({ignored:,} in all) is ignored, for a NULL or non-finite "
            f"value or a {excluded} item. Check {', '.join(named)}."
        )
    if not job.columns("item"):
        return "There are no baskets: every attribute is blank, false or excluded. Check attribute_column."
    return (
        "There are no baskets: each one is left out, because it has no item whose quantities add up to more "
        "than 0 (check quantity_column)."
    )


def _no_patterns(counts: PatternCounts, thresholds: Thresholds) -> str:
    baskets = counts.baskets
    members = counts.counter.member_counts[: len(counts.results.member_items)]
    top = Fraction(int(members.max(initial=0)), counts.unit)
    if top == 0:
        return "There are no patterns: no quantity reaches alpha_cut in any term. Lower alpha_cut."
    text = f"in {many(baskets, 'basket')}, the highest count of an item is {float(top):,.10g}."
    changes = []
    if top < thresholds.min_count:
        changes.append(f"min_count from {float(thresholds.min_count):.10g} to {_rounded(top // 2 or top)}")
    if top < (support := counts.results.min_support) * baskets:
        changes.append(f"min_support from {float(support):.10g} to {_rounded(top / baskets / 2)}")
    return f"There are no patterns: {text} Lower {' and '.join(changes)}, or add baskets."


def _no_rules(job: Job, counts: PatternCounts, thresholds: Thresholds) -> str | None:
    results = counts.results
    # Either option says that no rules are wanted.
    if len(results.rules) or thresholds.max_consequent == 0 or thresholds.max_length == 1:
        return None
    text = "There are patterns but no rules:"
    if counts.lengths.max() > 1:
        # A rule is at least as confident as its pattern is against its rarest member's whole count.
        pairs = counts.patterns.take(counts.lengths == 2)
        rarest = counts.counter.member_counts[pairs.rows[:, :2]].min(axis=1)
        best = np.argmax(pairs.counts / rarest)
        reached = Fraction(int(pairs.counts[best]), int(rarest[best]))
        return (
            f"{text} none reaches min_confidence {float(thresholds.min_confidence):.10g}. "
            f"Lower min_confidence to {_rounded(reached)}."
        )
    if len(counts.counter.size_counts) == 2 and not job.columns("attribute"):
        return f"{text} every basket has just one item. Check that basket_column names what its lines share."
    needed = results.min_support * counts.baskets
    changes = []
    target = max(needed, thresholds.min_count) / 2
    if thresholds.min_count > target:
        changes.append(f"min_count from {float(thresholds.min_count):.10g} to {_rounded(target)}")
    if needed > target:
        changes.append(
            f"min_support from {float(results.min_support):.10g} to {_rounded(target / counts.baskets)}"
        )
    return f"{text} no two items are together often enough. Lower {' and '.join(changes)}."


def _from_huge_baskets(counts: PatternCounts) -> str | None:
    if (outsize := find_outsize_baskets(counts)) is None:
        return None
    return (
        f"About {outsize.share:.0%} of the patterns come mostly from a few huge baskets: the "
        f"{outsize.baskets:,} of {counts.baskets:,} with more than {outsize.size:,} items. "
        f"Set max_basket_size to {outsize.size} to leave them out."
    )


def _from_few_baskets(counts: PatternCounts) -> str | None:
    if counts.baskets < _FEW_BASKETS:
        return (
            f"The results rest on only {many(counts.baskets, 'basket')}, so they may be chance. "
            "Add baskets, or check basket_column and filter."
        )
    share = np.mean(counts.patterns.counts < _FEW_OCCURRENCES * counts.unit)
    if share <= 0.5:
        return None
    return (
        f"{share:.0%} of the patterns rest on very few baskets, with a count below {_FEW_OCCURRENCES}, "
        f"so they may be chance. Raise min_count to {_FEW_OCCURRENCES}."
    )


def _rounded(number: Fraction | int) -> str:
    """Down to one digit, so that a suggested threshold is easy to type and still met."""
    return f"{Context(1, ROUND_DOWN).divide(Decimal(number.numerator), Decimal(number.denominator)):f}"
