-- Checks on a job's options that need no catalog. Each message names the option and what would be right.

-- A dump of the schemas alone has no row in alembic_version. It does have this.
CREATE OR REPLACE FUNCTION sluice_internal.revision()
RETURNS text LANGUAGE sql IMMUTABLE
RETURN '{{revision}}';

CREATE OR REPLACE FUNCTION sluice_internal.refuse(message text, VARIADIC arguments text[] DEFAULT '{}')
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE invalid_parameter_value USING MESSAGE = format(message, VARIADIC arguments);
END $$;

CREATE OR REPLACE FUNCTION sluice_internal.check_max_age(max_age text, time_type text)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    is_date boolean := time_type ~ '^(date|timestamp)';
    fits boolean;
BEGIN
    IF max_age IS NULL THEN
        RETURN;
    ELSIF time_type IS NULL THEN
        PERFORM sluice_internal.refuse('max_age needs time_column');
    END IF;
    BEGIN
        -- As an interval, a bare 90 would be seconds.
        fits := CASE WHEN is_date THEN max_age ~ '[[:alpha:]:]' AND max_age::interval > '0' AND max_age::interval <= '1000 years'
                     ELSE max_age::numeric > 0 AND max_age::numeric < 1e300 END;
    EXCEPTION WHEN data_exception THEN
        fits := false;
    END;
    IF NOT fits THEN
        PERFORM sluice_internal.refuse('max_age must be %s, not %L', CASE WHEN is_date
            THEN 'an interval above 0, such as ''90 days''' ELSE 'a number above 0, as the job''s time is a number' END, max_age);
    END IF;
END $$;

CREATE OR REPLACE FUNCTION sluice_internal.check_terms(terms text[], peaks numeric[])
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF terms IS NULL AND peaks IS NULL THEN
        RETURN;
    ELSIF (array_ndims(terms) = 1 AND array_ndims(peaks) = 1 AND cardinality(terms) = cardinality(peaks)
           AND cardinality(terms) <= 100) IS NOT TRUE THEN
        PERFORM sluice_internal.refuse(
            'terms and peaks go together, as lists of the same length (1 to 100), '
            'such as ''{Low,High}'' and ''{1,10}''');
    ELSIF (SELECT count(DISTINCT t COLLATE "C") FROM unnest(terms) t WHERE btrim(t) <> '') < cardinality(terms) THEN
        PERFORM sluice_internal.refuse('terms must all differ, and none may be blank: %s', terms::text);
    ELSIF EXISTS (
        SELECT FROM (SELECT p, lag(p) OVER (ORDER BY i) FROM unnest(peaks) WITH ORDINALITY u(p, i)) s
        WHERE p IS NULL OR p - p <> 0 OR p <= lag
    ) THEN
        PERFORM sluice_internal.refuse('peaks must be finite numbers that rise: %s', peaks::text);
    END IF;
END $$;

CREATE OR REPLACE VIEW sluice_internal.kind(name, fuzzy, timed, graph) AS VALUES {{kinds}};

-- What each kind allows for each option, as the option is declared.
CREATE OR REPLACE VIEW sluice_internal.option_rule AS
SELECT * FROM ROWS FROM (jsonb_to_recordset({{option_rules}}) AS (
    name text, kind text, is_taken boolean, is_required boolean,
    "least" numeric, above boolean, most numeric, choices text[], wanted text));

