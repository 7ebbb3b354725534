"""The mining options, declared once for the library, the SQL functions, the commands and the reference."""

from decimal import Decimal
from fractions import Fraction
from functools import partial
from typing import Literal, NamedTuple

from pgsluice_miners.options.kinds import BASKET_KINDS, FUZZY_KINDS, KINDS


class Range(NamedTuple):
    """The numbers from `least`, or `above` it, up to and including `most`."""

    least: int
    most: int | None = None
    above: bool = False

    def allows(self, number: Fraction) -> bool:
        high_enough = number > self.least if self.above else number >= self.least
        return high_enough and (self.most is None or number <= self.most)

    def __str__(self) -> str:
        if self.most is None:
            return f"above {self.least}" if self.above else f"{self.least} or more"
        return ("above {:,} and at most {:,}" if self.above else "from {:,} to {:,}").format(*self)


class Option(NamedTuple):
    """An option of a job.

    >>> MINING_OPTIONS["max_length"].default_for("graph"), MINING_OPTIONS["max_length"].wanted("graph")
    (3, '0 or more')
    """

    name: str
    type: Literal["numeric", "integer", "bigint", "boolean", "text", "text[]", "numeric[]", "jsonb"]
    help: str
    default: Decimal | int | str | None = None  # unless the table of kinds has a column of this name
    range: Range | None = None
    graph_range: Range | None = None  # where a graph job's differs
    choices: tuple[str, ...] = ()
    kinds: tuple[str, ...] = tuple(KINDS)  # those that take it
    required_by: tuple[str, ...] = ()
    unset: str = ""  # in words, what holds if it has no value: "automatic"
    wording: str = "{}"  # goes around the range in a message

    def default_for(self, kind: str) -> Decimal | int | str | None:
        return KINDS[kind]._asdict().get(self.name, self.default) if kind in self.kinds else None

    def range_for(self, kind: str) -> Range | None:
        return self.graph_range if KINDS[kind].graph and self.graph_range else self.range

    def wanted(self, kind: str) -> str:
        """What follows "must be" in a message, for an option with a range or choices."""
        choices = " or ".join(", ".join(self.choices).rsplit(", ", 1))
        return self.wording.format(choices or self.range_for(kind))


_SHARE = Range(0, 1, above=True)
_basket_option, _fuzzy_option = partial(Option, kinds=BASKET_KINDS), partial(Option, kinds=FUZZY_KINDS)
_OPTIONS = (
    Option(
        "min_support",
        "numeric",
        "Least share of baskets.",
        range=_SHARE,
        unset="automatic",
        wording="a share {} (0.02 is 2%)",
    ),
    Option(
        "min_count",
        "numeric",
        "Least count, whatever the share. Without a min_support, the job chooses it too.",
        range=Range(0, 10**12, above=True),
    ),
    Option("min_confidence", "numeric", "Least confidence of a rule.", Decimal("0.1"), Range(0, 1)),
    Option(
        "max_length",
        "integer",
        "Most items, or a graph's relations, in a pattern.",
        range=Range(1),
        graph_range=Range(0),
    ),
    Option("max_consequent", "integer", "Most items on a rule's right side; 0 for no rules.", 1, Range(0)),
    Option(
        "max_results",
        "bigint",
        "Most patterns plus rules; past it a run fails.",
        2_000_000,
        Range(1, 2 * 10**9),
    ),
    _basket_option("exclude_items", "text[]", "Items whose lines are ignored."),
    _basket_option(
        "max_basket_size",
        "integer",
        "Baskets with more items are left out.",
        range=Range(0),
        unset="0, for no limit",
    ),
    _fuzzy_option("terms", "text[]", "Names of the terms for quantities.", unset="automatic"),
    _fuzzy_option("peaks", "numeric[]", "The rising quantities at which the terms peak.", unset="automatic"),
    _fuzzy_option("term_count", "integer", "Number of automatic terms.", 3, Range(2, 7)),
    _fuzzy_option("strongest_only", "boolean", "Keep only each item's term with the highest count.", False),
    _fuzzy_option("alpha_cut", "numeric", "Count a degree as 1 if it reaches this, else as 0.", range=_SHARE),
    _basket_option(
        "fold_items",
        "boolean",
        "Take items that differ only in case, outer spaces or Unicode form as one.",
        False,
    ),
    _basket_option(
        "targets", "text[]", "Only rules whose right side is among these, and the patterns they need."
    ),
)
MINING_OPTIONS = {option.name: option for option in _OPTIONS}
