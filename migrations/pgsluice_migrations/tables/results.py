"""Result sets, with their patterns, rules and clusters."""

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql as pg

from pgsluice_migrations.tables.parts import TEXTS, TIME, key, metadata, of_job, required, results

# Results belong to a result set. A job has one for all its baskets, which has no segment.
sa.Table(
    "result_set",
    metadata,
    sa.Column("id", sa.Integer, sa.Identity(), primary_key=True),
    of_job(),
    sa.Column("segment", sa.Text),
    *(sa.Column(name, sa.BigInteger) for name in ("baskets", "ignored_lines", "patterns", "rules")),
    sa.Column("left_out_baskets", sa.BigInteger),
    sa.Column("ignored_for", sa.Text),
    # The thresholds in force, and what self-tuning needs in order to keep them.
    *(sa.Column(name, sa.Numeric) for name in ("min_support", "min_count")),
    *(sa.Column(name, sa.Integer) for name in ("max_length", "max_basket_size")),
    sa.Column("choice", pg.JSONB),
    required("unit", sa.Integer, "1"),
    required("clock", sa.BigInteger, "0"),
    required("events", sa.BigInteger, "0"),
    sa.Index("result_set_main", "job_id", unique=True, postgresql_where=sa.text("segment IS NULL")),
)

# Counts below are whole numbers of 1/result_set.unit. What changes with every basket is left to the views.
results(
    "item",
    required("item", sa.Text),
    required("label", sa.Text),
    required("count", sa.BigInteger),
    sa.Index("item_item", "item", postgresql_using="hash"),
)

results("rejected", *(required(name, sa.Text) for name in ("identity", "key", "error")))

results(
    "term",
    required("item", sa.Text),
    required("term", sa.Text),
    required("position", sa.Integer),
    required("peak", sa.Double),
    required("text", sa.Text),
)

results(
    "pattern",
    required("count", sa.BigInteger),
    required("baskets_before", sa.BigInteger, "0"),  # its lifetime has result_set.clock minus these
    sa.Column("since", TIME),
    sa.Column("last_seen", TIME),
    sa.Column("since_number", sa.Double),
    sa.Column("last_seen_number", sa.Double),
    required("length", sa.Integer),
    required("pattern", sa.Text),
    sa.Column("items", TEXTS),
    sa.Column("terms", TEXTS),
    sa.Index("pattern_holding", "items", postgresql_using="gin", postgresql_with={"fastupdate": "off"}),
    sa.Index("pattern_items", "items", postgresql_using="hash"),
)

# A basket rule's sides are patterns. A graph rule's sides are texts and clusters.
results(
    "rule",
    sa.Column("pattern_id", sa.BigInteger),
    sa.Column("antecedent_id", sa.BigInteger),
    sa.Column("consequent_id", sa.BigInteger),
    required("count", sa.BigInteger),
    required("antecedent_count", sa.BigInteger),
    required("consequent_offset", sa.BigInteger),  # from the count of the pattern consequent_id, if any
    sa.Column("overlap", sa.Double),  # for fuzzy degrees: the expected count times the lifetime's baskets
    sa.Column("antecedent_cluster", sa.BigInteger),
    sa.Column("consequent_cluster", sa.BigInteger),
    sa.Column("antecedent", sa.Text),
    sa.Column("consequent", sa.Text),
    sa.Column("antecedent_length", sa.Integer),
    *(sa.Index(f"rule_{part}", f"{part}_id") for part in ("pattern", "antecedent", "consequent")),
)

results(
    "cluster",
    required("size", sa.BigInteger),
    required("cohesion", sa.Double),
    required("cohesion_exact", sa.Boolean),
    required("description", sa.Text),
)

results("cluster_link", required("parent_id", sa.BigInteger), required("child_id", sa.BigInteger))

sa.Table("cluster_member", metadata, key("cluster_id", sa.BigInteger), key("graph", sa.Text))

sa.Table(
    "rule_event",
    metadata,
    key("set_id", sa.Integer),
    key("number", sa.BigInteger),
    required("run_id", sa.BigInteger),
    required("happened_at", TIME),
    required("event", sa.Text),
    required("rule_id", sa.BigInteger),
    required("antecedent", sa.Text),
    required("consequent", sa.Text),
)