CREATE OR REPLACE FUNCTION sluice_internal.check_options(j sluice_internal.job)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    given jsonb := jsonb_strip_nulls(to_jsonb(j));
BEGIN
    PERFORM sluice_internal.refuse('kind must be %s, not %L', wanted, j.kind)
    FROM sluice_internal.option_rule WHERE name = 'kind' AND (j.kind = ANY (choices)) IS NOT TRUE;
    PERFORM sluice_internal.refuse(problem, name, j.kind, wanted, value)
    FROM sluice_internal.option_rule o, jsonb_extract_path_text(given, name) value, nullif(CASE
        WHEN value IS NULL THEN CASE WHEN is_required THEN 'a job of kind %2$s needs %1$s' END
        WHEN NOT is_taken AND given -> name <> 'false' THEN '%s is not an option of kind %s: leave it out, or reset it'
        WHEN value <> ALL (choices) OR CASE WHEN o.least IS NOT NULL THEN
            value::numeric < o.least OR above AND value::numeric = o.least OR value::numeric > most END
        THEN '%1$s must be %3$s, not %4$s' END, '') problem
    WHERE o.kind = j.kind AND problem IS NOT NULL;
    PERFORM sluice_internal.refuse('%s must be a flat list without NULL, not %s', name, given ->> name)
    FROM unnest('{exclude_items,targets,ignore_fields}'::text[]) name
    WHERE given -> name @> 'null' OR jsonb_typeof(given -> name -> 0) = 'array';
    PERFORM sluice_internal.refuse(problem, j.kind, j.watch::text, j.joins::text) FROM (VALUES
        (jsonb_typeof(j.watch) <> 'object', 'watch must be a JSON object such as {"orders": "id"}, not %2$s'),
        (jsonb_typeof(j.joins) <> 'object', 'joins must be a JSON object such as {"orders": "order_id"}, not %3$s'),
        (j.kind <> 'graph' AND j.item_column IS NULL AND j.attribute_column IS NULL,
         'a job of kind %s needs item_column, or attribute_column'),
        (j.targets = '{}', 'targets must name an item: leave it out, or reset it, to have all rules'),
        (j.targets && j.exclude_items, 'an item can''t be in both targets and exclude_items'),
        (j.customer_column IS NOT NULL AND j.shards > 1, 'customer_column needs one shard, which holds all of a customer''s baskets'),
        (j.language IS NOT NULL AND j.graph_format <> 'text', 'language needs graph_format text'),
        (j.keep_names AND j.graph_format <> 'text', 'keep_names needs graph_format text'),
        (j.theme_count IS NOT NULL AND j.graph_format <> 'text', 'theme_count needs graph_format text'),
        (j.content_words AND j.graph_format NOT IN ('conllu', 'text'), 'content_words needs graph_format conllu'),
        (j.ignore_fields IS NOT NULL AND j.graph_format <> 'document', 'ignore_fields needs graph_format document')
    ) p(is_wrong, problem) WHERE is_wrong;
    PERFORM sluice_internal.refuse('%s is about items, so it needs item_column', name)
    FROM unnest('{label_column,quantity_column,category_column,available_column,fold_items}'::text[]) name
    WHERE j.item_column IS NULL AND given -> name <> 'false';
    -- The views show these as float8.
    PERFORM sluice_internal.refuse('%s must be within 1e-300 and 1e300 in size', name)
    FROM jsonb_each(given) o(name, value), jsonb_path_query(value, '$ ? (@.type() == "number")') number
    WHERE number::numeric <> 0 AND abs(number::numeric) NOT BETWEEN 1e-300 AND 1e300 AND name NOT IN ('plan', 'watch', 'joins');
    PERFORM sluice_internal.check_terms(j.terms, j.peaks);
    PERFORM sluice_internal.next_time('schedule', j.schedule, 'UTC', now()),
            sluice_internal.next_time('rebuild_schedule', j.rebuild_schedule, 'UTC', now());
END $$;

-- The zone's name as the catalog spells it. Offsets are refused: POSIX reads UTC+2 as two hours west.
CREATE OR REPLACE FUNCTION sluice_internal.zone_name(zone text)
RETURNS text LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    known text := (SELECT name FROM pg_timezone_names
                   WHERE lower(name) = lower(zone) AND name !~ '^(posix|right|localtime)' LIMIT 1);
BEGIN
    IF known IS NULL THEN
        PERFORM sluice_internal.refuse('timezone must be a name such as Europe/Berlin or UTC, not %L', zone);
    END IF;
    RETURN known;
END $$;
