"""Findings."""

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql as pg

from pgsluice_migrations.tables.parts import TEXTS, TIME, key, metadata, required, results

_SIDES = ("antecedent", "consequent")

# Few insights are published rules, so they have counts of their own.
sa.Table(
    "insight",
    metadata,
    key("set_id", sa.Integer),
    key("rank", sa.Integer),
    sa.Column("rule_id", sa.BigInteger),
    required("p_value", sa.Double),
    sa.Column("family", sa.Integer),
    sa.Column("quantity_matters", sa.Boolean),
    sa.Column("pattern_id", sa.BigInteger),
    *(required(side, sa.Text) for side in _SIDES),
    *(required(f"{side}_items", TEXTS) for side in _SIDES),
    *(sa.Column(f"{side}_terms", TEXTS) for side in _SIDES),
    # As in `rule_pack`, and in 1/result_set.unit.
    *(required(name, sa.BigInteger) for name in ("count", "antecedent_count", "consequent_count", "baskets")),
    *(sa.Column(name, sa.Double) for name in ("overlap", "value", "since_number")),
    sa.Column("since", TIME),  # runs count the whole history, but an upgrade may bring rows that did not
)

# A graph insight's sides are published patterns.
sa.Table(
    "graph_insight",
    metadata,
    key("set_id", sa.Integer),
    key("rank", sa.Integer),
    sa.Column("rule_id", sa.BigInteger),
    *(required(f"{side}_id", sa.BigInteger) for side in _SIDES),
    *(required(side, sa.Text) for side in _SIDES),
    *(required(name, sa.Double) for name in ("count", "antecedent_count", "consequent_count", "p_value")),
    required("baskets", sa.BigInteger),
    required("family", sa.Integer),
)

# These name their itemsets themselves, as not all are published patterns.
for name in ("trend", "decline"):
    sa.Table(
        name,
        metadata,
        key("set_id", sa.Integer),
        key("rank", sa.Integer),
        sa.Column("pattern_id", sa.BigInteger),
        sa.Column("onset", TIME),
        sa.Column("onset_number", sa.Double),
        required("support_before", sa.Double),
        required("support_after", sa.Double),
        required("p_value", sa.Double),
        sa.Column("support_now", sa.Double),
        required("pattern", sa.Text),
        required("items", TEXTS),
        sa.Column("terms", TEXTS),
    )

sa.Table(
    "difference",
    metadata,
    key("set_id", sa.Integer),
    key("rank", sa.Integer),
    *(required(name, sa.Text) for name in ("segment", "pattern")),
    required("items", TEXTS),
    sa.Column("terms", TEXTS),
    *(required(name, sa.Double) for name in ("count", "rest_count", "p_value")),
    *(required(name, sa.BigInteger) for name in ("baskets", "rest_baskets")),
)

sa.Table(
    "period",
    metadata,
    key("set_id", sa.Integer),
    key("position", sa.Integer),
    sa.Column("start", TIME),
    sa.Column("start_number", sa.Double),
    required("baskets", sa.BigInteger),
)

results(
    "timeline",
    required("key", sa.Text),  # its items and terms, as runs spell them
    sa.Column("pattern_id", sa.BigInteger),  # NULL for one item, and for what is no published pattern
    required("pattern", sa.Text),
    required("items", TEXTS),
    sa.Column("terms", TEXTS),
    required("counts", pg.ARRAY(sa.BigInteger)),  # by period, in 1/result_set.unit; no zeros at the end
)
