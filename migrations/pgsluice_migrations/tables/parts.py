"""What the declarations of tables share."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql as pg

metadata = sa.MetaData(schema="sluice_internal")

TIME = sa.DateTime(timezone=True)
TEXTS = pg.ARRAY(sa.Text)


def required(name: str, type_: Any, default: str | None = None) -> sa.Column[Any]:
    return sa.Column(name, type_, nullable=False, server_default=sa.text(default) if default else None)


def key(name: str, type_: Any) -> sa.Column[Any]:
    return sa.Column(name, type_, primary_key=True, autoincrement=False)


def of_job(**flags: Any) -> sa.Column[int]:
    return sa.Column(
        "job_id", sa.Integer, sa.ForeignKey("job.id", ondelete="CASCADE"), nullable=False, **flags
    )


def results(name: str, *columns: Any, by: Sequence[str] = ("set_id",)) -> None:
    """A table that runs write by difference. Foreign keys would slow that severalfold, so it has none."""
    by_set = sa.Index(f"{name}_set", *by)
    sa.Table(name, metadata, key("id", sa.BigInteger), required("set_id", sa.Integer), *columns, by_set)


def slot() -> sa.Column[int]:
    """Where a row's numbers are in the packs, or NULL if all are 0."""
    return sa.Column("slot", sa.BigInteger)


def packs(table: str, **types: Any) -> None:
    """Columns of a table's rows, and of its segments' rows, in arrays."""
    results(f"{table}_pack", *(sa.Column(name, pg.ARRAY(type_)) for name, type_ in types.items()))
