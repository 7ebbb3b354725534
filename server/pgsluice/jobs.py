"""A job as a run sees it."""

from dataclasses import dataclass
from operator import attrgetter
from types import SimpleNamespace
from typing import Any

from psycopg import sql
from psycopg.rows import dict_row

from pgsluice import database
from pgsluice.database import Connection
from pgsluice.errors import PgsluiceError
from pgsluice_miners.options.declared import MINING_OPTIONS
from pgsluice_miners.options.kinds import KINDS, Kind


@dataclass(frozen=True)
class Column:
    """A source column. `sluice_internal.columns_of` explains the fields."""

    name: str
    base: str
    type: str
    scale: int | None
    virtual: bool
    equals: str
    canonical: str | None
    element: str | None = None

    @property
    def is_short(self) -> bool:
        """Whether its type alone keeps its text short."""
        return self.base in ("int2", "int4", "int8", "bool", "date", "uuid")

    @property
    def sql(self) -> str:
        """The column of the source, which queries call `r`."""
        return "r." + sql.Identifier(self.name).as_string()


@dataclass(frozen=True)
class Job:
    id: int
    name: str
    version: int
    paused: bool
    # Every option in force, with None for those not set, and the other columns of the query `job`.
    options: SimpleNamespace
    # How the source is read: see `sluice_internal.install`.
    plan: dict[str, Any]

    @property
    def kind(self) -> Kind:
        return KINDS[self.options.kind]

    @property
    def mining_options(self) -> dict[str, Any]:
        """Those that were given."""
        return {name: getattr(self.options, name) for name in MINING_OPTIONS if name in self.options.given}

    @property
    def subject(self) -> str:
        """What it mines. A choice of thresholds says nothing about another subject."""
        always = attrgetter("source", "basket_column", "item_column", "graph_column", "filter")(self.options)
        if_set = attrgetter("category_column", "attribute_column", "content_words", "ignore_fields")
        return repr((*always, *filter(None, if_set(self.options))))

    @property
    def choice(self) -> Any:
        """What self-tuning last chose for that, as JSON."""
        return self.choice_in(self.options.choice)

    def choice_in(self, stored: Any) -> Any:
        """The same, from the column `choice` of any of its result sets."""
        return stored["choice"] if stored and stored["subject"] == self.subject else None

    @property
    def shards(self) -> int:
        return self.options.shards or 1

    @property
    def rereads(self) -> bool:
        return self.plan["reread"] is not None

    def columns(self, role: str) -> list[Column]:
        """The columns of one option, by its name without `_column`."""
        return [Column(**column) for column in self.plan["columns"].get(role, [])]


def load(connection: Connection, job_id: int) -> Job:
    row = (
        connection.cursor(row_factory=dict_row).execute(database.queries("runs")["job"], [job_id]).fetchone()
    )
    if row is None:
        raise PgsluiceError("the job was dropped")
    return Job(row["id"], row["name"], row["version"], row["paused"], SimpleNamespace(**row), row["plan"])


def named(connection: Connection, name: str) -> Job:
    return load(connection, database.value(connection, "SELECT sluice_internal.job_id(%s)", [name]))
