"""The numbers that change in many rows at once move to packs, and a result set knows its job's name."""

from alembic import op

revision = "0009"
down_revision = "0008"

SIZE = 32
# For each table, its packed columns: their types, and what they held before.
PACKED = {
    "item": {"count": ("integer", "t.count")},
    "pattern": {"baskets_before": ("integer", "s.baskets - s.clock + t.baskets_before")},
    "rule": {
        "baskets_before": ("integer", "s.baskets - s.clock + p.baskets_before"),
        "consequent_offset": ("bigint", "t.consequent_offset"),
        "antecedent_offset": ("bigint", "t.antecedent_count - x.count"),
        "overlap": ("float8", "coalesce(t.overlap, 0)"),
    },
}
# A graph rule keeps its counts in its row.
BASKET_RULES = """
    JOIN sluice_internal.pattern p ON p.id = t.pattern_id AND t.antecedent_cluster IS NULL
    JOIN sluice_internal.pattern x ON x.id = t.antecedent_id
"""


def upgrade() -> None:
    for table, columns in PACKED.items():
        _pack(table, columns)
    op.execute("ALTER TABLE sluice_internal.item DROP count")
    for prefix in ("", "segment_"):
        op.execute(
            f"""
            ALTER TABLE sluice_internal.{prefix}pattern DROP baskets_before, ADD IF NOT EXISTS slot bigint;
            ALTER TABLE sluice_internal.{prefix}rule RENAME consequent_offset TO consequent_count;
            ALTER TABLE sluice_internal.{prefix}rule DROP overlap, ADD IF NOT EXISTS slot bigint,
                ALTER count DROP NOT NULL, ALTER antecedent_count DROP NOT NULL,
                ALTER consequent_count DROP NOT NULL
            """
        )
    op.execute(
        """
        UPDATE sluice_internal.rule SET count = NULL, antecedent_count = NULL, consequent_count = NULL
        WHERE antecedent_cluster IS NULL;
        ALTER TABLE sluice_internal.result_set DROP clock, ADD job_name text;
        UPDATE sluice_internal.result_set s SET job_name = j.name
        FROM sluice_internal.job j WHERE j.id = s.job_id;
        ALTER TABLE sluice_internal.result_set ALTER job_name SET NOT NULL
        """
    )


def _pack(table: str, columns: dict[str, tuple[str, str]]) -> None:
    declared = ", ".join(f"{name} {type_}[]" for name, (type_, _) in columns.items())
    numbers = ", ".join(f"{before} AS {name}" for name, (_, before) in columns.items())
    arrays = ", ".join(f"array_agg({name} ORDER BY slot)" for name in columns)
    # Half of each page stays free, so that all its packs can change at once and stay on it.
    op.execute(
        f"""
        CREATE TABLE sluice_internal.{table}_pack (id bigint PRIMARY KEY, set_id integer NOT NULL, {declared})
            WITH (fillfactor = 45, autovacuum_vacuum_scale_factor = 0.05);
        CREATE INDEX {table}_pack_set ON sluice_internal.{table}_pack (set_id);
        ALTER TABLE sluice_internal.{table} ADD slot bigint;
        WITH number AS (
            SELECT t.id, t.set_id, {numbers}
            FROM sluice_internal.{table} t JOIN sluice_internal.result_set s ON s.id = t.set_id
            {BASKET_RULES if table == "rule" else ""}
        ), placed AS (
            SELECT *, (set_id::bigint << 32) - 1
                + row_number() OVER (PARTITION BY set_id ORDER BY {" DESC, ".join(columns)} DESC, id) AS slot
            FROM number WHERE {" OR ".join(f"{name} <> 0" for name in columns)}
        ), packs AS (
            INSERT INTO sluice_internal.{table}_pack
            SELECT slot / {SIZE}, set_id, {arrays} FROM placed GROUP BY 1, 2
        )
        UPDATE sluice_internal.{table} t SET slot = placed.slot FROM placed WHERE placed.id = t.id
        """
    )
