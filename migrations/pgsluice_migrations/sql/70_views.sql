-- The public views. Tables hold counts, and measures are derived here, so a new basket rewrites few rows.
--
-- Users' own views rest on these. So each lists its columns by name, and a new one goes at the end.
--
-- A view shows a role only its jobs, by joining `published`. `90_rights.sql` makes it a security barrier, unless it says
-- otherwise. Then each table whose columns it shows must be read through `readable_<table>`. So must those of a
-- UNION ALL at a view's top, as the planner takes that apart, barrier or not.
--
-- A query on one job should read only that job's rows, but through a join the planner can't tell how many those are.
--   * Most tables understate a result set's rows (n_distinct of set_id), so it takes their index. Those without a bound
--     do so only mildly, or a user's join of two views would compare every row with every other.
--   * Rules and patterns have their job's name, and join by it. So `job = 'shop'` reaches each table as a constant.
--   * The rules' name has statistics, so only a large job gets parallel workers. The patterns' has none, so a job is
--     always a small share there, and its rules' sides are hashed.
--   * The name comes last in their indexes. To find a job takes a pass over one, which is about a millisecond for a million
--     rows, but looks dear. Else the planner would do it for each row of a join: beside a look-up by item, or in place
--     of one by id, as it takes a job that is newer than the statistics for one row.

-- The result set for all baskets, of each job that the role may read.
CREATE OR REPLACE VIEW sluice_internal.published AS
SELECT s.job_id, s.job_name AS job, s.job_name, s.id AS set_id, s.baskets, s.ignored_lines, s.patterns, s.rules, s.min_support,
    s.min_count, s.max_length, s.max_basket_size, s.choice, s.left_out_baskets, s.ignored_for, s.unit::float8 AS unit, s.events,
    s.window_start, s.window_start_number, s.window_moves_at, s.spellings, s.return_baskets, s.partner_baskets,
    s.oldest_time, s.newest_time, s.oldest_time_number, s.newest_time_number
FROM sluice_internal.readable_result_set s WHERE s.segment IS NULL;

-- And those of its segments. One too small for any pattern is little more than a value of single rows, and has no name.
CREATE OR REPLACE VIEW sluice_internal.segment_published AS
SELECT s.job_name AS job, CASE WHEN s.baskets >= 5 THEN s.segment END AS segment, s.id AS set_id, s.baskets,
    s.unit::float8 AS unit
FROM sluice_internal.readable_result_set s WHERE s.segment IS NOT NULL;

-- Items with the number that is in their pack, and whether they are on offer.
CREATE OR REPLACE VIEW sluice_internal.item_unpacked AS
SELECT i.*, coalesce(k.count[{{place}}], 0)::bigint AS count,
    i.is_available AND (SELECT o.is_silent FROM sluice_internal.offer o WHERE o.id = i.id) IS NOT TRUE AS on_offer
FROM sluice_internal.readable_item i LEFT JOIN sluice_internal.item_pack k ON k.id = {{pack}};

-- What a job's notice says beside what its last run noted.
CREATE OR REPLACE VIEW sluice_internal.warning AS
SELECT id AS job_id, 0 AS place, plan ->> 'passed_over' AS text FROM sluice_internal.job WHERE plan ->> 'passed_over' IS NOT NULL
UNION ALL
SELECT s.job_id, 1, format(
    '%s rejected, and left out until mended. sluice.rejected says which and why, to a role that may read the source.',
    count(*) || CASE count(*) WHEN 1 THEN ' basket or graph is' ELSE ' baskets or graphs are' END)
