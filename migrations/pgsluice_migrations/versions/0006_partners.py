"""Each item's partners."""

from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.execute(
        """
        CREATE TABLE sluice_internal.partner (
            id bigint PRIMARY KEY, set_id integer NOT NULL, count bigint NOT NULL, digest bigint NOT NULL,
            partner_ids bigint[] NOT NULL, counts integer[] NOT NULL, weights integer[] NOT NULL
        ) WITH (fillfactor = 70, autovacuum_vacuum_scale_factor = 0.05);
        CREATE INDEX partner_set ON sluice_internal.partner (set_id);
        CREATE TABLE sluice_internal.partner_total (set_id integer PRIMARY KEY, baskets bigint NOT NULL)
        """
    )
    # Until a job's next run, which a paused one may never have, its crisp rules between two items stand in.
    # Only those over the whole history have the counts of partners. The weight is confidence above chance.
    op.execute(
        """
        WITH pair AS (
            SELECT a.id, b.id AS partner_id, b.item, r.count,
                ceil(1e6 * (r.count::numeric / a.count - b.count::numeric / s.baskets)) AS weight
            FROM sluice_internal.rule r
            JOIN sluice_internal.result_set s ON s.id = r.set_id
            JOIN sluice_internal.pattern p ON p.id = r.pattern_id
            JOIN sluice_internal.pattern x ON x.id = r.antecedent_id
            JOIN sluice_internal.pattern y ON y.id = r.consequent_id
            JOIN sluice_internal.item a ON a.set_id = s.id AND a.item = x.items[1]
            JOIN sluice_internal.item b ON b.set_id = s.id AND b.item = y.items[1]
            WHERE p.length = 2 AND p.terms IS NULL AND p.since IS NULL AND p.since_number IS NULL
        ), list AS (
            SELECT id, array_agg(partner_id ORDER BY weight DESC, item COLLATE "C") AS partner_ids,
                array_agg(count ORDER BY weight DESC, item COLLATE "C") AS counts,
                array_agg(weight ORDER BY weight DESC, item COLLATE "C") AS weights
            FROM pair WHERE weight > 0 GROUP BY id
        )
        INSERT INTO sluice_internal.partner
        SELECT id, i.set_id, i.count, 0,
            coalesce(partner_ids[1:20], '{}'), coalesce(counts[1:20], '{}'), coalesce(weights[1:20], '{}')
        FROM sluice_internal.item i LEFT JOIN list USING (id)
        WHERE id IN (SELECT id FROM pair UNION SELECT partner_id FROM pair);
        INSERT INTO sluice_internal.partner_total
        SELECT id, baskets FROM sluice_internal.result_set
        WHERE id IN (SELECT set_id FROM sluice_internal.partner)
        """
    )
    # The next run is to find the true partners, even if no basket has changed.
    op.execute("UPDATE sluice_internal.job_state SET findings_due_at = now() WHERE checked_at IS NOT NULL")
