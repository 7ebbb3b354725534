"""Customers, and what to offer them."""

from alembic import op

revision = "0017"
down_revision = "0016"

_STORAGE = "WITH (fillfactor = 70, autovacuum_vacuum_scale_factor = 0.05)"


def upgrade() -> None:
    op.execute(
        f"""
        ALTER TABLE sluice_internal.job ADD customer_column text, ADD available_column text;
        ALTER TABLE sluice_internal.result_set
            ADD customer_query text, ADD all_sales bigint, ADD half_life float8, ADD coefficients float8[];
        ALTER TABLE sluice_internal.item ADD is_available boolean NOT NULL DEFAULT true;

        CREATE TABLE sluice_internal.offer (
            id bigint PRIMARY KEY, set_id integer NOT NULL, sales bigint NOT NULL, last_seen timestamptz,
            last_seen_number float8, is_silent boolean NOT NULL, customers bigint, repeat_share float8,
            repeat_days float8, repeat_rate float8
        ) {_STORAGE};
        CREATE INDEX offer_sales ON sluice_internal.offer (set_id, sales);
        CREATE TABLE sluice_internal.substitute (
            id bigint PRIMARY KEY, set_id integer NOT NULL, digest bigint NOT NULL,
            substitute_ids bigint[] NOT NULL, scores integer[] NOT NULL
        ) {_STORAGE};
        CREATE INDEX substitute_set ON sluice_internal.substitute (set_id);
        CREATE TABLE sluice_internal.sold_quantity (
            id bigint PRIMARY KEY, set_id integer NOT NULL, digest bigint NOT NULL, usual float8 NOT NULL,
            quantities float8[] NOT NULL, shares float8[] NOT NULL, scales float8[] NOT NULL
        ) {_STORAGE};
        CREATE INDEX sold_quantity_set ON sluice_internal.sold_quantity (set_id)
        """
    )