FROM sluice_internal.rejected r JOIN sluice_internal.result_set s ON s.id = r.set_id GROUP BY s.job_id
UNION ALL
SELECT job_id, 2, format(
    'The rebuild at %s UTC found that the updated results had drifted from the source: %s differed. '
    'They are right again, but a change had been missed: check for a function that is wrongly marked IMMUTABLE.',
    to_char(drifted_at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI'),
    drifted_baskets || CASE drifted_baskets WHEN 1 THEN ' basket or graph' ELSE ' baskets or graphs' END)
FROM sluice_internal.job_state WHERE drifted_at > now() - interval '7 days'
UNION ALL
SELECT id, 3, format('Each change to %s makes the next run read everything, although it is in watch: %s.',
    plan ->> 'unproven_watch',
    coalesce(plan ->> 'wrong_watch', 'the view does not show that its rows affect only the basket with their key'))
FROM sluice_internal.job WHERE plan ->> 'unproven_watch' IS NOT NULL
UNION ALL
SELECT job_id, 4, format('A whole table is scanned to find a few of its rows. To avoid that: %s;',
    string_agg(k.statement, '; ' ORDER BY k.statement))
FROM sluice_internal.missing_index k JOIN sluice_internal.job j ON j.id = k.job_id JOIN pg_class c ON c.oid = k.relation
JOIN sluice_internal.result_set s USING (job_id)
-- A small table is read as quickly as an index.
WHERE s.segment IS NULL AND s.baskets >= 1000 AND (c.oid = (j.plan ->> 'source_id')::oid OR c.relkind = 'p' OR c.relpages > 100)
GROUP BY job_id;

CREATE OR REPLACE VIEW sluice.jobs AS
SELECT j.name AS job,
    CASE WHEN j.paused THEN 'paused' WHEN s.error IS NOT NULL THEN 'failed'
         WHEN s.checked_at IS NULL THEN 'waiting' ELSE 'ready' END AS state,
    -- BI tools stumble on jsonb and on unbounded numeric.
    j.kind, j.source, j.basket_column, j.item_column, j.label_column, j.quantity_column, j.time_column, j.filter,
    coalesce(j.watch::text, j.plan ->> 'watch') AS watch, coalesce(j.min_support, p.min_support)::float8 AS min_support,
    coalesce(chosen.min_count, j.min_count)::float8 AS min_count, j.min_confidence::float8,
    coalesce(chosen.max_length, j.max_length) AS max_length, j.max_consequent, j.max_results, j.exclude_items,
    -- Until its first run, a job of an earlier release has the results of a limit that it chose.
    coalesce(j.max_basket_size, CASE WHEN j.min_support IS NULL THEN p.max_basket_size END) AS max_basket_size,
    j.terms, j.peaks::float8[], j.term_count, j.strongest_only, j.alpha_cut::float8,
    j.graph_column, j.graph_format, j.hierarchy, j.schedule, j.rebuild_schedule, j.timezone,
    CASE WHEN j.plan ->> 'reread' IS NULL THEN 'triggers' ELSE 'reread' END AS capture,
    j.plan ->> 'reread' AS reread_reason,
    p.baskets, p.ignored_lines, p.patterns, p.rules,
    (SELECT coalesce(sum(coalesce(array_length(keys, 1), 1)), 0) FROM sluice_internal.change WHERE job_id = j.id)
        + (SELECT count(*) FROM sluice_internal.undelivered WHERE j.id = ANY (job_ids)) AS pending_changes,
    s.checked_at, s.refreshed_at, s.rebuilt_at,
    CASE WHEN j.paused THEN NULL WHEN j.version <> s.seen_version THEN now() ELSE s.next_run_at END AS next_run_at,
    CASE WHEN NOT j.paused THEN s.next_rebuild_at END AS next_rebuild_at,
    s.error,
    nullif(concat_ws(' ', s.notice, (
        SELECT string_agg(w.text, ' ' ORDER BY w.place) FROM sluice_internal.warning w WHERE w.job_id = j.id
    )), '') AS notice,
    p.left_out_baskets, p.ignored_for, j.min_support IS NULL AS self_tuning,
    j.category_column, j.attribute_column, j.fold_items, j.targets, j.value_column, j.max_age, j.segment_column,
    j.language, j.content_words, j.ignore_fields, p.window_start, p.window_start_number,
    CASE WHEN j.kind <> 'graph' THEN coalesce(j.shards, 1) END AS shards,
    p.return_baskets, s.findings_at, j.keep_names, j.joins::text, j.customer_column, j.available_column, j.theme_count,
    format('%s AS %I%s WHERE (%s)', j.source, coalesce(j.plan ->> 'alias', 'r'), j.plan ->> 'left_joins',
           coalesce(j.plan ->> 'filter', 'true')) AS read_from,
    p.oldest_time, p.newest_time, p.oldest_time_number, p.newest_time_number
FROM sluice_internal.job_in_force j JOIN sluice_internal.job_state s ON s.job_id = j.id
JOIN sluice_internal.published p USING (job_id)
LEFT JOIN LATERAL (SELECT p.min_count, p.max_length WHERE j.min_support IS NULL) chosen ON true;

-- Where the shards of each job that has the option were at its last change. Memory is that of the whole process.
CREATE OR REPLACE VIEW sluice_internal.shard AS
SELECT j.name AS job, f.shard, f.worker, f.baskets, f.memory
FROM sluice_internal.job j JOIN sluice_internal.job_state s ON s.job_id = j.id,
ROWS FROM (jsonb_to_recordset(s.shard_facts) AS (worker text, baskets bigint, memory bigint))
    WITH ORDINALITY f(worker, baskets, memory, shard);

CREATE OR REPLACE VIEW sluice.runs AS
SELECT j.job, r.id AS run_id, r.mode, r.status, r.started_at, r.finished_at, r.changed_baskets, r.error,
    CASE WHEN r.error IS NOT NULL AND r.job_id IN (TABLE sluice_internal.open_source)
         THEN coalesce(r.error_detail, r.error) END AS error_detail
FROM sluice_internal.run r JOIN sluice_internal.published j USING (job_id);

CREATE OR REPLACE VIEW sluice.segments AS
SELECT j.job, s.segment, s.baskets, s.patterns, s.rules, s.min_support::float8, s.min_count::float8, s.max_length
FROM sluice_internal.segment_published j JOIN sluice_internal.result_set s ON s.id = j.set_id
WHERE j.segment IS NOT NULL OR job_id = ANY (ARRAY(TABLE sluice_internal.open_source));

CREATE OR REPLACE VIEW sluice.items WITH (security_barrier = false) AS
SELECT j.job, i.item, i.label, i.count, i.count::float8 / nullif(j.baskets, 0) AS support, i.value,
    o.customers, o.repeat_share, o.repeat_days, o.last_seen,
    (SELECT i.on_offer FROM sluice_internal.job WHERE id = j.job_id AND kind <> 'graph') AS on_offer, o.last_seen_number,
    (SELECT array_agg(u.quantity ORDER BY u.share DESC, u.quantity)
     FROM sluice_internal.readable_sold_quantity s, unnest(s.quantities, s.shares) u(quantity, share)
     WHERE s.id = i.id AND u.share >= 0.1) AS usual_quantities
FROM sluice_internal.item_unpacked i JOIN sluice_internal.published j USING (set_id)
-- DISTINCT ON keeps this a look-up, and unlike OFFSET lets the planner leave it out where it isn't needed.
LEFT JOIN LATERAL (SELECT DISTINCT ON (id) * FROM sluice_internal.readable_offer WHERE id = i.id) o ON o.id = i.id;

CREATE OR REPLACE VIEW sluice.rejected AS
SELECT j.job, r.key, r.error
FROM sluice_internal.rejected r JOIN sluice_internal.published j USING (set_id)
WHERE j.job_id = ANY (ARRAY(TABLE sluice_internal.open_source));

CREATE OR REPLACE VIEW sluice.terms WITH (security_barrier = false) AS
SELECT j.job, t.item, t.term, t.position, t.peak
FROM sluice_internal.readable_term t JOIN sluice_internal.published j USING (set_id);

-- The test with @> repeats the join. It lets a filter on one item use the index on patterns' items.
-- So does the last test. Items have no statistics, and it tells the planner that such a filter leaves about one.
CREATE OR REPLACE VIEW sluice.pattern_items WITH (security_barrier = false) AS
SELECT j.job, p.id AS pattern_id, i.item, i.label, p.terms[u.place] AS term
FROM sluice_internal.readable_pattern p
JOIN sluice_internal.published j USING (job_name)
CROSS JOIN LATERAL unnest(p.items) WITH ORDINALITY AS u(item, place)
JOIN sluice_internal.readable_item i ON i.set_id = j.set_id AND i.item = u.item AND p.items @> ARRAY[i.item]
    AND i.item || '' = u.item;

-- Its barrier also makes the planner count this as one table. Else a join with sluice.rules would pass
-- join_collapse_limit, and be planned in two halves of which one reads every rule.
CREATE OR REPLACE VIEW sluice.rule_items AS
SELECT i.job, r.id AS rule_id,
    CASE WHEN i.item = ANY (y.items) THEN 'consequent' ELSE 'antecedent' END AS side, i.item, i.label, i.term
FROM sluice_internal.rule r
JOIN sluice.pattern_items i USING (pattern_id)
LEFT JOIN sluice_internal.pattern y ON y.id = r.consequent_id
WHERE r.antecedent_cluster IS NULL;

CREATE OR REPLACE VIEW sluice.clusters WITH (security_barrier = false) AS
SELECT j.job, c.id AS cluster_id, c.description, c.size, c.cohesion, c.cohesion_exact
FROM sluice_internal.readable_cluster c JOIN sluice_internal.published j USING (set_id);

CREATE OR REPLACE VIEW sluice.cluster_links WITH (security_barrier = false) AS
SELECT j.job, l.parent_id, l.child_id
FROM sluice_internal.readable_cluster_link l JOIN sluice_internal.published j USING (set_id);

CREATE OR REPLACE VIEW sluice.cluster_members AS
SELECT j.job, m.cluster_id, m.graph
FROM sluice_internal.cluster_member m JOIN sluice_internal.cluster c ON c.id = m.cluster_id
JOIN sluice_internal.published j USING (set_id) WHERE j.job_id = ANY (ARRAY(TABLE sluice_internal.open_source));

CREATE OR REPLACE VIEW sluice.rule_events WITH (security_barrier = false) AS
SELECT j.job, e.run_id, e.happened_at, e.event, e.rule_id, e.antecedent, e.consequent
FROM sluice_internal.readable_rule_event e JOIN sluice_internal.published j USING (set_id);

-- See `82_baskets.sql` for why these are two.
CREATE OR REPLACE FUNCTION sluice_internal.leading_rules(job text, reader name)
RETURNS bigint[] LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce(leading_rules, '{}') FROM sluice_internal.job_id(job, reader) wanted
    LEFT JOIN sluice_internal.result_set ON job_id = wanted AND segment IS NULL
$$;

CREATE OR REPLACE FUNCTION sluice.leading_rules(job text)
RETURNS bigint[] LANGUAGE sql STABLE
RETURN sluice_internal.leading_rules(job, current_user);

COMMENT ON FUNCTION sluice.leading_rules IS 'The ids of a graph job''s most informative rules, the best first.';
