"""What the run loop asks of every kind of job."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Context
from typing import Any, NamedTuple, Self

from psycopg.types.json import Jsonb

from pgsluice.capture.source import Source
from pgsluice.jobs import Job
from pgsluice.publishing import Publisher
from pgsluice.shards.context import RunContext
from pgsluice_miners.core import Array
from pgsluice_miners.core.packing import Arrays
from pgsluice_miners.options.maintenance import Maintenance
from pgsluice_miners.options.settings import Thresholds
from pgsluice_miners.options.tuning import Choice


class Outgrown(Exception):
    """A change doesn't fit what a model chose when it was built, so it must be built again."""


@dataclass(frozen=True)
class Summary:
    """What a result set says of its published results."""

    baskets: int
    ignored: Mapping[str, int]  # lines, by the role of the column that they were ignored for
    patterns: int
    rules: int
    thresholds: Thresholds  # in force
    choice: Choice | None  # what self-tuning has chosen
    unit: int = 1  # a stored count is the true one times this
    max_basket_size: int | None = None  # in force
    left_out_baskets: int = 0
    return_baskets: int = 0
    window_start: datetime | None = None
    window_start_number: float | None = None
    window_moves_at: datetime | None = None  # when the next basket stops being in the future

    def columns(self, job: Job) -> dict[str, Any]:
        """As the table `result_set` has it."""
        values = dict(vars(self))
        ignored, thresholds, choice = values.pop("ignored"), values.pop("thresholds"), values.pop("choice")
        causes = (
            f"{' or '.join(column.name for column in job.columns(role))} ({lines:,})"
            for role, lines in ignored.items()
            if lines
        )
        for name in ("min_support", "min_count"):
            number = getattr(thresholds, name)
            values[name] = Context(1000).divide(number.numerator, number.denominator)
        return values | {
            "ignored_lines": sum(ignored.values()),
            "ignored_for": ", ".join(causes) or None,
            "max_length": thresholds.max_length,
            "choice": choice and Jsonb({"subject": job.subject, "choice": choice}),
        }


@dataclass
class Outline:
    """A tree or a hierarchy, for `pgsluice tree` to show."""

    facts: str
    header: list[str] = field(default_factory=list)  # column names
    rows: list[list[str]] = field(default_factory=list)
    nodes: dict[int, str] = field(default_factory=dict)  # labels by id
    edges: list[tuple[int, int]] = field(default_factory=list)  # parent and child, in the order to show them


class Refreshed(NamedTuple):
    """What a run keeps of `Model.results`."""

    summary: Summary
    also_changed: int = 0  # baskets that changed with those that were read, such as by getting other terms
    basket_query: str | None = None  # SQL for `sluice.baskets`, if the kind has baskets
    shard_facts: list[dict[str, Any]] | None = None  # for `status`: each shard's baskets, worker and memory


class Entry(NamedTuple):
    """Of a snapshot: the whole model, or one run's change to it."""

    is_base: bool
    arrays: Arrays


class Model(ABC):
    """One job's data in memory. A run calls `load`, `apply`, `results`, `dump` and perhaps `findings`.

    After any exception it is thrown away, so no method need undo its work.
    """

    @classmethod
    @abstractmethod
    def built_for(cls, job: Job) -> list[object]:
        """The options and tools that a model rests on. A change to one needs a new model."""

    @abstractmethod
    def __init__(self, context: RunContext, checked: Self | None = None) -> None:
        """An empty model. One that checks another takes no shortcuts, and keeps what that one has chosen."""

    @abstractmethod
    def load(self, context: RunContext, new: Iterable[Entry], old: Iterable[Entry]) -> None:
        """Begin a run, and take in the `new` entries. The `old` ones can bring back a shard that was lost."""

    @abstractmethod
    def apply(self, source: Source, keep_terms: bool = False) -> int:
        """Take in the baskets `source.changed`, which may be no keys; or with None, the whole source.

        With `keep_terms`, items keep their published terms. Returns how many baskets changed. May raise
        `Outgrown`.
        """

    @abstractmethod
    def results(self, publisher: Publisher, maintenance: Maintenance) -> Refreshed:
        """Mine with the job's thresholds as they now are, and set the rows that have changed."""

    @abstractmethod
    def dump(self, as_base: bool) -> Entry:
        """This run's change. Or the whole model, if asked for or if that would be quicker to load."""

    @abstractmethod
    def findings(self, publisher: Publisher) -> str | None:
        """Set the rows that may lag behind the results. Returns the job's notice."""

    @abstractmethod
    def checksums(self) -> Array:
        """One for each basket, and for what was left out. Models of the same rows have the same."""

    @abstractmethod
    def outline(self, depth: int, width: int) -> Outline:
        """The top `depth` levels, with at most `width` children for a node."""
