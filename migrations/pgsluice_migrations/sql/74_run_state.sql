-- What a run reads first. Planning these queries takes longer than running them, and PL/pgSQL keeps its plans,
-- also behind a pooler.

CREATE OR REPLACE VIEW sluice_internal.job_to_run AS
SELECT j.*, p.choice,
    (SELECT json_object_agg(f.item, json_build_array(f.terms, f.peaks::text[]))
     FROM sluice_internal.fixed_terms f WHERE f.job_id = j.id) AS fixed_terms
FROM sluice_internal.job_in_force j JOIN sluice_internal.published p ON p.job_id = j.id;

CREATE OR REPLACE FUNCTION sluice_internal.load_job(job integer)
RETURNS SETOF sluice_internal.job_to_run LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN QUERY SELECT * FROM sluice_internal.job_to_run WHERE id = job;
END $$;

CREATE OR REPLACE VIEW sluice_internal.run_state AS
SELECT s.*, r.set_id, r.baskets, r.patterns, r.rules, r.events,
    r.window_moves_at <= now() AS window_moves, now() AS now, sluice_internal.last_skip() <> s.skips_seen AS overflowed,
    j.fingerprint = sluice_internal.fingerprint(j) AS plan_holds, pg_backend_pid() AS pid,
    coalesce(j.timezone, 'UTC') AS timezone, j.filter_path
FROM sluice_internal.job_state s JOIN sluice_internal.job j ON j.id = s.job_id JOIN sluice_internal.published r USING (job_id);

-- It has no SET, which would undo the setting of `begin_work`.
CREATE OR REPLACE FUNCTION sluice_internal.lock_state(job integer)
RETURNS SETOF sluice_internal.run_state LANGUAGE plpgsql AS $$
BEGIN
    PERFORM sluice_internal.begin_work(job);
    RETURN QUERY SELECT * FROM sluice_internal.run_state WHERE job_id OPERATOR(pg_catalog.=) job;
END $$;
