-- The views of findings. As in every public view, a new column goes at the end.
--
-- Findings may lag behind the results. A row is hidden once its segment or one of its items or themes has gone.
-- OFFSET keeps that test a look-up by index.

CREATE OR REPLACE VIEW sluice_internal.current_finding AS
SELECT j.job, f.finding_id, f.type, f.rank, f.items,
    (SELECT at FROM sluice_internal.finding_seen s WHERE s.set_id = f.set_id AND s.finding_id = f.finding_id) AS first_seen,
    f.headline, f.segment, f.facts
FROM sluice_internal.readable_finding f JOIN sluice_internal.published j USING (set_id)
WHERE (f.segment IS NULL OR EXISTS (
        SELECT FROM sluice_internal.result_set s WHERE s.job_id = j.job_id AND s.segment = f.segment))
    AND NOT EXISTS (
        SELECT FROM unnest(f.items) u (item)
        WHERE NOT EXISTS (SELECT FROM sluice_internal.item k WHERE k.set_id = f.set_id AND k.item = u.item OFFSET 0)
          AND NOT EXISTS (SELECT FROM sluice_internal.theme WHERE id = substring(u.item, '^theme=([0-9]{1,18})$')::bigint OFFSET 0));

CREATE OR REPLACE VIEW sluice.findings WITH (security_barrier = false) AS
SELECT job, finding_id, type, rank, items, first_seen, headline, segment FROM sluice_internal.current_finding;

-- One for each type in the package `findings`.
{{finding_views}}

CREATE OR REPLACE VIEW sluice.phrases WITH (security_barrier = false) AS
SELECT j.job, p.pattern, p.phrase FROM sluice_internal.readable_phrase p JOIN sluice_internal.published j USING (set_id);

CREATE OR REPLACE VIEW sluice.timelines WITH (security_barrier = false) AS
SELECT j.job, t.pattern, t.items, t.terms, p.start AS period_start, p.start_number AS period_start_number,
    coalesce(t.counts[p.position], 0) / j.unit AS count, p.baskets,
    coalesce(t.counts[p.position], 0) / (j.unit * p.baskets) AS support
FROM sluice_internal.readable_timeline t
JOIN sluice_internal.published j USING (set_id)
JOIN sluice_internal.readable_period p USING (set_id)
WHERE NOT EXISTS (
    SELECT FROM unnest(t.items) u (item)
    WHERE NOT EXISTS (SELECT FROM sluice_internal.item k WHERE k.set_id = t.set_id AND k.item = u.item OFFSET 0)
      AND NOT EXISTS (SELECT FROM sluice_internal.theme WHERE id = substring(u.item, '^theme=([0-9]{1,18})$')::bigint OFFSET 0));
