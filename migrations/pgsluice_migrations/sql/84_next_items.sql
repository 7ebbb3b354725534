-- What a customer will buy next. Their baskets are read with the caller's rights, as in `82_baskets.sql`.

CREATE OR REPLACE FUNCTION sluice_internal.customer_reading(job text, reader name)
RETURNS jsonb LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    reading jsonb := sluice_internal.basket_reading(job, reader);
    r record;
BEGIN
    SELECT j.customer_column, j.plan #>> '{columns,customer,0,type}' AS customer_type, s.customer_query AS query,
        s.id AS set_id, s.all_sales, s.half_life, s.coefficients
    INTO r
    FROM sluice_internal.job j JOIN sluice_internal.result_set s ON s.job_id = j.id AND s.segment IS NULL WHERE j.name = job;
    IF r.customer_column IS NULL THEN
        PERFORM sluice_internal.refuse('next_items needs customers: give job %L a customer_column', job);
    ELSIF r.query IS NULL OR r.coefficients IS NULL THEN
        PERFORM sluice_internal.refuse('job %L has not run yet with its customer_column', job);
    END IF;
    RETURN reading || to_jsonb(r);
END $$;

-- Each basket's items as the text of an array, and beside those its day and its time. NULL if there is none.
CREATE OR REPLACE FUNCTION sluice_internal.read_customer(
    reading jsonb, customer text, OUT baskets text[], OUT days float8[], OUT times timestamptz[])
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET TimeZone = 'UTC' SET jit = off
SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3 SET bytea_output = hex AS $$
DECLARE
    query text := format('SELECT array_agg(items::text), array_agg(day), array_agg(time) FROM (%s) b '
                         'WHERE cardinality(items) <= %s AND coalesce(time >= %L, day >= %L, true)',
                         reading ->> 'query', coalesce(reading ->> 'max_basket_size', '2147483647'),
                         reading ->> 'window_start', reading ->> 'window_start_number');
    spellings jsonb := reading -> 'spellings';
BEGIN
    -- What is blank, or no value of the column's type, is nobody that we know.
    BEGIN
        EXECUTE format('SELECT $1::%s', reading ->> 'customer_type') USING customer;
    EXCEPTION WHEN data_exception THEN
        RETURN;
    END;
    IF btrim(customer) <> '' THEN
        PERFORM set_config('TimeZone', reading ->> 'zone', true),
                set_config('search_path', coalesce(reading ->> 'filter_path', 'pg_catalog') || ', pg_temp', true);
        EXECUTE query INTO baskets, days, times USING customer, spellings;
    END IF;
END $$;

-- The miners' `offers/next_items.py` has the same features, and fits their coefficients. See `offers` for the settings.
CREATE OR REPLACE FUNCTION sluice_internal.next_offers(reading jsonb, baskets text[], days float8[], times timestamptz[], n integer)
RETURNS TABLE (item text, label text, probability float8, times_bought integer, last_bought timestamptz, due_at timestamptz,
               last_bought_number float8, due_number float8)
LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan
SET jit = off SET enable_seqscan = off SET enable_bitmapscan = off AS $$
#variable_conflict use_column
DECLARE
    result_set integer := reading -> 'set_id';
    all_sales float8 := reading -> 'all_sales';
    half_life float8 := reading -> 'half_life';
    c float8[] := translate(reading ->> 'coefficients', '[]', '{}');
    is_numbered boolean := reading ->> 'time_type' !~ '^(date|timestamp)';
    newest float8 := (SELECT max(day) FROM unnest(days) day);
    popular bigint[];
