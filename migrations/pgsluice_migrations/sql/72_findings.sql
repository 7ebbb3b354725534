-- The views of findings. As in every public view, a new column goes at the end.
--
-- Findings may lag behind the results. A row is hidden once its rule, its pattern or one of its items has gone.

CREATE OR REPLACE VIEW sluice.insights AS
SELECT r.job, r.rule_id, r.pattern_id, r.antecedent, r.consequent, r.antecedent_items, r.antecedent_terms,
    r.consequent_items, r.consequent_terms, r.antecedent_length, r.count, r.antecedent_count, r.consequent_count,
    r.baskets, r.expected_count, r.support, r.confidence, r.lift, r.leverage, r.conviction, r.since, r.since_number,
    r.antecedent_cluster, r.consequent_cluster, i.p_value, i.rank, i.family, i.quantity_matters, r.value
FROM sluice_internal.insight i JOIN sluice.rules r USING (rule_id)
UNION ALL
SELECT j.job, r.id, r.pattern_id, i.antecedent, i.consequent, x.items, x.terms,
    y.items, y.terms, x.length, i.count, i.antecedent_count, i.consequent_count,
    i.baskets, e, i.count / i.baskets, i.count / i.antecedent_count, i.count / e, (i.count - e) / i.baskets,
    (i.antecedent_count - e) / nullif(i.antecedent_count - i.count, 0), NULL, NULL,
    x.cluster_id, coalesce(r.consequent_cluster, y.cluster_id), i.p_value, i.rank, i.family, false, NULL
FROM sluice_internal.graph_insight i
JOIN sluice_internal.published j USING (set_id)
JOIN sluice_internal.pattern x ON x.id = i.antecedent_id
JOIN sluice_internal.pattern y ON y.id = i.consequent_id
LEFT JOIN sluice_internal.rule r ON r.id = i.rule_id,
LATERAL (SELECT i.antecedent_count * i.consequent_count / i.baskets AS e) e;

-- The trends and declines whose itemsets are still there. OFFSET keeps each test a look-up by index.
CREATE OR REPLACE VIEW sluice_internal.step AS
SELECT j.job, c.*
FROM (SELECT true AS rising, * FROM sluice_internal.trend UNION ALL SELECT false, * FROM sluice_internal.decline) c
JOIN sluice_internal.published j USING (set_id)
WHERE CASE WHEN c.pattern_id IS NULL THEN NOT EXISTS (
        SELECT FROM unnest(c.items) u (item)
        WHERE NOT EXISTS (SELECT FROM sluice_internal.item i WHERE i.set_id = c.set_id AND i.item = u.item OFFSET 0))
    ELSE EXISTS (SELECT FROM sluice_internal.pattern p WHERE p.id = c.pattern_id OFFSET 0) END;

CREATE OR REPLACE VIEW sluice.trends AS
SELECT job, pattern_id, pattern, items, terms, onset, onset_number, support_before, support_after, p_value, rank,
    support_now
FROM sluice_internal.step WHERE rising;

CREATE OR REPLACE VIEW sluice.declines AS
SELECT job, pattern_id, pattern, items, terms, onset, onset_number, support_before, support_after, p_value, rank,
    support_now
FROM sluice_internal.step WHERE NOT rising;

CREATE OR REPLACE VIEW sluice.differences AS
SELECT j.job, d.segment, d.pattern, d.items, d.terms, d.count, d.baskets, d.rest_count, d.rest_baskets,
    d.count / d.baskets AS support, d.rest_count / d.rest_baskets AS rest_support, d.p_value, d.rank
FROM sluice_internal.difference d JOIN sluice_internal.published j USING (set_id)
WHERE EXISTS (SELECT FROM sluice_internal.result_set s WHERE s.job_id = j.job_id AND s.segment = d.segment);

CREATE OR REPLACE VIEW sluice.timelines AS
SELECT j.job, t.pattern, t.items, t.terms, p.start AS period_start, p.start_number AS period_start_number,
    coalesce(t.counts[p.position], 0) / j.unit AS count, p.baskets,
    coalesce(t.counts[p.position], 0) / (j.unit * p.baskets) AS support
FROM sluice_internal.timeline t
JOIN sluice_internal.published j USING (set_id)
JOIN sluice_internal.period p USING (set_id)
WHERE CASE WHEN t.pattern_id IS NULL THEN NOT EXISTS (
        SELECT FROM unnest(t.items) u (item)
        WHERE NOT EXISTS (SELECT FROM sluice_internal.item i WHERE i.set_id = t.set_id AND i.item = u.item OFFSET 0))
    ELSE EXISTS (SELECT FROM sluice_internal.pattern x WHERE x.id = t.pattern_id OFFSET 0) END;
