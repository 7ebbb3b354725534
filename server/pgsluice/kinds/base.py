"""What the run loop asks of every kind of job."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from fractions import Fraction
from typing import ClassVar, Self

from pgsluice.capture.source import Source
from pgsluice.database import Connection
from pgsluice.jobs import Job
from pgsluice.publishing import Publication
from pgsluice_miners.core import Array
from pgsluice_miners.core.packing import Arrays


@dataclass(frozen=True)
class Summary:
    """What a result set says of its published results."""

    baskets: int
    ignored_lines: int
    patterns: int
    rules: int
    min_support: Fraction  # in force
    clock: int  # a pattern's lifetime has this many baskets, less its `baskets_before`
    unit: int = 1  # a stored count is the true one times this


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
    # Set by `publish` when replaying the log would have become slower than loading a new base.
    needs_base = False

    @abstractmethod
    def __init__(self, job: Job) -> None:
        """An empty model."""

    @abstractmethod
    def read(self, source: Source) -> int:
        """Take in the whole source if the model is empty, else `source.changed`, which may be no keys.

        Returns how many baskets changed.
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
    def afresh(self, source: Source) -> Self:
        """A model of the whole source that takes no shortcuts, with this one's support, terms and labels."""

    @abstractmethod
    def outline(self, connection: Connection, job: Job, depth: int, width: int) -> Outline:
        """The top `depth` levels, with at most `width` children for a node."""