BEGIN
    IF (n > 0) IS NOT TRUE THEN
        RETURN;
    END IF;
    popular := sluice_internal.best_sellers(result_set, CASE WHEN baskets IS NULL THEN n ELSE greatest(n, 20) END, NULL, '{}');
    IF baskets IS NULL THEN
        RETURN QUERY
        SELECT i.item, i.label, o.sales / all_sales, 0, NULL::timestamptz, NULL::timestamptz, NULL::float8, NULL::float8
        FROM unnest(popular) WITH ORDINALITY b(id, place),
        LATERAL (SELECT item, label FROM sluice_internal.item i WHERE i.id = b.id OFFSET 0) i,
        LATERAL (SELECT sales FROM sluice_internal.offer o WHERE o.id = b.id OFFSET 0) o
        ORDER BY b.place;
        RETURN;
    END IF;

    RETURN QUERY
    WITH basket AS MATERIALIZED (
        SELECT items, day, time, weight, weight ^ 4 AS recent, 1 / cardinality(items)::float8 AS part
        FROM (SELECT listed::text[] COLLATE "C" AS items, day, time, 2 ^ greatest((day - newest) / half_life, -30) AS weight
              FROM unnest(baskets, days, times) b(listed, day, time) OFFSET 0) b
    ), own AS MATERIALIZED (
        SELECT item, count(*)::float8 AS times, sum(weight) AS lasting, sum(recent) AS recent, sum(part) AS parts
        FROM (SELECT unnest(items) AS item, weight, recent, part FROM basket) line GROUP BY item
    ), total AS MATERIALIZED (
        SELECT count(*)::float8 AS baskets, sum(weight) AS lasting, sum(recent) AS recent, ln(avg(cardinality(items)::float8)) AS size,
            ln(1.1 - (SELECT count(*) FROM own) / sum(cardinality(items))::float8) AS repeating
        FROM basket
    ), candidate AS (
        SELECT i.id, i.item, i.label
        FROM (SELECT item FROM own ORDER BY round(lasting * 1e9) DESC, item LIMIT greatest(n, 50)) leading_item,
        LATERAL (SELECT i.id, i.item, i.label FROM sluice_internal.item_unpacked i
                 WHERE i.item = leading_item.item COLLATE "default" AND i.set_id + 0 = result_set AND i.on_offer OFFSET 0) i
        UNION
        SELECT i.id, i.item, i.label FROM unnest(popular) b(id),
        LATERAL (SELECT id, item, label FROM sluice_internal.item i WHERE i.id = b.id OFFSET 0) i
    ), best AS (
        SELECT i.item, i.label, h.times, o.repeat_days,
            c[1] + c[2] * t.size + c[3] * ln(t.baskets) + c[4] * o.share + coalesce(
                c[5] + c[6] * ln(habit / (1 - habit)) + c[7] * ln(h.lasting / (t.lasting + 1) + 0.003)
                + (c[8] + c[9] / h.times) * ln(o.repeat_rate) + (c[10] + c[11] / h.times) * o.share
                + c[12] * t.size + c[13] * t.repeating + c[14] * ln(h.parts / h.times + 0.001), 0) AS score
        FROM total t, candidate i LEFT JOIN own h ON h.item = i.item COLLATE "C",
        LATERAL (SELECT ln(sales / all_sales + 1e-4) AS share, repeat_rate, repeat_days
                 FROM sluice_internal.offer o WHERE o.id = i.id AND sales > 0 OFFSET 0) o,
        LATERAL (SELECT (h.recent + 4 * o.repeat_rate) / (t.recent + 4) AS habit) own_rate
        ORDER BY score DESC, i.item COLLATE "C" LIMIT n
    )
    SELECT b.item, b.label, 1 / (1 + exp(-b.score)), coalesce(b.times, 0)::integer,
        bought.time, bought.time + make_interval(secs => 86400 * CASE WHEN NOT is_numbered THEN gap END),
        CASE WHEN is_numbered THEN bought.day END, CASE WHEN is_numbered THEN bought.day + gap END
    FROM best b, LATERAL (
        -- Until they have bought it on two days, the gap is that of all customers.
        SELECT max(time) AS time, max(day) AS day, coalesce(percentile_cont(0.5) WITHIN GROUP (ORDER BY gap), b.repeat_days) AS gap
        FROM (SELECT time, day, nullif(day - lag(day) OVER (ORDER BY day), 0) AS gap
              FROM basket WHERE b.item COLLATE "C" = ANY (items)) visit
    ) bought
    ORDER BY b.score DESC, b.item COLLATE "C";
END $$;

CREATE OR REPLACE FUNCTION sluice.next_items(job text, customer text, n integer DEFAULT 10)
RETURNS TABLE (item text, label text, probability float8, times_bought integer, last_bought timestamptz, due_at timestamptz,
               last_bought_number float8, due_number float8)
LANGUAGE sql
BEGIN ATOMIC
    SELECT o.* FROM sluice_internal.customer_reading(job, current_user) reading, sluice_internal.read_customer(reading, customer) c,
        sluice_internal.next_offers(reading, c.baskets, c.days, c.times, n) o;
END;

COMMENT ON FUNCTION sluice.next_items IS
    'The n items on offer that a customer will most likely buy on their next day here. It reads the source with your rights.';
