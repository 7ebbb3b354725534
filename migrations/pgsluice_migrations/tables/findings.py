"""Findings."""

import sqlalchemy as sa

from pgsluice_migrations.tables.parts import TIME, key, metadata, required

sa.Table(
    "insight",
    metadata,
    key("set_id", sa.Integer),
    key("rank", sa.Integer),
    required("rule_id", sa.BigInteger),
    required("p_value", sa.Double),
)

sa.Table(
    "trend",
    metadata,
    key("set_id", sa.Integer),
    key("rank", sa.Integer),
    required("pattern_id", sa.BigInteger),
    sa.Column("onset", TIME),
    sa.Column("onset_number", sa.Double),
    required("support_before", sa.Double),
    required("support_after", sa.Double),
    required("p_value", sa.Double),
)
