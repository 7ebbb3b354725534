-- The functions that users call to manage jobs.

CREATE OR REPLACE VIEW sluice_internal.job_in_force AS
SELECT id, name, paused, version, filter_sql, plan, generation,
    ARRAY(SELECT jsonb_object_keys(jsonb_strip_nulls(to_jsonb(job) - 'plan'))) AS given,
    {{in_force}}
FROM sluice_internal.job;

-- The id of a job that a role may read. A function with its owner's rights passes on who called it.
CREATE OR REPLACE FUNCTION sluice_internal.job_id(job text, reader name DEFAULT current_user)
RETURNS integer LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    found_id integer := (
        SELECT j.id FROM sluice_internal.job j LEFT JOIN sluice_internal.gate g ON g.job_id = j.id
        WHERE j.name = job AND (has_sequence_privilege(reader, g.sequence, 'SELECT')
                                OR has_sequence_privilege(reader, 'sluice_internal.every_job'::regclass, 'SELECT')));
BEGIN
    IF found_id IS NULL THEN
        RAISE undefined_object USING MESSAGE = format('there is no job %L', job);
    END IF;
    RETURN found_id;
END $$;

-- Only a hint: servers poll as well, since notifications don't pass through every pooler.
CREATE OR REPLACE FUNCTION sluice_internal.wake_servers()
RETURNS void LANGUAGE sql
RETURN pg_catalog.pg_notify('sluice_wake', '');

-- Set a job's options. `path` is the caller's search path, under which the given names are looked up.
-- What makes objects runs as the schemas' owner, so that servers can use a job that a superuser made.
CREATE OR REPLACE FUNCTION sluice_internal.configure(job integer, given jsonb, reset text[], path text)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    j sluice_internal.job;
    options text[] := ARRAY(SELECT jsonb_object_keys(given));
