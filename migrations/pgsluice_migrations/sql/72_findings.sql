-- The views of findings. As in every public view, a new column goes at the end.

CREATE OR REPLACE VIEW sluice.insights AS
SELECT r.job, r.rule_id, r.pattern_id, r.antecedent, r.consequent, r.antecedent_items, r.antecedent_terms,
    r.consequent_items, r.consequent_terms, r.antecedent_length, r.count, r.antecedent_count, r.consequent_count,
    r.baskets, r.expected_count, r.support, r.confidence, r.lift, r.leverage, r.conviction, r.since, r.since_number,
    r.antecedent_cluster, r.consequent_cluster, i.p_value, i.rank
FROM sluice_internal.insight i JOIN sluice.rules r USING (rule_id);

CREATE OR REPLACE VIEW sluice.trends AS
SELECT p.job, p.pattern_id, p.pattern, p.items, p.terms, t.onset, t.onset_number,
    t.support_before, t.support_after, t.p_value, t.rank
FROM sluice_internal.trend t JOIN sluice.patterns p USING (pattern_id);
