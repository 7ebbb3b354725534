-- The baskets behind any itemset. These read the source with the caller's rights, so a role that may read only the
-- results learns no key.
--
-- Such a role may not name anything in sluice_internal. So the public functions have bodies that were bound when
-- they were made, and `grant_read` lets it run the functions that they call. Nor can it pass those another role's name.

-- How to read a job's baskets: the query that its last rebuild noted, and the settings to run it under.
CREATE OR REPLACE FUNCTION sluice_internal.basket_reading(job text, reader name)
RETURNS jsonb LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    wanted integer := sluice_internal.job_id(job, reader);
    r record;
BEGIN
    SELECT k.graph, s.basket_query AS query, p.max_basket_size, j.filter_path, coalesce(j.timezone, 'UTC') AS zone,
        p.window_start, p.window_start_number, p.spellings, j.plan #>> '{columns,time,0,base}' AS time_type
    INTO r
    FROM sluice_internal.job j JOIN sluice_internal.kind k ON k.name = j.kind
    JOIN sluice_internal.job_state s ON s.job_id = j.id JOIN sluice_internal.published p USING (job_id)
    WHERE j.id = wanted;
    IF r.graph THEN
        PERFORM sluice_internal.refuse('job %L has graphs, not baskets: see sluice.cluster_members', job);
    ELSIF r.query IS NULL THEN
        PERFORM sluice_internal.refuse('job %L has not run yet', job);
    END IF;
    RETURN to_jsonb(r);
END $$;

-- The job's baskets that hold the items; with none, all. Being STABLE, two calls of one query see the same rows.
CREATE OR REPLACE FUNCTION sluice_internal.read_baskets(reading jsonb, items text[])
RETURNS TABLE (basket text, "time" timestamptz, size integer, time_number float8)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET TimeZone = 'UTC' SET jit = off
SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3 SET bytea_output = hex AS $$
DECLARE
    query text := format('SELECT basket, time, size, time_number FROM (%s) b WHERE size <= %s AND holds '
                         'AND coalesce(time >= %L, time_number >= %L, true)',
                         reading ->> 'query', coalesce(reading ->> 'max_basket_size', 'size'),
                         reading ->> 'window_start', reading ->> 'window_start_number');
    spellings jsonb := reading -> 'spellings';
BEGIN
    IF items IS NULL OR array_position(ARRAY(SELECT unnest(items)), NULL) IS NOT NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = 'items must be a list without NULL, such as ''{milk,tea}''';
    END IF;
    items := ARRAY(SELECT DISTINCT coalesce(spellings ->> u, u) COLLATE "C" FROM unnest(items) u);
    PERFORM set_config('TimeZone', reading ->> 'zone', true),
            set_config('search_path', coalesce(reading ->> 'filter_path', 'pg_catalog') || ', pg_temp', true);
    RETURN QUERY EXECUTE query USING items, spellings;
END $$;

-- Refuses a period that the job's time doesn't have. Returns its length if it is a number.
CREATE OR REPLACE FUNCTION sluice_internal.period_length(reading jsonb, period text)
RETURNS numeric LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    length numeric := nullif(substring(period FROM '^\s*(\d+\.?\d*)\s*$')::numeric, 0);
BEGIN
    IF reading ->> 'time_type' IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = 'a history needs a time: give the job a time_column';
    ELSIF (lower(period) IN ('hour', 'day', 'week', 'month', 'quarter', 'year')
           OR length IS NOT NULL AND reading ->> 'time_type' !~ '^(date|timestamp)') IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = format(
            'period must be hour, day, week, month, quarter or year, or a number if the job''s time is one, not %L', period);
    END IF;
    RETURN length;
END $$;

CREATE OR REPLACE FUNCTION sluice.baskets(job text, items text[])
RETURNS TABLE (basket text, "time" timestamptz, size integer, time_number float8) LANGUAGE sql
BEGIN ATOMIC
    SELECT basket, "time", size, time_number
    FROM sluice_internal.read_baskets(sluice_internal.basket_reading(job, current_user), items)
    ORDER BY 2, 4, 1;
END;

CREATE OR REPLACE FUNCTION sluice.history(job text, items text[], period text DEFAULT 'month')
RETURNS TABLE (period_start timestamptz, count bigint, baskets bigint, support float8, period_start_number float8)
LANGUAGE sql
BEGIN ATOMIC
    WITH asked AS MATERIALIZED (
        SELECT reading, sluice_internal.period_length(reading, period) AS length
        FROM sluice_internal.basket_reading(job, current_user) reading
    ), found AS MATERIALIZED (
        SELECT "time", time_number, false AS holds FROM asked, sluice_internal.read_baskets(reading, '{}')
        UNION ALL SELECT "time", time_number, true FROM asked, sluice_internal.read_baskets(reading, items)
    )
    SELECT date_trunc(period, "time", reading ->> 'zone'), count(*) FILTER (WHERE holds), count(*) FILTER (WHERE NOT holds),
        count(*) FILTER (WHERE holds) / count(*) FILTER (WHERE NOT holds)::float8,
        (floor(time_number::text::numeric / coalesce(length, usual, 1)) * coalesce(length, usual, 1))::float8
    FROM asked, found,
        -- A numeric time has no calendar. Without a length, a power of ten gives 4 to 40 periods.
        (SELECT 10 ^ floor(log(nullif(max(time_number) - min(time_number), 0)::numeric / 4)) AS usual FROM found) u
    GROUP BY 1, 5 ORDER BY 1, 5;
END;

COMMENT ON FUNCTION sluice.baskets IS 'The baskets that hold all these items. It reads the source with your rights.';
COMMENT ON FUNCTION sluice.history IS
    'The share of baskets that hold all these items, for each period. It reads the source with your rights.';
