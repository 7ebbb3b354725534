-- The views of findings. As in every public view, a new column goes at the end.
--
-- Findings may lag behind the results. A row is hidden once one of its items has gone, and loses the id of a rule or
-- pattern that has. OFFSET keeps each of those tests a look-up by index.
--
-- PostgreSQL ignores the barrier of a view with UNION ALL at its top, so those read `readable_` views instead.

CREATE OR REPLACE VIEW sluice.insights WITH (security_barrier = false) AS
SELECT j.job, (SELECT id FROM sluice_internal.rule r WHERE r.id = i.rule_id) AS rule_id,
    (SELECT id FROM sluice_internal.pattern p WHERE p.id = i.pattern_id) AS pattern_id,
    i.antecedent, i.consequent, i.antecedent_items, i.antecedent_terms, i.consequent_items, i.consequent_terms,
    cardinality(i.antecedent_items) AS antecedent_length, m.count, m.a AS antecedent_count, m.b AS consequent_count,
    i.baskets, e AS expected_count, i.count / (j.unit * i.baskets) AS support,
    i.count::float8 / i.antecedent_count AS confidence, m.count / e AS lift, (m.count - e) / i.baskets AS leverage,
    (m.a - e) / nullif((i.antecedent_count - i.count) / j.unit, 0) AS conviction, i.since, i.since_number,
    NULL::bigint AS antecedent_cluster, NULL::bigint AS consequent_cluster, i.p_value, i.rank, i.family,
    i.quantity_matters, i.value
FROM sluice_internal.readable_insight i JOIN sluice_internal.published j USING (set_id),
LATERAL (SELECT i.count / j.unit AS count, i.antecedent_count / j.unit AS a, i.consequent_count / j.unit AS b) m,
LATERAL (SELECT coalesce(i.overlap, m.a * m.b) / i.baskets AS e) e
WHERE NOT EXISTS (
    SELECT FROM unnest(i.antecedent_items || i.consequent_items) u (item)
    WHERE NOT EXISTS (SELECT FROM sluice_internal.item k WHERE k.set_id = j.set_id AND k.item = u.item OFFSET 0))
UNION ALL
SELECT j.job, r.id, r.pattern_id, i.antecedent, i.consequent, x.items, x.terms,
    y.items, y.terms, x.length, i.count, i.antecedent_count, i.consequent_count,
    i.baskets, e, i.count / i.baskets, i.count / i.antecedent_count, i.count / e, (i.count - e) / i.baskets,
    (i.antecedent_count - e) / nullif(i.antecedent_count - i.count, 0), NULL, NULL,
    x.cluster_id, coalesce(r.consequent_cluster, y.cluster_id), i.p_value, i.rank, i.family, false, NULL
FROM sluice_internal.readable_graph_insight i
JOIN sluice_internal.published j USING (set_id)
JOIN sluice_internal.readable_pattern x ON x.id = i.antecedent_id
JOIN sluice_internal.readable_pattern y ON y.id = i.consequent_id
LEFT JOIN sluice_internal.readable_rule r ON r.id = i.rule_id,
LATERAL (SELECT i.antecedent_count * i.consequent_count / i.baskets AS e) e;

CREATE OR REPLACE VIEW sluice_internal.step AS
SELECT j.job, c.*, (SELECT id FROM sluice_internal.pattern p WHERE p.id = c.pattern_id) AS published_id
FROM (SELECT true AS rising, * FROM sluice_internal.readable_trend
      UNION ALL SELECT false, * FROM sluice_internal.readable_decline) c
JOIN sluice_internal.published j USING (set_id)
WHERE NOT EXISTS (
    SELECT FROM unnest(c.items) u (item)
    WHERE NOT EXISTS (SELECT FROM sluice_internal.item k WHERE k.set_id = j.set_id AND k.item = u.item OFFSET 0));

CREATE OR REPLACE VIEW sluice.trends WITH (security_barrier = false) AS
SELECT job, published_id AS pattern_id, pattern, items, terms, onset, onset_number, support_before, support_after,
    p_value, rank, support_now
FROM sluice_internal.step WHERE rising;

CREATE OR REPLACE VIEW sluice.declines WITH (security_barrier = false) AS
SELECT job, published_id AS pattern_id, pattern, items, terms, onset, onset_number, support_before, support_after,
    p_value, rank, support_now
FROM sluice_internal.step WHERE NOT rising;

CREATE OR REPLACE VIEW sluice.differences AS
SELECT j.job, d.segment, d.pattern, d.items, d.terms, d.count, d.baskets, d.rest_count, d.rest_baskets,
    d.count / d.baskets AS support, d.rest_count / d.rest_baskets AS rest_support, d.p_value, d.rank
FROM sluice_internal.readable_difference d JOIN sluice_internal.published j USING (set_id)
WHERE EXISTS (SELECT FROM sluice_internal.result_set s WHERE s.job_id = j.job_id AND s.segment = d.segment)
    AND NOT EXISTS (
    SELECT FROM unnest(d.items) u (item)
    WHERE NOT EXISTS (SELECT FROM sluice_internal.item k WHERE k.set_id = j.set_id AND k.item = u.item OFFSET 0));

CREATE OR REPLACE VIEW sluice.timelines WITH (security_barrier = false) AS
SELECT j.job, t.pattern, t.items, t.terms, p.start AS period_start, p.start_number AS period_start_number,
    coalesce(t.counts[p.position], 0) / j.unit AS count, p.baskets,
    coalesce(t.counts[p.position], 0) / (j.unit * p.baskets) AS support
FROM sluice_internal.readable_timeline t
JOIN sluice_internal.published j USING (set_id)
JOIN sluice_internal.readable_period p USING (set_id)
WHERE NOT EXISTS (
    SELECT FROM unnest(t.items) u (item)
    WHERE NOT EXISTS (SELECT FROM sluice_internal.item k WHERE k.set_id = t.set_id AND k.item = u.item OFFSET 0));
