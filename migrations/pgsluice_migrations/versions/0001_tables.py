"""The first tables."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0001"
down_revision = None

SCHEMA = "sluice_internal"


def upgrade() -> None:
    # A dump of this revision without its rows has the tables, and no record of the revision.
    if sa.inspect(op.get_bind()).has_table("job", SCHEMA):
        return
    op.create_table(
        "change",
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("keys", postgresql.ARRAY(sa.Text())),
        schema=SCHEMA,
    )
    op.create_index("change_job", "change", ["job_id"], schema=SCHEMA)
    op.create_table(
        "cluster",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("cohesion", sa.Double(), nullable=False),
        sa.Column("cohesion_exact", sa.Boolean(), nullable=False),
        sa.Column("description", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        schema=SCHEMA,
    )
    op.create_index("cluster_job", "cluster", ["job_id"], schema=SCHEMA)
    op.create_table(
        "cluster_link",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("parent_id", sa.BigInteger(), nullable=False),
        sa.Column("child_id", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        schema=SCHEMA,
    )
    op.create_index("cluster_link_job", "cluster_link", ["job_id"], schema=SCHEMA)
    op.create_table(
        "cluster_member",
        sa.Column("cluster_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("graph", sa.Text(), autoincrement=False, nullable=False),
        sa.PrimaryKeyConstraint("cluster_id", "graph"),
        schema=SCHEMA,
    )
    op.create_table(
        "item",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("item", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("count", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        schema=SCHEMA,
    )
    op.create_index("item_item", "item", ["item"], schema=SCHEMA, postgresql_using="hash")
    op.create_index("item_job", "item", ["job_id"], schema=SCHEMA)
    op.create_table(
        "job",
        sa.Column("id", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text()),
        sa.Column("source", sa.Text()),
        sa.Column("basket_column", sa.Text()),
        sa.Column("item_column", sa.Text()),
        sa.Column("label_column", sa.Text()),
        sa.Column("quantity_column", sa.Text()),
        sa.Column("time_column", sa.Text()),
        sa.Column("filter", sa.Text()),
        sa.Column("watch", postgresql.JSONB(astext_type=sa.Text())),
        sa.Column("min_support", sa.Numeric()),
        sa.Column("min_count", sa.Numeric()),
        sa.Column("min_confidence", sa.Numeric()),
        sa.Column("max_length", sa.Integer()),
        sa.Column("max_consequent", sa.Integer()),
        sa.Column("max_results", sa.BigInteger()),
        sa.Column("exclude_items", postgresql.ARRAY(sa.Text())),
        sa.Column("max_basket_size", sa.Integer()),
        sa.Column("terms", postgresql.ARRAY(sa.Text())),
        sa.Column("peaks", postgresql.ARRAY(sa.Numeric())),
        sa.Column("term_count", sa.Integer()),
        sa.Column("strongest_only", sa.Boolean()),
        sa.Column("alpha_cut", sa.Numeric()),
        sa.Column("graph_column", sa.Text()),
        sa.Column("graph_format", sa.Text()),
        sa.Column("hierarchy", sa.Text()),
        sa.Column("schedule", sa.Text()),
        sa.Column("rebuild_schedule", sa.Text()),
        sa.Column("timezone", sa.Text()),
        sa.Column("filter_sql", sa.Text()),
        sa.Column("created_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.Column("paused", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.Column("version", sa.BigInteger(), server_default=sa.text("1"), nullable=False),
        sa.Column("plan", postgresql.JSONB(astext_type=sa.Text())),
        sa.Column("fingerprint", sa.Text()),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name"),
        schema=SCHEMA,
    )
    op.create_table(
        "loaded_file",
        sa.Column("table_id", postgresql.REGCLASS(), autoincrement=False, nullable=False),
        sa.Column("digest", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("row_count", sa.BigInteger(), nullable=False),
        sa.Column("loaded_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.PrimaryKeyConstraint("table_id", "digest"),
        schema=SCHEMA,
    )
    op.create_table(
        "loaded_table",
        sa.Column("table_id", postgresql.REGCLASS(), autoincrement=False, nullable=False),
        sa.PrimaryKeyConstraint("table_id"),
        schema=SCHEMA,
    )
    op.create_table(
        "pattern",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("count", sa.BigInteger(), nullable=False),
        sa.Column("baskets_before", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("since", sa.DateTime(timezone=True)),
        sa.Column("last_seen", sa.DateTime(timezone=True)),
        sa.Column("since_number", sa.Double()),
        sa.Column("last_seen_number", sa.Double()),
        sa.Column("length", sa.Integer(), nullable=False),
        sa.Column("pattern", sa.Text(), nullable=False),
        sa.Column("items", postgresql.ARRAY(sa.Text())),
        sa.Column("terms", postgresql.ARRAY(sa.Text())),
        sa.PrimaryKeyConstraint("id"),
        schema=SCHEMA,
    )
    op.create_index(
        "pattern_holding",
        "pattern",
        ["items"],
        schema=SCHEMA,
        postgresql_using="gin",
        postgresql_with={"fastupdate": "off"},
    )
    op.create_index("pattern_items", "pattern", ["items"], schema=SCHEMA, postgresql_using="hash")
    op.create_index("pattern_job", "pattern", ["job_id"], schema=SCHEMA)
    op.create_table(
        "rule",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("pattern_id", sa.BigInteger()),
        sa.Column("antecedent_id", sa.BigInteger()),
        sa.Column("consequent_id", sa.BigInteger()),
        sa.Column("count", sa.BigInteger(), nullable=False),
        sa.Column("antecedent_count", sa.BigInteger(), nullable=False),
        sa.Column("consequent_offset", sa.BigInteger(), nullable=False),
        sa.Column("overlap", sa.Double()),
        sa.Column("antecedent_cluster", sa.BigInteger()),
        sa.Column("consequent_cluster", sa.BigInteger()),
        sa.Column("antecedent", sa.Text()),
        sa.Column("consequent", sa.Text()),
        sa.Column("antecedent_length", sa.Integer()),
        sa.PrimaryKeyConstraint("id"),
        schema=SCHEMA,
    )
    op.create_index("rule_antecedent", "rule", ["antecedent_id"], schema=SCHEMA)
    op.create_index("rule_consequent", "rule", ["consequent_id"], schema=SCHEMA)
    op.create_index("rule_job", "rule", ["job_id"], schema=SCHEMA)
    op.create_index("rule_pattern", "rule", ["pattern_id"], schema=SCHEMA)
    op.create_table(
        "rule_event",
        sa.Column("job_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("number", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("run_id", sa.BigInteger(), nullable=False),
        sa.Column("happened_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("event", sa.Text(), nullable=False),
        sa.Column("rule_id", sa.BigInteger(), nullable=False),
        sa.Column("antecedent", sa.Text(), nullable=False),
        sa.Column("consequent", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("job_id", "number"),
        schema=SCHEMA,
    )
    op.create_table(
        "server",
        sa.Column("id", sa.UUID(), autoincrement=False, nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("pid", sa.Integer(), nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("seen_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        schema=SCHEMA,
    )
    op.create_table(
        "term",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("item", sa.Text(), nullable=False),
        sa.Column("term", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("peak", sa.Double(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        schema=SCHEMA,
    )
    op.create_index("term_job", "term", ["job_id"], schema=SCHEMA)
    op.create_table(
        "fixed_terms",
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("item", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("terms", postgresql.ARRAY(sa.Text()), nullable=False),
        sa.Column("peaks", postgresql.ARRAY(sa.Numeric()), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["sluice_internal.job.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "item"),
        schema=SCHEMA,
    )
    op.create_table(
        "insight",
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("rank", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("rule_id", sa.BigInteger(), nullable=False),
        sa.Column("p_value", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["sluice_internal.job.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "rank"),
        schema=SCHEMA,
    )
    op.create_table(
        "job_state",
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("seen_version", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("published_version", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("signature", sa.Text()),
        sa.Column("snapshot_head", sa.LargeBinary()),
        sa.Column("publication", sa.UUID()),
        sa.Column("skips_seen", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("baskets", sa.BigInteger()),
        sa.Column("ignored_lines", sa.BigInteger()),
        sa.Column("patterns", sa.BigInteger()),
        sa.Column("rules", sa.BigInteger()),
        sa.Column("min_support", sa.Numeric()),
        sa.Column("unit", sa.Integer(), server_default=sa.text("1"), nullable=False),
        sa.Column("clock", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("events", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("notice", sa.Text()),
        sa.Column("error", sa.Text()),
        sa.Column("failures", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("checked_at", sa.DateTime(timezone=True)),
        sa.Column("refreshed_at", sa.DateTime(timezone=True)),
        sa.Column("rebuilt_at", sa.DateTime(timezone=True)),
        sa.Column("next_run_at", sa.DateTime(timezone=True)),
        sa.Column("next_rebuild_at", sa.DateTime(timezone=True)),
        sa.Column("findings_due_at", sa.DateTime(timezone=True)),
        sa.ForeignKeyConstraint(["job_id"], ["sluice_internal.job.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id"),
        schema=SCHEMA,
    )
    op.create_table(
        "run",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("mode", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True)),
        sa.Column("finished_at", sa.DateTime(timezone=True)),
        sa.Column("changed_baskets", sa.BigInteger()),
        sa.Column("error", sa.Text()),
        sa.ForeignKeyConstraint(["job_id"], ["sluice_internal.job.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        schema=SCHEMA,
    )
    op.create_index("run_job", "run", ["job_id", "id"], schema=SCHEMA)
    op.create_index(
        "run_open",
        "run",
        ["job_id"],
        schema=SCHEMA,
        postgresql_where=sa.text("status IN ('queued', 'running')"),
    )
    op.create_table(
        "snapshot",
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("entry", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("part", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("format", sa.Integer(), nullable=False),
        sa.Column("checksum", sa.LargeBinary(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["sluice_internal.job.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "entry", "part"),
        schema=SCHEMA,
    )
    op.create_table(
        "trend",
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("rank", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("pattern_id", sa.BigInteger(), nullable=False),
        sa.Column("onset", sa.DateTime(timezone=True)),
        sa.Column("onset_number", sa.Double()),
        sa.Column("support_before", sa.Double(), nullable=False),
        sa.Column("support_after", sa.Double(), nullable=False),
        sa.Column("p_value", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["sluice_internal.job.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "rank"),
        schema=SCHEMA,
    )
    op.execute("CREATE SEQUENCE sluice_internal.result_id")
    # Under a publication FOR ALL TABLES, rows can't be deleted from a table without an identity.
    op.execute("ALTER TABLE sluice_internal.change REPLICA IDENTITY FULL")
    op.execute("ALTER TABLE sluice_internal.snapshot ALTER data SET STORAGE EXTERNAL")
    # Room on each page keeps updated counts out of the indexes.
    for table in ("item", "pattern", "rule", "job_state", "server"):
        op.execute(f"ALTER TABLE sluice_internal.{table} SET (fillfactor = 70)")
        op.execute(f"ALTER TABLE sluice_internal.{table} SET (autovacuum_vacuum_scale_factor = 0.05)")
    for table in ("change", "snapshot"):
        op.execute(f"ALTER TABLE sluice_internal.{table} SET (autovacuum_vacuum_scale_factor = 0)")
    # Few patterns are ever a right side. The planner would expect each to be one of as many rules as those.
    op.execute("ALTER TABLE sluice_internal.rule ALTER consequent_id SET (n_distinct = -0.25)")
    # Shrinking the file takes a lock that would hold up the user's writes.
    op.execute("ALTER TABLE sluice_internal.change SET (vacuum_truncate = off)")
