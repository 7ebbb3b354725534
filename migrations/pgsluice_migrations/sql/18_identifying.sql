-- Columns that identify someone. `attribute_column => '*'` and `mine` pass them over.

CREATE OR REPLACE FUNCTION sluice_internal.given_names()
RETURNS text[] LANGUAGE sql IMMUTABLE
RETURN string_to_array(
    'aaron adam ahmed aisha alan alex alexander ali alice amanda amy ana andrea andrew angela ann anna anne anthony '
    'antonio barbara ben benjamin betty bob brian carl carlos carol catherine charles chen chloe chris christopher claire '
    'dan daniel dave david deborah diana donald donna edward elena elizabeth emily emma eric erik eva eve fatima frank '
    'gary george giulia grace hannah hans harry helen henry hiroshi ian ivan jack jacob james jan jane jason jean '
    'jennifer jessica joe john jose joseph joshua juan julia julie karen kate kenneth kevin laura lena linda lisa luca '
    'lucy luis marco margaret maria marie mark martin mary matthew melissa michael michelle mike mohammed muhammad nancy '
    'nicole nina noah olga oliver olivia omar patricia patrick paul pedro peter pierre priya rachel raj rebecca richard '
    'robert ruth ryan sam samuel sandra sara sarah scott sofia sophie stephen steven susan thomas tim tom wei william yuki zoe',
    ' ');

