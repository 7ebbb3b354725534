"""Jobs, their capture and their runs."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql as pg

from pgsluice_migrations.options import OPTIONS
from pgsluice_migrations.tables.parts import TEXTS, TIME, key, metadata, of_job, required

_TYPES: dict[str, Any] = {
    "text": sa.Text,
    "numeric": sa.Numeric,
    "integer": sa.Integer,
    "bigint": sa.BigInteger,
    "boolean": sa.Boolean,
    "jsonb": pg.JSONB,
    "text[]": TEXTS,
    "numeric[]": pg.ARRAY(sa.Numeric),
}


# The ids of all result rows.
sa.Sequence("result_id", metadata=metadata, schema=metadata.schema)
# See `sql/30_queue.sql`.
for counter in ("inbox_size", "delivered", "skipped"):
    sa.Sequence(counter, metadata=metadata, schema=metadata.schema)
for memory in ("last_entry", "last_write"):
    sa.Sequence(memory, minvalue=-(2**63), metadata=metadata, schema=metadata.schema)


# What users set. Runs only read it, so altering a job never waits for one.
sa.Table(
    "job",
    metadata,
    sa.Column("id", sa.Integer, sa.Identity(), primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    *(sa.Column(option.name, _TYPES[option.type]) for option in OPTIONS),
    sa.Column("filter_sql", sa.Text),
    sa.Column("filter_path", sa.Text),  # the search path to read it under
    required("created_at", TIME, "now()"),
    required("changed_at", TIME, "now()"),  # when `version` last rose
    required("paused", sa.Boolean, "false"),
    required("version", sa.BigInteger, "1"),
    # How the source is read and captured, and the state of the catalog that this was worked out from.
    sa.Column("plan", pg.JSONB),
    sa.Column("fingerprint", sa.Text),
    sa.Column("generation", sa.Text),  # new whenever that has changed, so that the model must be built again
)

sa.Table(
    "fixed_terms",
    metadata,
    of_job(primary_key=True),
    key("item", sa.Text),
    required("terms", TEXTS),
    required("peaks", pg.ARRAY(sa.Numeric)),
)

# What runs set. Each run locks and updates its job's row, so no two can both commit.
sa.Table(
    "job_state",
    metadata,
    of_job(primary_key=True),
    required("seen_version", sa.BigInteger, "0"),
    required("published_version", sa.BigInteger, "0"),
    sa.Column("signature", sa.Text),  # NULL after an upgrade: rebuild, but keep the published terms
    sa.Column("snapshot_head", sa.LargeBinary),
    required("snapshot_parts", pg.ARRAY(sa.LargeBinary), "'{}'"),  # their names
    sa.Column("shard_facts", pg.JSONB),  # see the view `shard`
    sa.Column("publication", pg.UUID),
    required("skips_seen", sa.BigInteger, "0"),
    sa.Column("basket_query", sa.Text),  # for `sluice.baskets` and `sluice.history`
    sa.Column("notice", sa.Text),
    sa.Column("error", sa.Text),
    required("failures", sa.Integer, "0"),
    required("deaths", sa.Integer, "0"),  # runs in a row whose process died
    sa.Column("drifted_baskets", sa.BigInteger),  # how many differed, when a rebuild last found any
    sa.Column("drifted_at", TIME),
    sa.Column("checked_at", TIME),
    sa.Column("refreshed_at", TIME),
    sa.Column("rebuilt_at", TIME),
    sa.Column("next_run_at", TIME),
    sa.Column("next_rebuild_at", TIME),
    sa.Column("findings_at", TIME),
    sa.Column("findings_due_at", TIME),
    sa.Column("changed_at", TIME),  # when a run last had something that the findings may not know
)

# Each table that has our triggers. The epoch is new whenever they may have missed a change.
sa.Table(
    "capture",
    metadata,
    sa.Column("id", sa.Integer, sa.Identity(), primary_key=True),
    sa.Column("relation", pg.REGCLASS, nullable=False, unique=True),
    sa.Column("reads", TEXTS),
    sa.Column("checksum", sa.Text),
    sa.Column("epoch", pg.UUID),
    sa.Column("key_columns", TEXTS),
)

# What a job needs of such a table. Without key columns, a change to what it reads makes it rebuild.
sa.Table(
    "subscription",
    metadata,
    of_job(primary_key=True),
    key("relation", pg.REGCLASS),
    sa.Column("key_columns", TEXTS),
    required("reads", TEXTS),
    key("route", sa.SmallInteger),  # its place among the plan's routes, from 1; 0 without key columns
    sa.Index("subscription_relation", "relation"),
)

# What triggers write. It has no index or serial column, for the writers' sake.
sa.Table(
    "inbox",
    metadata,
    required("relation", pg.OID),
    sa.Column("changed", TEXTS),  # the columns that an update changed; NULL for any other write
    sa.Column("key_columns", TEXTS),
    sa.Column("keys", TEXTS),  # their values as text: one row of them, or the old and the new
)

# Each job's queue: rows of keys as text, or NULL for "rebuild".
sa.Table(
    "change",
    metadata,
    required("job_id", sa.Integer),
    sa.Column("keys", TEXTS),
    required("route", sa.SmallInteger, "0"),
    sa.Index("change_job", "job_id"),
)

sa.Table(
    "run",
    metadata,
    sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True),
    of_job(),
    required("mode", sa.Text),
    required("status", sa.Text),
    sa.Column("started_at", TIME),
    sa.Column("finished_at", TIME),
    sa.Column("changed_baskets", sa.BigInteger),
    sa.Column("error", sa.Text),
    sa.Column("error_detail", sa.Text),  # unlike `error`, it may quote the source
    required("asked_at", TIME, "now()"),
    sa.Index("run_job", "job_id", "id"),
    sa.Index("run_open", "job_id", postgresql_where=sa.text("status IN ('queued', 'running')")),
)

# A job's run lock is the lock on its row here.
sa.Table("lease", metadata, key("job_id", sa.Integer))

# It has no rows. Deliveries take turns by locking it.
sa.Table("delivery", metadata, key("id", sa.Integer))

# When a run first found this table empty, as a crash leaves every unlogged table.
sa.Table("uptime", metadata, required("since", TIME), prefixes=["UNLOGGED"])

# When the process that is running a job last gave a sign of life.
sa.Table("heartbeat", metadata, key("job_id", sa.Integer), required("at", TIME))

# Entry 0 is the base, and each later one a run's changes. A large entry has several parts.
sa.Table(
    "snapshot",
    metadata,
    of_job(primary_key=True),
    key("entry", sa.Integer),
    key("part", sa.Integer),
    required("format", sa.Integer),
    required("checksum", sa.LargeBinary),
    required("data", sa.LargeBinary),
)

# What each shard adds to a base, by its SHA-256. A large part has several pieces.
sa.Table(
    "snapshot_part",
    metadata,
    of_job(primary_key=True),
    key("name", sa.LargeBinary),
    key("piece", sa.Integer),
    required("data", sa.LargeBinary),
)

sa.Table(
    "server",
    metadata,
    key("id", pg.UUID),
    required("host", sa.Text),
    required("pid", sa.Integer),
    required("started_at", TIME),
    required("seen_at", TIME),
)
