"""The rows of the library's results. Their fields are named as the columns of the server's views."""

from dataclasses import dataclass
from typing import Any, ClassVar

from pgsluice_miners.incremental.ranges import Quantities

Items = tuple[str, ...]


@dataclass(frozen=True)
class Record:
    PRINTED: ClassVar[tuple[str, ...]]  # the fields that a table shows


@dataclass(frozen=True)
class Pattern(Record):
    PRINTED = ("items", "count", "support", "since")

    items: Items
    terms: Items | None  # beside the items, for the fuzzy kinds
    count: float
    baskets: int  # in its lifetime
    support: float
    since: Any  # when its lifetime starts; None for the whole history
    value: float | None
    is_closed: bool
    is_maximal: bool


@dataclass(frozen=True)
class Rule(Record):
    """Counts and measures are over the lifetime of the pattern that the rule splits."""

    PRINTED = ("antecedent", "consequent", "count", "confidence", "lift", "since")

    antecedent: Items
    antecedent_terms: Items | None
    consequent: Items
    consequent_terms: Items | None
    count: float
    antecedent_count: float
    consequent_count: float
    baskets: int
    expected_count: float
    support: float
    confidence: float
    lift: float
    since: Any
    value: float | None
    leverage: float
    conviction: float | None  # None for a rule without exceptions


@dataclass(frozen=True)
class Insight(Rule):
    rank: int
    p_value: float
    family: int
    quantity_matters: bool
    # Where it does. The tuples stand beside the antecedent's and then the consequent's items.
    quantity_from: Quantities | None = None
    quantity_to: Quantities | None = None
    usual_quantities: Quantities | None = None
    plain_count: int | None = None
    plain_antecedent_count: int | None = None
    finding_id: int = 0


@dataclass(frozen=True)
class Change(Record):
    """A trend or a decline."""

    PRINTED = ("items", "onset", "support_before", "support_after", "support_now", "nature")

    rank: int
    items: Items
    terms: Items | None
    onset: Any
    support_before: float
    support_after: float
    support_now: float
    p_value: float
    nature: str
    support_year_ago: float | None
    finding_id: int = 0


@dataclass(frozen=True)
class Difference(Record):
    PRINTED = ("segment", "items", "count", "baskets", "rest_count", "rest_baskets")

    rank: int
    segment: str
    items: Items
    terms: Items | None
    count: float
    baskets: int
    rest_count: float
    rest_baskets: int
    p_value: float
    finding_id: int = 0


@dataclass(frozen=True)
class Bundle(Record):
    PRINTED = ("items", "count", "expected_count", "value", "extra_value")

    rank: int
    items: Items
    count: float
    expected_count: float
    value: float | None
    extra_value: float | None
    family: int
    p_value: float
    finding_id: int = 0


@dataclass(frozen=True)
class FollowUp(Record):
    PRINTED = ("item", "follower", "customers", "confidence", "lift", "median_days")

    rank: int
    item: str
    follower: str
    items: Items
    customers: int
    item_customers: int
    expected_customers: float
    median_days: float
    p_value: float
    confidence: float
    lift: float
    finding_id: int = 0


@dataclass(frozen=True)
class Event(Record):
    """A finding that has appeared or ended because the baskets changed."""

    PRINTED = ("event", "type", "items")

    finding_id: int
    type: str
    items: Items
    event: str


@dataclass(frozen=True)
class Offer(Record):
    """The measures are those of the pair with the basket's item that speaks most for it, if one does."""

    PRINTED = ("item", "confidence", "lift", "reason", "quantity")

    item: str
    confidence: float | None
    lift: float | None
    reason: str  # "partner" or "popular"
    quantity: float | None


@dataclass(frozen=True)
class Substitute(Record):
    PRINTED = ("item", "substitute", "score")

    item: str
    substitute: str
    score: float
    rank: int


@dataclass(frozen=True)
class NextItem(Record):
    PRINTED = ("item", "probability", "times_bought", "last_bought", "due_at")

    item: str
    probability: float
    times_bought: int
    last_bought: Any
    due_at: Any


@dataclass(frozen=True)
class Item(Record):
    PRINTED = ("item", "count", "customers", "repeat_share", "repeat_days", "last_seen", "on_offer")

    item: str
    count: int
    support: float
    customers: int | None
    repeat_share: float | None
    repeat_days: float | None
    last_seen: Any
    on_offer: bool