-- How a column or field identifies someone, or NULL. `vals` has each value once for each basket that holds it.
-- `form` is `number` if it would be cut into ranges, `parts` if it would be taken apart, or else `text`.
CREATE OR REPLACE FUNCTION sluice_internal.identifying(name text, form text, vals text[])
RETURNS text LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH named AS (
        SELECT word ~ (person || '_?(id|uuid|no|nr|num|number|key)$')
                OR word ~ '(^|_)(ssn|nino|social_security|passport|national_id|tax_id|iban|card_number|personnummer)(_n[a-z]*)?$'
                AS is_persons_number,
            word ~ '(^|_)(id|uuid|no|nr|num|number|key|ref|pin)$' AS is_key,
            word ~ '(^|_)((tele|cell|mobile)?phone|mobile|tel|telefon|fax|msisdn)(_|$)' AS is_phone,
            word ~ '(^|_)((first|last|full|given|family|middle|maiden|sur|fore|nick|user|screen)_?name|vorname|nachname)$'
                OR word ~ (person || '_?name$') AS is_name,
            word ~ (person || 's?$|^name$|_by$') AS is_person,
            word ~ '(^|_)(dob|birthday|birth_?date|date_of_birth)$' AS is_birthday,
            word ~ ('(^|_)(price|amount|total|sum|cost|value|revenue|sales|income|salary|balance|budget|spend|score|count'
                    '|quantity|size|bytes|weight|height|age|population|duration|date|day|time|timestamp|epoch|ts|at|ms)(_|$)') AS is_measure
        FROM lower(regexp_replace(regexp_replace(name, '([a-z])([A-Z])', '\1_\2', 'g'), '[^[:alnum:]]+', '_', 'g')) word,
            concat('(^|_)(customer|client|user|member|patient|person|personal|employee|student|account|contact|buyer|guest'
                   '|owner|holder|cashier|clerk|agent|assignee|author|manager|doctor|driver|salesperson|recipient)') person
    ), counted AS (
        SELECT btrim(v) COLLATE "default" AS v, count(*) AS n FROM unnest(vals) v WHERE btrim(v) <> '' GROUP BY 1
    ), seen AS (
        SELECT sum(n) AS total, count(*) AS different, sum(n) >= 20 AND count(*) >= 0.9 * sum(n) AS is_nearly_unique,
            sum(n) FILTER (WHERE v ~ '[^@\s]@[[:alnum:].-]+\.[[:alpha:]]{2}') / sum(n) AS emails,
            sum(n) FILTER (WHERE digits BETWEEN 7 AND 15 AND v !~ '^\d\d?[-.]\d\d?[-.]\d+$'
                           AND v ~ '^(\+\d[-\d .()]+|\(\d+\)[-\d .]+|0\d+[- /.][-\d .]+|\d{3}[- .]\d{2,3}[- .]\d{4})$') / sum(n) AS phones,
            sum(n) FILTER (WHERE v ~ '^(\d{1,3}\.){3}\d{1,3}(/32)?$') / sum(n) AS hosts,
            sum(n) FILTER (WHERE digits >= 9 AND v ~ '^([A-Z]{2})?\d+([- ]\d+)*$') / sum(n) AS accounts,
            sum(n) FILTER (WHERE digits > 0) / sum(n) AS codes,
            sum(n) FILTER (WHERE digits >= 6) / sum(n) AS long_numbers,
            sum(n) FILTER (WHERE v ~ '^[[:upper:]][^\s\d]*(,? [^\s\d]+){0,2},? [[:upper:]][^\s\d]*$') / sum(n) AS full_names,
            sum(n) FILTER (WHERE v ~ '^[^\s\d]+( [^\s\d]+){0,2}$'
                           AND lower(substring(v FROM '^(?:[^,]+, )?(\S+)')) = ANY (sluice_internal.given_names())) / sum(n) AS known_names,
            bool_and(v ~ '^\d+(\.0*)?$') AS is_whole, min(whole) AS least, max(whole) AS most,
            sum(n) FILTER (WHERE length(whole::text) = (
                SELECT length(substring(v FROM '^\d+')) AS l FROM counted GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 1)) / sum(n) AS same_length
        FROM counted, length(regexp_replace(v, '\D', '', 'g')) digits, CAST(substring(v FROM '^(\d+)(?:\.0*)?$') AS numeric) whole
    )
    SELECT CASE
        WHEN emails > 0.2 THEN 'e-mail addresses'
        WHEN form <> 'number' AND phones > 0.5 OR is_phone AND long_numbers > 0.5 THEN 'phone or personal numbers'
        WHEN form <> 'number' AND (is_name AND total > 0 OR different > 2 AND known_names > 0.3
                                   OR is_person AND different > 12 AND full_names > 0.8) THEN 'people''s names'
        WHEN is_birthday AND different > 2 THEN 'dates of birth'
        WHEN is_persons_number AND different > 2
            OR form <> 'number' AND different > 12 AND (accounts > 0.8 OR is_person AND codes > 0.8) THEN 'personal numbers'
        WHEN different > 12 AND hosts > 0.8 THEN 'network addresses'
        WHEN form = 'text' AND is_nearly_unique THEN 'nearly unique values'
        -- Measurements differ in length, and leave gaps.
        WHEN is_whole AND different > 12 AND (is_key AND is_nearly_unique OR NOT is_measure AND (
            same_length >= 0.8 AND most >= 1e7
            OR is_nearly_unique AND same_length = 1 AND least >= 1e5
            OR total > 50 AND different = total AND most - least + 1 = total)) THEN 'personal or serial numbers'
    END FROM named, seen
$$;

