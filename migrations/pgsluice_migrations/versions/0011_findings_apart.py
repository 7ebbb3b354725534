"""Insights get counts of their own, and a job counts the baskets that hold only returns."""

from alembic import op

revision = "0011"
down_revision = "0010"

REQUIRED = [f"{side}{part}" for side in ("antecedent", "consequent") for part in ("", "_items", "_count")]
NOT_NULL = ", ".join(f"ALTER {name} SET NOT NULL" for name in (*REQUIRED, "count", "baskets"))


def upgrade() -> None:
    op.execute(
        f"""
        ALTER TABLE sluice_internal.result_set ADD return_baskets bigint;
        ALTER TABLE sluice_internal.job_state ADD findings_at timestamptz;
        ALTER TABLE sluice_internal.insight ALTER rule_id DROP NOT NULL, ADD pattern_id bigint,
            ADD antecedent text, ADD consequent text,
            ADD antecedent_items text[], ADD consequent_items text[],
            ADD antecedent_terms text[], ADD consequent_terms text[],
            ADD count bigint, ADD antecedent_count bigint, ADD consequent_count bigint, ADD baskets bigint,
            ADD overlap float8, ADD value float8, ADD since_number float8, ADD since timestamptz;
        UPDATE sluice_internal.insight i
        SET pattern_id = p.id, antecedent = x.pattern, consequent = y.pattern,
            antecedent_items = x.items, consequent_items = y.items,
            antecedent_terms = x.terms, consequent_terms = y.terms, count = p.count,
            antecedent_count = x.count + coalesce(k.antecedent_offset[r.slot % 32 + 1], 0),
            consequent_count = y.count + coalesce(k.consequent_offset[r.slot % 32 + 1], 0),
            baskets = s.baskets - coalesce(k.baskets_before[r.slot % 32 + 1], 0),
            overlap = nullif(k.overlap[r.slot % 32 + 1], 0),
            value = p.value, since = p.since, since_number = p.since_number
        FROM sluice_internal.rule r JOIN sluice_internal.result_set s ON s.id = r.set_id
        JOIN sluice_internal.pattern p ON p.id = r.pattern_id AND r.antecedent_cluster IS NULL
        JOIN sluice_internal.pattern x ON x.id = r.antecedent_id
        JOIN sluice_internal.pattern y ON y.id = r.consequent_id
        LEFT JOIN sluice_internal.rule_pack k ON k.id = r.slot / 32
        WHERE r.id = i.rule_id;
        -- The view showed no insight whose rule had gone.
        DELETE FROM sluice_internal.insight WHERE count IS NULL;
        ALTER TABLE sluice_internal.insight {NOT_NULL}
        """
    )
