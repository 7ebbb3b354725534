"""A job as a run sees it."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from decimal import Decimal
from typing import Any

from psycopg import sql
from psycopg.rows import dict_row

from pgsluice import database
from pgsluice.database import Connection
from pgsluice.errors import PgsluiceError
from pgsluice_miners.options.declared import MINING_OPTIONS
from pgsluice_miners.options.kinds import KINDS, Kind


def quoted(name: str) -> str:
    return sql.Identifier(name).as_string()


@dataclass(frozen=True)
class Column:
    """A source column. `sluice_internal.column_of` explains the fields."""

    name: str
    base: str
    type: str
    scale: int | None
    virtual: bool
    equals: str
    canonical: str | None
    element: str | None = None
    # For `table.column`, its two parts.
    table: str | None = None
    column: str | None = None

    @property
    def is_short(self) -> bool:
        """Whether its type alone keeps its text short."""
        return self.base in ("int2", "int4", "int8", "bool", "date", "uuid")

    @property
    def sql(self) -> str:
        """The column in the job's rows, which queries call `r`."""
        return "r." + quoted(self.name)

    def within(self, owner: str) -> str:
        """The column in its own table, which is `owner` unless it says otherwise."""
        return f"{quoted(self.table or owner)}.{quoted(self.column or self.name)}"


@dataclass(frozen=True)
class JobOptions:
    """Those in force that the server itself reads. Any that the job's kind doesn't take is None."""

    kind: str
    source: str
    generation: str  # changes with the source's plan
    basket_column: list[str] | None
    item_column: str | None
    graph_column: str | None
    category_column: list[str] | None
    attribute_column: list[str] | None
    filter: str | None
    joins: dict[str, str] | None
    exclude_items: list[str] | None
    fold_items: bool | None
    max_basket_size: int | None
    max_age: str | None
    min_support: Decimal | None
    max_consequent: int
    fixed_terms: dict[str, list[list[str]]] | None  # by item: its terms, and their peaks
    graph_format: str
    hierarchy: str | None
    language: str
    keep_names: bool
    theme_count: int | None
    content_words: bool | None
    ignore_fields: list[str] | None
    shards: int | None
    timezone: str


@dataclass(frozen=True)
class Job:
    id: int
    name: str
    version: int
    paused: bool
    options: JobOptions
    # The options that were given for the miners, which check them.
    mining_options: Mapping[str, Any]
    stored_choice: Any  # the column `choice` of its result set
    # How the source is read: see `sluice_internal.plan_of`.
    plan: dict[str, Any]

    @property
    def kind(self) -> Kind:
        return KINDS[self.options.kind]

    @property
    def subject(self) -> str:
        """What it mines. A choice of thresholds says nothing about another subject."""
        own = self.options
        always = own.source, own.basket_column, own.item_column, own.graph_column, own.filter
        if_set = own.category_column, own.attribute_column, own.content_words, own.ignore_fields, own.joins
        return repr((*always, *filter(None, if_set)))

    @property
    def choice(self) -> Any:
        """What self-tuning last chose for that, as JSON."""
        return self.choice_in(self.stored_choice)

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
    options = JobOptions(*(row[field.name] for field in fields(JobOptions)))
    given = {name: row[name] for name in MINING_OPTIONS if name in row["given"]}
    return Job(
        row["id"], row["name"], row["version"], row["paused"], options, given, row["choice"], row["plan"]
    )


def named(connection: Connection, name: str) -> Job:
    return load(connection, database.value(connection, "SELECT sluice_internal.job_id(%s)", [name]))