-- For each of these columns, as `column_of` gives them: how it identifies someone, going by the first rows, and
-- whether those have enough values to tell.
CREATE OR REPLACE FUNCTION sluice_internal.identifying_columns(relation regclass, keys jsonb, columns jsonb)
RETURNS TABLE (name text, reason text, is_clear boolean) LANGUAGE plpgsql STABLE STRICT
SET search_path = pg_catalog, pg_temp SET synchronize_seqscans = off SET jit = off AS $$
BEGIN
    IF columns = '[]' THEN
        RETURN;
    END IF;
    RETURN QUERY EXECUTE format(
        'SELECT name, sluice_internal.identifying(name, form, array_agg(value)), count(value) >= 20 '
        'FROM (SELECT DISTINCT ROW(%s)::text, v.* FROM (SELECT * FROM %s LIMIT %s) r, LATERAL (VALUES %s) v(name, form, value)) s '
        'GROUP BY name, form',
        (SELECT string_agg(format('r.%I', k ->> 'name'), ', ') FROM jsonb_array_elements(keys) k), relation,
        greatest(200, least(2000, 40000 / jsonb_array_length(columns))),
        (SELECT string_agg(format(
            '(%1$L, %2$L, (SELECT v FROM left(r.%1$I::text COLLATE "C", 500) v WHERE %3$s))', c ->> 'name',
            CASE WHEN c ->> 'base' ~ '^(int[248]|float[48]|numeric|money|bool)$' THEN 'number'
                 WHEN c ->> 'base' ~ '^jsonb?$' OR c ->> 'element' IS NOT NULL THEN 'parts' ELSE 'text' END,
            CASE getdatabaseencoding() WHEN 'UTF8' THEN 'true' ELSE 'sluice_internal.is_text(v)' END), ', ')
         FROM jsonb_array_elements(columns) c));
END $$;

-- The columns that `*` stands for, as `attribute` and `passed_over`. A job keeps each verdict, so that its columns
-- don't come and go with the data. One that had too few values to tell is not among the `judged`.
CREATE OR REPLACE FUNCTION sluice_internal.star_columns(j sluice_internal.job, keys jsonb, unused jsonb)
RETURNS jsonb LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH earlier AS (
        SELECT c ->> 'name' AS name, c ->> 'reason' AS reason
        FROM unnest('{judged,passed_over}'::text[]) role, jsonb_array_elements(j.plan -> 'columns' -> role) c
        WHERE (j.plan ->> 'source_id')::oid = j.source::regclass::oid
    ), candidate AS (
        SELECT c, c ->> 'name' AS name, place FROM jsonb_array_elements(unused) WITH ORDINALITY u(c, place)
        WHERE c ->> 'name' <> 'sluice_file'
    ), verdict AS (
        SELECT name, reason, true AS is_clear FROM earlier
        UNION ALL
        SELECT * FROM sluice_internal.identifying_columns(
            j.source::regclass, keys, (SELECT jsonb_agg(c) FROM candidate WHERE name NOT IN (SELECT name FROM earlier)))
    )
    SELECT jsonb_build_object(
        'attribute', coalesce(jsonb_agg(c ORDER BY place) FILTER (WHERE reason IS NULL), '[]'),
        'judged', coalesce(jsonb_agg(c ORDER BY place) FILTER (WHERE reason IS NULL AND is_clear), '[]'),
        'passed_over', coalesce(jsonb_agg(c || jsonb_build_object('reason', reason) ORDER BY place) FILTER (WHERE reason IS NOT NULL), '[]'))
    FROM candidate LEFT JOIN verdict USING (name)
$$;

-- Whether new rows show that one of the columns of `*` identifies someone, so that the job's plan must change.
CREATE OR REPLACE FUNCTION sluice_internal.has_new_identifier(j sluice_internal.job)
RETURNS boolean LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN EXISTS (SELECT FROM sluice_internal.identifying_columns(
        to_regclass(j.source), j.plan -> 'source_key', (
            SELECT jsonb_agg(c) FROM jsonb_array_elements(j.plan #> '{columns,attribute}') c
            WHERE NOT j.plan #> '{columns,judged}' @> jsonb_build_array(c))) WHERE reason IS NOT NULL);
EXCEPTION WHEN syntax_error_or_access_rule_violation OR data_exception THEN
    RETURN false;  -- The run will say what is wrong with the source.
END $$;

-- The sentence that names them. NULL if there are none.
CREATE OR REPLACE FUNCTION sluice_internal.passed_over(columns jsonb)
RETURNS text LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp
RETURN (SELECT 'Passed over, as they could identify someone: ' || string_agg(format('%s (%s)', c ->> 'name', c ->> 'reason'), ', ') || '.'
        FROM jsonb_array_elements(columns) c);