BEGIN
    given := (SELECT coalesce(jsonb_object_agg(key, value), '{}') FROM jsonb_each(given) WHERE value <> 'null');
    PERFORM sluice_internal.refuse('reset: there is no option %L; there are %s', name, array_to_string(options, ', '))
    FROM unnest(reset) name WHERE (name = ANY (options)) IS NOT TRUE;
    PERFORM sluice_internal.refuse('%s is both given and in reset', name) FROM unnest(reset) name WHERE given ? name;
    SELECT * INTO j FROM sluice_internal.job o WHERE id = job FOR NO KEY UPDATE;
    j := jsonb_populate_record(j, given || (SELECT coalesce(jsonb_object_agg(name, NULL::text), '{}') FROM unnest(reset) name));
    PERFORM sluice_internal.check_options(j);

    j.source := coalesce(sluice_internal.qualified('source', given ->> 'source', path), j.source);
    j.hierarchy := coalesce(sluice_internal.qualified('hierarchy', given ->> 'hierarchy', path), j.hierarchy);
    j.timezone := coalesce(sluice_internal.zone_name(given ->> 'timezone'), j.timezone);
    j.watch := CASE WHEN given ? 'watch' THEN sluice_internal.qualified_keys('watch', j.watch, path) ELSE j.watch END;
    j.joins := CASE WHEN given ? 'joins' THEN sluice_internal.qualified_keys('joins', j.joins, path) ELSE j.joins END;
    PERFORM sluice_internal.check_joins(to_regclass(j.source), j.joins);
    IF given ?| '{filter,source}' OR j.filter IS NULL THEN
        j.filter_sql := (sluice_internal.parse_filter(to_regclass(j.source), j.joins, j.filter, path, is_raw => true)).sql;
        -- That text can't name the operator behind NULLIF or IS DISTINCT FROM, so it is read under this path.
        j.filter_path := CASE WHEN j.filter IS NOT NULL THEN concat_ws(', ', 'pg_catalog', nullif(path, '')) END;
    END IF;

    UPDATE sluice_internal.job o SET version = version + 1, changed_at = now(), filter_sql = j.filter_sql, filter_path = j.filter_path,
        ({{names}}) = (SELECT {{names}} FROM (SELECT j.*) AS checked)
    WHERE id = job;
    PERFORM sluice_internal.prepare(job);
    PERFORM sluice_internal.check_max_age(max_age, plan #>> '{columns,time,0,base}') FROM sluice_internal.job o
    WHERE id = job;
    PERFORM sluice_internal.refuse('watch: %s', plan ->> 'wrong_watch') FROM sluice_internal.job o
    WHERE id = job AND plan ->> 'wrong_watch' IS NOT NULL AND given ?| '{watch,source,basket_column}';
    PERFORM sluice_internal.wake_servers();
END $$;

CREATE OR REPLACE FUNCTION sluice_internal.new_job(job text)
RETURNS integer LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    new_id integer;
BEGIN
    IF (btrim(job) <> '' AND length(job) <= 200) IS NOT TRUE THEN
        PERFORM sluice_internal.refuse('a job needs a name of 1 to 200 characters');
    END IF;
    INSERT INTO sluice_internal.job AS o (name) VALUES (job) ON CONFLICT DO NOTHING RETURNING id INTO new_id;
    IF NOT FOUND THEN
        RAISE duplicate_object USING MESSAGE = format('a job %L already exists: alter it, or drop it first', job);
    END IF;
    INSERT INTO sluice_internal.job_state (job_id) VALUES (new_id);
    INSERT INTO sluice_internal.lease VALUES (new_id);
    INSERT INTO sluice_internal.result_set (job_id, job_name) VALUES (new_id, job);
    RETURN new_id;
END $$;

-- These three keep the caller's search path, to pass it on. Their bodies are bound when they are made.
CREATE OR REPLACE FUNCTION sluice_internal.search_path()
RETURNS text LANGUAGE sql STABLE
RETURN array_to_string(ARRAY(SELECT quote_ident(name) FROM unnest(current_schemas(false)) name
                             WHERE NOT starts_with(name, 'pg_temp_')), ', ');

CREATE OR REPLACE FUNCTION sluice.create_job(name text, {{parameters}})
RETURNS void LANGUAGE sql
RETURN sluice_internal.configure(
    sluice_internal.new_job(name), jsonb_build_object({{arguments}}), NULL, sluice_internal.search_path());

CREATE OR REPLACE FUNCTION sluice.alter_job(name text, {{parameters}}, reset text[] DEFAULT NULL)
RETURNS void LANGUAGE sql
RETURN sluice_internal.configure(
    sluice_internal.job_id(name), jsonb_build_object({{arguments}}), reset, sluice_internal.search_path());

CREATE OR REPLACE FUNCTION sluice.pause_job(name text)
RETURNS void LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    UPDATE sluice_internal.job SET paused = true WHERE id = (SELECT sluice_internal.job_id($1));
$$;

CREATE OR REPLACE FUNCTION sluice.resume_job(name text)
RETURNS void LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    UPDATE sluice_internal.job SET paused = false, version = version + 1, changed_at = now()
    WHERE id = (SELECT sluice_internal.job_id($1));
    SELECT sluice_internal.wake_servers();
$$;

CREATE OR REPLACE FUNCTION sluice.drop_job(name text)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    job integer := sluice_internal.job_id(name);
    sets integer[];
    results regclass;
    tables regclass[];
BEGIN
    -- Let a run finish first. Dropping triggers locks the user's tables until we commit, so it comes last.
    DELETE FROM sluice_internal.lease WHERE job_id = job;
    PERFORM FROM sluice_internal.job_state WHERE job_id = job FOR UPDATE;
    sets := ARRAY(SELECT id FROM sluice_internal.result_set WHERE job_id = job);
    DELETE FROM sluice_internal.cluster_member
    WHERE cluster_id IN (SELECT id FROM sluice_internal.cluster WHERE set_id = ANY (sets));
    FOR results IN SELECT attrelid FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
                   WHERE attname = 'set_id' AND relkind = 'r' AND relnamespace = 'sluice_internal'::regnamespace LOOP
        EXECUTE format('DELETE FROM %s WHERE set_id = ANY ($1)', results) USING sets;
    END LOOP;
    DELETE FROM sluice_internal.snapshot WHERE job_id = job;
    DELETE FROM sluice_internal.snapshot_part WHERE job_id = job;
    DELETE FROM sluice_internal.heartbeat WHERE job_id = job;
    DELETE FROM sluice_internal.change WHERE job_id = job;
    tables := ARRAY(SELECT relation FROM sluice_internal.subscription WHERE job_id = job);
    DELETE FROM sluice_internal.job o WHERE id = job;
    PERFORM sluice_internal.drop_unused_gates();
    tables := ARRAY(SELECT unnest(tables) INTERSECT SELECT relation FROM sluice_internal.surplus ORDER BY 1);
    IF cardinality(tables) <= sluice_internal.few() THEN
        PERFORM sluice_internal.fit_patiently(tables);
    ELSE
        RAISE NOTICE 'the triggers on % tables stay until a server or `pgsluice run` has removed them, one at a time',
            cardinality(tables);
    END IF;
END $$;

-- Each call gets a run of its own: one that was queued before might start before the caller commits.
CREATE OR REPLACE FUNCTION sluice.refresh(name text, rebuild boolean DEFAULT false)
RETURNS bigint LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    job integer := sluice_internal.job_id(name);
    wanted text := CASE WHEN rebuild THEN 'rebuild' ELSE 'update' END;
    run_id bigint;
BEGIN
    -- A thousand waiting requests mean that nothing is serving them. Looking would endanger SERIALIZABLE callers.
    IF current_setting('transaction_isolation') <> 'serializable' THEN
        SELECT max(id) INTO run_id FROM sluice_internal.run
        WHERE job_id = job AND status = 'queued' AND mode = wanted HAVING count(*) >= 1000;
    END IF;
    IF run_id IS NULL THEN
        INSERT INTO sluice_internal.run (job_id, mode, status) VALUES (job, wanted, 'queued') RETURNING id INTO run_id;
    END IF;
    PERFORM sluice_internal.wake_servers();
    RETURN run_id;
END $$;

CREATE OR REPLACE FUNCTION sluice.set_terms(job text, item text, terms text[], peaks numeric[])
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    owner integer := sluice_internal.job_id(job);
BEGIN
    UPDATE sluice_internal.job j SET version = version + 1, changed_at = now()
    WHERE id = owner AND j.kind IN (SELECT name FROM sluice_internal.kind WHERE fuzzy);
    IF NOT FOUND THEN
        PERFORM sluice_internal.refuse('terms are for the fuzzy kinds, and job %L is of another', job);
    ELSIF item IS NULL THEN
        PERFORM sluice_internal.refuse('item must not be NULL');
    END IF;
    PERFORM sluice_internal.check_terms(terms, peaks);
    DELETE FROM sluice_internal.fixed_terms f WHERE f.job_id = owner AND f.item = set_terms.item;
    INSERT INTO sluice_internal.fixed_terms SELECT owner, item, terms, peaks WHERE terms IS NOT NULL;
    PERFORM sluice_internal.wake_servers();
END $$;

COMMENT ON FUNCTION sluice.create_job IS 'Make a job, and put its triggers in place.';
COMMENT ON FUNCTION sluice.alter_job IS 'Change the options given, and restore the defaults of those in reset.';
COMMENT ON FUNCTION sluice.pause_job IS 'Stop running a job. Its results stay, and changes are still noted.';
COMMENT ON FUNCTION sluice.resume_job IS 'Run a paused job again.';
COMMENT ON FUNCTION sluice.drop_job IS 'Remove a job with its triggers and results.';
COMMENT ON FUNCTION sluice.refresh IS 'Ask a server for a run now. Returns its run_id in sluice.runs.';
COMMENT ON FUNCTION sluice.set_terms IS 'Fix one item''s terms. With NULL for both lists, it gets the job''s again.';
