"""Parsed texts, and lift and insights for graphs."""

from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    for prefix in ("", "segment_"):
        op.execute(f"ALTER TABLE sluice_internal.{prefix}pattern ADD cluster_id bigint")
        op.execute(f"ALTER TABLE sluice_internal.{prefix}rule ADD has_lift boolean")
    op.execute(
        """
        ALTER TABLE sluice_internal.result_set ADD leading_rules bigint[];
        CREATE TABLE sluice_internal.parse (
            digest bytea, set_id integer, graph text NOT NULL, PRIMARY KEY (digest, set_id)
        );
        CREATE INDEX parse_set ON sluice_internal.parse (set_id);
        CREATE TABLE sluice_internal.graph_insight (
            set_id integer, rank integer, rule_id bigint, antecedent_id bigint NOT NULL,
            consequent_id bigint NOT NULL, antecedent text NOT NULL, consequent text NOT NULL,
            count float8 NOT NULL, antecedent_count float8 NOT NULL, consequent_count float8 NOT NULL,
            p_value float8 NOT NULL, baskets bigint NOT NULL, family integer NOT NULL,
            PRIMARY KEY (set_id, rank)
        )
        """
    )
