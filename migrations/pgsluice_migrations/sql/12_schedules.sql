-- Schedules: intervals, and cron lines by cron's own rules. To check one is to ask for its next time.

-- The values that one field of a cron line allows.
CREATE OR REPLACE FUNCTION sluice_internal.cron_values(
    named text, field text, name text, first integer, last integer, words text[] DEFAULT '{}'
) RETURNS integer[] LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    piece text;
    parts text[];
    low integer;
    high integer;
    allowed integer[];
BEGIN
    FOREACH piece IN ARRAY string_to_array(field, ',') LOOP
        parts := regexp_match(piece, '^(?:\*|(\w+)(?:-(\w+))?)(?:/([0-9]{1,2}))?$');
        FOR i IN 1..2 LOOP
            parts[i] := coalesce((first + array_position(words, parts[i]) - 1)::text, parts[i]);
        END LOOP;
        IF concat(parts[1], ' ', parts[2]) ~ '^[0-9]{0,2} [0-9]{0,2}$' AND (parts[1] IS NOT NULL OR piece ~ '^\*(/[0-9]{1,2})?$') THEN
            low := coalesce(parts[1]::integer, first);
            high := coalesce(parts[2]::integer, CASE WHEN parts[3] IS NULL THEN parts[1]::integer END, last);
        ELSE
            low := NULL;
        END IF;
        -- Sunday is 0 or 7.
        high := CASE WHEN name = 'weekday' AND high = 0 AND low > 0 THEN 7 ELSE high END;
        IF (first <= low AND low <= high AND high <= last) IS NOT TRUE OR parts[3]::integer = 0 THEN
            PERFORM sluice_internal.refuse(
                '%s: the %s field takes *, values from %s to %s, rising ranges and steps', named, name, first::text, last::text);
        END IF;
        allowed := allowed || ARRAY(SELECT generate_series(low, high, coalesce(parts[3]::integer, 1)));
    END LOOP;
    RETURN allowed;
END $$;

-- A line's first match after a moment, in the session's time zone. `named` is what messages call the line.
CREATE OR REPLACE FUNCTION sluice_internal.next_match(named text, fields text[], after timestamptz)
RETURNS timestamptz LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    minutes integer[] := sluice_internal.cron_values(named, fields[1], 'minute', 0, 59);
    hours integer[] := sluice_internal.cron_values(named, fields[2], 'hour', 0, 23);
    days integer[] := sluice_internal.cron_values(named, fields[3], 'day', 1, 31);
    months integer[] := sluice_internal.cron_values(
        named, fields[4], 'month', 1, 12, '{jan,feb,mar,apr,may,jun,jul,aug,sep,oct,nov,dec}');
    weekdays integer[] := sluice_internal.cron_values(named, fields[5], 'weekday', 0, 7, '{sun,mon,tue,wed,thu,fri,sat}');
    -- Two restricted day fields are alternatives.
    needed integer := CASE WHEN fields[3] LIKE '*%' OR fields[5] LIKE '*%' THEN 2 ELSE 1 END;
    -- A fixed time that daylight saving skips runs right after the change, and one that it repeats runs once.
    is_fixed boolean := fields[1] NOT LIKE '*%' AND fields[2] NOT LIKE '*%';
    day date;
    match timestamptz;
BEGIN
    -- 29 February falls on each weekday within 40 years.
    FOR n IN 0..15000 LOOP
        day := after::date + n;
        CONTINUE WHEN date_part('month', day)::integer <> ALL (months) OR needed > (date_part('day', day)::integer = ANY (days))::integer
            + (ARRAY[date_part('dow', day), date_part('isodow', day)]::integer[] && weekdays)::integer;
        SELECT t INTO match
        FROM (SELECT t, t::timestamp AS clock,
                     max(t::timestamp) OVER (ORDER BY t ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS reached
              FROM generate_series(greatest(day::timestamptz, date_trunc('minute', after)) - interval '3 hours',
                                   (day + 1)::timestamptz + interval '3 hours', interval '1 minute') t) m,
             generate_series(CASE WHEN is_fixed THEN reached + interval '1 minute' ELSE clock END, clock, '1 minute') shown
        WHERE t > after AND shown::date = day
          AND date_part('hour', shown)::integer = ANY (hours) AND date_part('minute', shown)::integer = ANY (minutes)
        ORDER BY t LIMIT 1;
        IF FOUND THEN
            RETURN match;
        END IF;
    END LOOP;
    PERFORM sluice_internal.refuse('%s: none of those months has that day', named);
END $$;

-- When the schedule that `option` gives is next due after a moment.
CREATE OR REPLACE FUNCTION sluice_internal.next_time(option text, schedule text, zone text, after timestamptz)
RETURNS timestamptz LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp SET TimeZone = 'UTC' AS $$
DECLARE
    line text := lower(btrim(schedule, E' \t\r\n'));
    fields text[];
BEGIN
    PERFORM set_config('TimeZone', zone, true);
    line := coalesce('{"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@weekly": "0 0 * * 0",
                       "@monthly": "0 0 1 * *", "@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *"}'::jsonb ->> line, line);
    -- No interval has a bare number or a star as its second word.
    IF line ~ '^[-0-9*,/]+\s+[-0-9*,/]+\s' THEN
        fields := regexp_split_to_array(line, '\s+');
        IF cardinality(fields) <> 5 THEN
            PERFORM sluice_internal.refuse(
                '%s %L: a cron line has five fields (minute, hour, day, month, weekday)', option, schedule);
        END IF;
        RETURN sluice_internal.next_match(format('%s %L', option, schedule), fields, after);
    END IF;
    BEGIN
        IF schedule::interval > '0' AND schedule::interval <= '1000 years' THEN
            RETURN after + schedule::interval;
        END IF;
    EXCEPTION WHEN data_exception THEN
        NULL;
    END;
    PERFORM sluice_internal.refuse(
        '%s must be an interval above 0, such as ''5 minutes'', or a five-field cron line, '
        'such as ''0 3 * * *'' or ''@daily'', not %L', option, schedule);
END $$;
