"""The declared tables. The revisions in `versions/` must produce exactly these."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql as pg

from pgsluice_migrations.options import OPTIONS

metadata = sa.MetaData(schema="sluice_internal")

_TIME = sa.DateTime(timezone=True)
_TEXTS = pg.ARRAY(sa.Text)
_TYPES: dict[str, Any] = {
    "text": sa.Text,
    "numeric": sa.Numeric,
    "integer": sa.Integer,
    "bigint": sa.BigInteger,
    "boolean": sa.Boolean,
    "jsonb": pg.JSONB,
    "text[]": _TEXTS,
    "numeric[]": pg.ARRAY(sa.Numeric),
}


# The ids of all result rows.
sa.Sequence("result_id", metadata=metadata, schema=metadata.schema)
# See `sql/30_queue.sql`.
for counter in ("inbox_size", "delivered", "skipped"):
    sa.Sequence(counter, metadata=metadata, schema=metadata.schema)


def _table(name: str, *columns: Any) -> None:
    sa.Table(name, metadata, *columns)


def _required(name: str, type_: Any, default: str | None = None) -> sa.Column[Any]:
    return sa.Column(name, type_, nullable=False, server_default=sa.text(default) if default else None)


def _key(name: str, type_: Any) -> sa.Column[Any]:
    return sa.Column(name, type_, primary_key=True, autoincrement=False)


def _of_job(**flags: Any) -> sa.Column[int]:
    return sa.Column(
        "job_id", sa.Integer, sa.ForeignKey("job.id", ondelete="CASCADE"), nullable=False, **flags
    )


def _results(name: str, *columns: Any) -> None:
    """A table that runs write by difference. Foreign keys would slow that severalfold, so it has none."""
    by_set = sa.Index(f"{name}_set", "set_id")
    _table(name, _key("id", sa.BigInteger), _required("set_id", sa.Integer), *columns, by_set)


# What users set. Runs only read it, so altering a job never waits for one.
_table(
    "job",
    sa.Column("id", sa.Integer, sa.Identity(), primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    *(sa.Column(option.name, _TYPES[option.type]) for option in OPTIONS),
    sa.Column("filter_sql", sa.Text),
    sa.Column("filter_path", sa.Text),  # the search path to read it under
    _required("created_at", _TIME, "now()"),
    _required("paused", sa.Boolean, "false"),
    _required("version", sa.BigInteger, "1"),
    # How the source is read and captured, and the state of the catalog that this was worked out from.
    sa.Column("plan", pg.JSONB),
    sa.Column("fingerprint", sa.Text),
    sa.Column("generation", sa.Text),  # new whenever that has changed, so that the model must be built again
)

_table(
    "fixed_terms",
    _of_job(primary_key=True),
    _key("item", sa.Text),
    _required("terms", _TEXTS),
    _required("peaks", pg.ARRAY(sa.Numeric)),
)

# What runs set. Each run locks and updates its job's row, so no two can both commit.
_table(
    "job_state",
    _of_job(primary_key=True),
    _required("seen_version", sa.BigInteger, "0"),
    _required("published_version", sa.BigInteger, "0"),
    sa.Column("signature", sa.Text),
    sa.Column("snapshot_head", sa.LargeBinary),
    sa.Column("publication", pg.UUID),
    _required("skips_seen", sa.BigInteger, "0"),
    sa.Column("notice", sa.Text),
    sa.Column("error", sa.Text),
    _required("failures", sa.Integer, "0"),
    _required("deaths", sa.Integer, "0"),  # runs in a row whose process died
    _required("needs_check", sa.Boolean, "false"),  # the next run compares the model with the source
    sa.Column("drifted_baskets", sa.BigInteger),  # how many differed, when such a comparison last failed
    sa.Column("drifted_at", _TIME),
    sa.Column("checked_at", _TIME),
    sa.Column("refreshed_at", _TIME),
    sa.Column("rebuilt_at", _TIME),
    sa.Column("next_run_at", _TIME),
    sa.Column("next_rebuild_at", _TIME),
    sa.Column("findings_due_at", _TIME),
)

# Each table that has our triggers. The epoch is new whenever they may have missed a change.
_table(
    "capture",
    sa.Column("id", sa.Integer, sa.Identity(), primary_key=True),
    sa.Column("relation", pg.REGCLASS, nullable=False, unique=True),
    sa.Column("reads", _TEXTS),
    sa.Column("seal", sa.Text),
    sa.Column("epoch", pg.UUID),
)

# What a job needs of such a table. Without key columns, a change to what it reads makes it rebuild.
_table(
    "subscription",
    _of_job(primary_key=True),
    _key("relation", pg.REGCLASS),
    sa.Column("key_columns", _TEXTS),
    _required("reads", _TEXTS),
    sa.Index("subscription_relation", "relation"),
)

# What triggers write. It has no index or serial column, for the writers' sake.
_table(
    "inbox",
    _required("relation", pg.OID),
    sa.Column("changed", _TEXTS),  # the columns that an update changed; NULL for any other write
    sa.Column("key_columns", _TEXTS),
    sa.Column("keys", _TEXTS),  # their values as text: one row of them, or the old and the new
)

# Each job's queue: rows of keys as text, or NULL for "rebuild".
_table(
    "change",
    _required("job_id", sa.Integer),
    sa.Column("keys", _TEXTS),
    sa.Index("change_job", "job_id"),
)

_table(
    "run",
    sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True),
    _of_job(),
    _required("mode", sa.Text),
    _required("status", sa.Text),
    sa.Column("started_at", _TIME),
    sa.Column("finished_at", _TIME),
    sa.Column("changed_baskets", sa.BigInteger),
    sa.Column("error", sa.Text),
    sa.Index("run_job", "job_id", "id"),
    sa.Index("run_open", "job_id", postgresql_where=sa.text("status IN ('queued', 'running')")),
)

# When the process that is running a job last gave a sign of life.
_table("pulse", _key("job_id", sa.Integer), _required("at", _TIME))

# Entry 0 is the base, and each later one a run's changes. A large entry has several parts.
_table(
    "snapshot",
    _of_job(primary_key=True),
    _key("entry", sa.Integer),
    _key("part", sa.Integer),
    _required("format", sa.Integer),
    _required("checksum", sa.LargeBinary),
    _required("data", sa.LargeBinary),
)

_table(
    "server",
    _key("id", pg.UUID),
    _required("host", sa.Text),
    _required("pid", sa.Integer),
    _required("started_at", _TIME),
    _required("seen_at", _TIME),
)

# Results belong to a result set. A job has one for all its baskets, which has no segment.
_table(
    "result_set",
    sa.Column("id", sa.Integer, sa.Identity(), primary_key=True),
    _of_job(),
    sa.Column("segment", sa.Text),
    *(sa.Column(name, sa.BigInteger) for name in ("baskets", "ignored_lines", "patterns", "rules")),
    sa.Column("min_support", sa.Numeric),
    _required("unit", sa.Integer, "1"),
    _required("clock", sa.BigInteger, "0"),
    _required("events", sa.BigInteger, "0"),
    sa.Index("result_set_main", "job_id", unique=True, postgresql_where=sa.text("segment IS NULL")),
)

# Counts below are whole numbers of 1/result_set.unit. What changes with every basket is left to the views.
_results(
    "item",
    _required("item", sa.Text),
    _required("label", sa.Text),
    _required("count", sa.BigInteger),
    sa.Index("item_item", "item", postgresql_using="hash"),
)

_results("rejected", *(_required(name, sa.Text) for name in ("identity", "key", "error")))

_results(
    "term",
    _required("item", sa.Text),
    _required("term", sa.Text),
    _required("position", sa.Integer),
    _required("peak", sa.Double),
    _required("text", sa.Text),
)

_results(
    "pattern",
    _required("count", sa.BigInteger),
    _required("baskets_before", sa.BigInteger, "0"),  # its lifetime has result_set.clock minus these
    sa.Column("since", _TIME),
    sa.Column("last_seen", _TIME),
    sa.Column("since_number", sa.Double),
    sa.Column("last_seen_number", sa.Double),
    _required("length", sa.Integer),
    _required("pattern", sa.Text),
    sa.Column("items", _TEXTS),
    sa.Column("terms", _TEXTS),
    sa.Index("pattern_holding", "items", postgresql_using="gin", postgresql_with={"fastupdate": "off"}),
    sa.Index("pattern_items", "items", postgresql_using="hash"),
)

# A basket rule's sides are patterns. A graph rule's sides are texts and clusters.
_results(
    "rule",
    sa.Column("pattern_id", sa.BigInteger),
    sa.Column("antecedent_id", sa.BigInteger),
    sa.Column("consequent_id", sa.BigInteger),
    _required("count", sa.BigInteger),
    _required("antecedent_count", sa.BigInteger),
    _required("consequent_offset", sa.BigInteger),  # from the count of the pattern consequent_id, if any
    sa.Column("overlap", sa.Double),  # for fuzzy degrees: the expected count times the lifetime's baskets
    sa.Column("antecedent_cluster", sa.BigInteger),
    sa.Column("consequent_cluster", sa.BigInteger),
    sa.Column("antecedent", sa.Text),
    sa.Column("consequent", sa.Text),
    sa.Column("antecedent_length", sa.Integer),
    *(sa.Index(f"rule_{part}", f"{part}_id") for part in ("pattern", "antecedent", "consequent")),
)

_results(
    "cluster",
    _required("size", sa.BigInteger),
    _required("cohesion", sa.Double),
    _required("cohesion_exact", sa.Boolean),
    _required("description", sa.Text),
)

_results("cluster_link", _required("parent_id", sa.BigInteger), _required("child_id", sa.BigInteger))

_table("cluster_member", _key("cluster_id", sa.BigInteger), _key("graph", sa.Text))

_table(
    "insight",
    _key("set_id", sa.Integer),
    _key("rank", sa.Integer),
    _required("rule_id", sa.BigInteger),
    _required("p_value", sa.Double),
)

_table(
    "trend",
    _key("set_id", sa.Integer),
    _key("rank", sa.Integer),
    _required("pattern_id", sa.BigInteger),
    sa.Column("onset", _TIME),
    sa.Column("onset_number", sa.Double),
    _required("support_before", sa.Double),
    _required("support_after", sa.Double),
    _required("p_value", sa.Double),
)

_table(
    "rule_event",
    _key("set_id", sa.Integer),
    _key("number", sa.BigInteger),
    _required("run_id", sa.BigInteger),
    _required("happened_at", _TIME),
    _required("event", sa.Text),
    _required("rule_id", sa.BigInteger),
    _required("antecedent", sa.Text),
    _required("consequent", sa.Text),
)

# The tables that `load` made, and the files in each table. A regclass, unlike an oid, survives a restore.
_table("loaded_table", _key("table_id", pg.REGCLASS))

_table(
    "loaded_file",
    _key("table_id", pg.REGCLASS),
    _key("digest", sa.Text),
    _required("name", sa.Text),
    _required("row_count", sa.BigInteger),
    _required("loaded_at", _TIME, "now()"),
)
