-- Patterns and rules: those of all baskets, and those of each segment. A new column goes at the end.

-- The stored rows with the numbers that are in their packs.
CREATE OR REPLACE VIEW sluice_internal.{{prefix}}pattern_unpacked AS
SELECT p.*, coalesce(k.baskets_before[{{place}}], 0) AS baskets_before
FROM sluice_internal.readable_{{prefix}}pattern p LEFT JOIN sluice_internal.pattern_pack k ON k.id = {{pack}};

CREATE OR REPLACE VIEW sluice_internal.{{prefix}}rule_unpacked AS
SELECT r.*, coalesce(k.baskets_before[{{place}}], 0) AS baskets_before,
    coalesce(k.consequent_offset[{{place}}], 0) AS consequent_offset,
    coalesce(k.antecedent_offset[{{place}}], 0) AS antecedent_offset, coalesce(k.overlap[{{place}}], 0) AS overlap
FROM sluice_internal.readable_{{prefix}}rule r LEFT JOIN sluice_internal.rule_pack k ON k.id = {{pack}};

CREATE OR REPLACE VIEW sluice.{{prefix}}patterns WITH (security_barrier = false) AS
SELECT j.job, {{segment}} p.id AS pattern_id, p.pattern, p.items, p.terms, p.length, p.count / j.unit AS count,
    j.baskets - p.baskets_before AS baskets,
    p.count / (j.unit * (j.baskets - p.baskets_before)) AS support,
    p.since IS NULL AND p.since_number IS NULL AS whole_history,
    p.since, p.last_seen, p.since_number, p.last_seen_number, p.value, p.is_closed, p.is_maximal, p.cluster_id
FROM sluice_internal.{{prefix}}pattern_unpacked p JOIN sluice_internal.{{prefix}}published j USING ({{owner}});

-- Every pattern passes this. It cuts the planner's guess at a job's share to 1/600, so that hashing them looks cheap.
CREATE OR REPLACE VIEW sluice_internal.{{prefix}}joined_pattern AS
SELECT * FROM sluice_internal.readable_{{prefix}}pattern WHERE {{owned}};

-- That a rule's patterns are its job's, and that a side is not maximal, is implied. Saying so keeps the joins small.
-- Once the name is a constant, `published` has no condition left to hash on, and would be joined after the parallel
-- workers. The test of NULLs, which always holds, gives it one.
-- The function is never called. Its price for each row keeps a job with 2% of all rules to the index.
CREATE OR REPLACE VIEW sluice.{{prefix}}rules WITH (security_barrier = false) AS
SELECT j.job, {{segment}} r.id AS rule_id, r.pattern_id,
    coalesce(r.antecedent, x.pattern) AS antecedent, coalesce(r.consequent, y.pattern) AS consequent,
    x.items AS antecedent_items, x.terms AS antecedent_terms, y.items AS consequent_items, y.terms AS consequent_terms,
    coalesce(r.antecedent_length, x.length) AS antecedent_length,
    m.count, m.a AS antecedent_count, m.b AS consequent_count, m.n AS baskets, e AS expected_count,
    stored.count / (j.unit * m.n) AS support,
    stored.count::float8 / stored.a AS confidence,
    m.count / e AS lift,
    (m.count - e) / m.n AS leverage,
    (m.a - e) / nullif((stored.a - stored.count) / j.unit, 0) AS conviction,
    p.since, p.since_number, r.antecedent_cluster, r.consequent_cluster, p.value
FROM sluice_internal.{{prefix}}rule_unpacked r
JOIN sluice_internal.{{prefix}}published j ON j.{{owner}} = r.{{owner}} AND (r.set_id IS NULL) = (j.set_id IS NULL)
    AND (r.set_id > 0 OR pg_table_is_visible(0))
LEFT JOIN sluice_internal.{{prefix}}joined_pattern p ON p.id = r.pattern_id AND p.{{owner}} = r.{{owner}}
LEFT JOIN sluice_internal.{{prefix}}joined_pattern x
    ON x.id = r.antecedent_id AND x.{{owner}} = r.{{owner}} AND x.is_maximal IS NOT TRUE
LEFT JOIN sluice_internal.{{prefix}}joined_pattern y
    ON y.id = r.consequent_id AND y.{{owner}} = r.{{owner}} AND y.is_maximal IS NOT TRUE,
LATERAL (SELECT coalesce(r.count, p.count) AS count,
                coalesce(r.antecedent_count, x.count + r.antecedent_offset) AS a) stored,
LATERAL (SELECT stored.count / j.unit AS count, stored.a / j.unit AS a,
                coalesce(r.consequent_count, y.count + r.consequent_offset) / j.unit AS b,
                j.baskets - r.baskets_before AS n) m,
LATERAL (SELECT CASE WHEN r.antecedent_cluster IS NULL OR r.has_lift
                     THEN coalesce(nullif(r.overlap, 0), m.a * m.b) / m.n END AS e) e;
