"""What the run loop asks of every kind of job."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Context
from typing import Any, ClassVar, Self

from psycopg.types.json import Jsonb

from pgsluice.capture.source import Source
from pgsluice.database import Connection
from pgsluice.jobs import Job
from pgsluice.publishing import Publication
from pgsluice.shards.site import Site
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
    """A stored tree or hierarchy, for `pgsluice tree` to show."""

    facts: str
    header: list[str] = field(default_factory=list)  # column names
    rows: list[list[str]] = field(default_factory=list)
    nodes: dict[int, str] = field(default_factory=dict)  # labels by id
    edges: list[tuple[int, int]] = field(default_factory=list)  # parent and child, in the order to show them


class Model(ABC):
    """One job's data in memory. After any exception it is thrown away, so no method need undo its work."""

    # The options that a model is built for. A change to one, or to the source, makes a new model.
    built_for: ClassVar[tuple[str, ...]]
    # More of those, which released snapshots don't know. While they are unset, such a snapshot still serves.
    also_built_for: ClassVar[tuple[str, ...]] = ()
    # Set by `publish` when replaying the log would have become slower than loading a new base.
    needs_base = False
    # Set by `publish`: how many baskets changed with those that were read, such as by getting other terms.
    also_changed = 0
    # Set before `publish`: how much it should do for the runs to come.
    maintenance = Maintenance.NOW

    @classmethod
    def tools(cls, job: Job) -> list[str]:
        """What else a model is made with, such as a language model. Another version makes a new model."""
        return []

    @abstractmethod
    def __init__(self, job: Job) -> None:
        """An empty model."""

    def attach(self, site: Site) -> list[int]:
        """Called first in each run. Returns the shards that were lost since the last, for `reload`."""
        return []

    def reload(self, shards: list[int], arrays: Arrays, is_base: bool) -> None:
        """Give just these shards an entry of the snapshot that the rest of the model already has."""
        raise NotImplementedError

    def shard_facts(self) -> list[dict[str, Any]] | None:
        """After `publish`, for `status` to show: each shard's baskets, worker and memory."""
        return None

    def keep_published(self, connection: Connection, set_id: int) -> None:  # noqa: B027
        """Before an empty model reads: take over what the published results rest on, such as their terms."""

    @abstractmethod
    def read(self, source: Source) -> int:
        """Take in the baskets `source.changed`, which may be no keys; or with None, the whole source.

        Returns how many baskets changed. May raise `Outgrown`.
        """

    @abstractmethod
    def checksums(self) -> Array:
        """One for each basket, and for what was left out. Models of the same rows have the same."""

    @abstractmethod
    def publish(self, job: Job, publication: Publication) -> Summary:
        """Mine with the job's thresholds as they now are, and set the result tables."""

    @abstractmethod
    def publish_findings(self, job: Job, publication: Publication) -> str | None:
        """After `publish`, write what may lag behind it: insights and trends. Returns the job's notice."""

    @abstractmethod
    def save(self) -> Arrays:
        """The whole model, as a snapshot's base. Called after `publish`."""

    @abstractmethod
    def restore(self, arrays: Arrays) -> None:
        """Fill an empty model from what `save` gave."""

    @abstractmethod
    def last_change(self) -> Arrays:
        """What the last `read` and the `publish` after it did, as an entry for the snapshot's log."""

    @abstractmethod
    def replay(self, arrays: Arrays) -> None:
        """Do again what `last_change` recorded."""

    @abstractmethod
    def afresh(self, source: Source, algorithm: str | None) -> Self:
        """A model of the whole source that takes no shortcuts, with this one's terms."""

    def basket_query(self, source: Source) -> str | None:
        """SQL for `sluice.baskets`, if the kind has baskets."""
        return None

    @abstractmethod
    def outline(self, connection: Connection, job: Job, depth: int, width: int) -> Outline:
        """The top `depth` levels, with at most `width` children for a node."""
