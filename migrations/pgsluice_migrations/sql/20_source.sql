-- A job's source as the catalog has it: its name, its columns and their values.

-- The qualified name of a relation, looked up as the user's session would.
CREATE OR REPLACE FUNCTION sluice_internal.qualified(option text, name text, path text)
RETURNS text LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    relation regclass;
    found_as pg_class;
BEGIN
    PERFORM set_config('search_path', path, true);
    BEGIN
        relation := pg_catalog.to_regclass(name);
    EXCEPTION WHEN invalid_name OR syntax_error OR feature_not_supported THEN
        NULL;
    END;
    IF relation IS NULL THEN
        relation := pg_catalog.to_regclass(pg_catalog.quote_ident(name));
    END IF;
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
    SELECT * INTO found_as FROM pg_class WHERE oid = relation;
    IF (found_as.relkind IN ('r', 'p', 'v', 'm', 'f')) IS NOT TRUE THEN
        PERFORM sluice_internal.refuse('%s: there is no table or view %s', option, name);
    ELSIF found_as.relpersistence = 't' THEN
        PERFORM sluice_internal.refuse('%s: %s is temporary, so no server could read it', option, name);
    ELSIF NOT has_table_privilege(relation, 'SELECT') THEN
        PERFORM sluice_internal.refuse('%s: role %s needs the right to SELECT from %s', option, current_user, name);
    END IF;
    RETURN format('%s.%I', found_as.relnamespace::regnamespace, found_as.relname);
END $$;

-- A JSON object whose keys name relations, with those qualified.
CREATE OR REPLACE FUNCTION sluice_internal.qualified_keys(option text, entries jsonb, path text)
RETURNS jsonb LANGUAGE sql
RETURN (SELECT jsonb_object_agg(sluice_internal.qualified(option, key, path), value) FROM jsonb_each(entries));

CREATE OR REPLACE FUNCTION sluice_internal.bare_name(relation regclass)
RETURNS text LANGUAGE sql STABLE
RETURN (SELECT relname::text COLLATE "default" FROM pg_class WHERE oid = relation);

CREATE OR REPLACE FUNCTION sluice_internal.column_names(relation regclass)
RETURNS text[] LANGUAGE sql STABLE
RETURN ARRAY(SELECT attname::text COLLATE "default" FROM pg_attribute
             WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped ORDER BY attnum);

-- The names in an option's list. A column's own name may hold a comma.
CREATE OR REPLACE FUNCTION sluice_internal.listed(relation regclass, names text)
RETURNS text[] LANGUAGE sql STABLE
RETURN CASE WHEN names = ANY (sluice_internal.column_names(relation)) THEN ARRAY[names]
            ELSE regexp_split_to_array(btrim(names), '\s*,\s*') END;

-- A column, as a JSON object. It has:
--   name; base, the name of its type under any domains; type, that type as SQL; scale, if it is a numeric;
--   element, the name of an array's element type; virtual; equals, the type's equality operator;
--   and canonical, a format for text that is equal just where values are, or null if we know of none.
CREATE OR REPLACE FUNCTION sluice_internal.column_of(relation regclass, option text, name text)
RETURNS jsonb LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    a pg_attribute;
    t pg_type;
BEGIN
    SELECT * INTO a FROM pg_attribute WHERE attrelid = relation AND attname = name AND attnum > 0 AND NOT attisdropped;
    IF NOT FOUND THEN
        PERFORM sluice_internal.refuse('%s: %s has no column "%s"; its columns are %s', option, relation::text, name,
                                       array_to_string(sluice_internal.column_names(relation), ', '));
    END IF;
    SELECT * INTO t FROM pg_type WHERE oid = a.atttypid;
    WHILE t.typtype = 'd' LOOP
        a.atttypmod := t.typtypmod;
        SELECT * INTO t FROM pg_type WHERE oid = t.typbasetype;
    END LOOP;
    RETURN jsonb_build_object(
        'name', name,
        'base', t.typname,
        'element', (SELECT e.typname FROM pg_type e WHERE e.oid = t.typelem AND t.typcategory = 'A'),
        'virtual', a.attgenerated = 'v',
        'type', format('%s.%I', t.typnamespace::regnamespace, t.typname),
        'scale', CASE WHEN t.typname = 'numeric' AND a.atttypmod > 0 THEN (a.atttypmod - 4) & 2047 END,
        'equals', format('OPERATOR(%s.=)',
                         CASE t.typname WHEN 'citext' THEN t.typnamespace::regnamespace ELSE 'pg_catalog' END),
        'canonical', CASE
            WHEN EXISTS (SELECT FROM pg_collation WHERE oid = a.attcollation AND NOT collisdeterministic) THEN NULL
            WHEN t.typname = 'numeric' THEN 'pg_catalog.trim_scale({})::text'
            WHEN t.typname IN ('float4', 'float8') THEN '({}::float8 + 0)::text'  -- minus zero is zero
            WHEN t.typname = 'citext' THEN 'pg_catalog.lower({}::text COLLATE "default")'
            WHEN t.typtype = 'e' OR t.typname IN (
                'int2', 'int4', 'int8', 'oid', 'text', 'varchar', 'bpchar', 'name', 'uuid', 'bool', 'bytea', 'date',
                'time', 'timetz', 'timestamp', 'timestamptz', 'inet', 'cidr', 'macaddr', 'macaddr8') THEN '{}::text'
        END);
END $$;

-- Those of a list, as a JSON array.
CREATE OR REPLACE FUNCTION sluice_internal.columns_of(relation regclass, option text, names text)
RETURNS jsonb LANGUAGE sql STABLE STRICT
RETURN (SELECT jsonb_agg(sluice_internal.column_of(relation, option, name)) FROM unnest(sluice_internal.listed(relation, names)) name);

-- Refuse columns that make no sense together.
CREATE OR REPLACE FUNCTION sluice_internal.check_roles(j sluice_internal.job, columns jsonb)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM sluice_internal.refuse('"%s" is named in %s: give it one use', name, string_agg(role || '_column', ' and '))
    FROM unnest('{item,category,attribute,segment}'::text[]) role, jsonb_array_elements(columns -> role) c,
        jsonb_extract_path_text(c, 'name') name
    GROUP BY name HAVING count(*) > 1;
    PERFORM sluice_internal.refuse(
        '%s_column has one value for a row, and item_column is an array of several items: leave one of them out', role)
    FROM unnest('{label,value}'::text[]) role WHERE columns ? role AND columns #>> '{item,0,element}' IS NOT NULL;
    IF columns -> 'attribute' = '[]' AND (columns -> 'passed_over' = '[]' OR NOT columns ?| '{item,graph}') THEN
        PERFORM sluice_internal.refuse('attribute_column: * finds no column that has no other use%s',
                                       '. ' || sluice_internal.passed_over(columns -> 'passed_over'));
    ELSIF (SELECT fuzzy FROM sluice_internal.kind WHERE name = j.kind) AND j.quantity_column IS NULL
          AND NOT columns @? '$.attribute[*] ? (@.base like_regex "^(int[248]|float[48]|numeric|money)$")' THEN
        PERFORM sluice_internal.refuse('a job of kind %s needs quantity_column, or a number in attribute_column', j.kind);
    END IF;
END $$;

-- The columns of every option, by the option's name without `_column`, checked for their use.
-- With `*`, it also has what `star_columns` gives.
CREATE OR REPLACE FUNCTION sluice_internal.job_columns(j sluice_internal.job)
RETURNS jsonb LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    integers CONSTANT text := 'int[248]';
    numbers CONSTANT text := 'int[248]|float[48]|numeric';
    source regclass := j.source;
    o record;
    is_star boolean;
    named jsonb;
    types text;
    used text[];
    result jsonb := '{}';
BEGIN
    FOR o IN SELECT * FROM (VALUES
        ('basket', j.basket_column, '.*', NULL),
        ('item', j.item_column, '[^,]*', 'one column'),
        ('label', j.label_column, '[^,]*', 'one column'),
        ('graph', j.graph_column, 'text|varchar|bpchar|citext|jsonb?', 'one column of text or JSON'),
        ('quantity', j.quantity_column, numbers || '|money', 'one column of numbers'),
        ('time', j.time_column, format('%s|date|timestamp(tz)?|date, (time(tz)?|interval|%s)', numbers, integers),
         'a date, timestamp or number, or a date and a time of day'),
        ('category', j.category_column, '(?!(.*, )?(_|jsonb?(,|$))).*', 'columns with one value each'),
        ('value', j.value_column, format('(%1$s|money)(, (%1$s|money))?', numbers), 'one column of numbers, or two to multiply'),
        ('segment', j.segment_column, '[^_,][^,]*', 'one column with one value'),
        ('customer', j.customer_column, '[^_,][^,]*', 'one column with one value'),
        ('available', j.available_column, numbers || '|bool', 'one column of booleans or numbers'),
        ('attribute', j.attribute_column, '.*', NULL)
    ) AS o(role, names, pattern, wanted) WHERE names IS NOT NULL LOOP
        is_star := o.role = 'attribute' AND btrim(o.names) = '*';
        named := (SELECT jsonb_agg(sluice_internal.joined_column(source, j.joins, o.role || '_column', name)) FROM unnest(
            CASE WHEN is_star THEN sluice_internal.column_names(source) ELSE sluice_internal.listed(source, o.names) END) name);
        types := (SELECT string_agg(c ->> 'base', ', ') FROM jsonb_array_elements(named) c);
        IF types !~ format('^(%s)$', o.pattern) THEN
            PERFORM sluice_internal.refuse('%s_column must be %s, but "%s" is %s', o.role, o.wanted, o.names, types);
        END IF;
        IF is_star THEN
            -- A column that holds the key of a joined table has a use.
            used := sluice_internal.names_in(jsonb_build_array(result, jsonb_path_query_array(
                sluice_internal.links_to(sluice_internal.tables_in(result), source, j.joins), '$[*] ? (@.parent == $name).holders',
                jsonb_build_object('name', sluice_internal.bare_name(source)))));
            named := (SELECT coalesce(jsonb_agg(c), '[]') FROM jsonb_array_elements(named) c WHERE c ->> 'name' <> ALL (used));
            result := result || sluice_internal.star_columns(
                j, sluice_internal.deciding_columns(NULL, result -> 'basket', source, j.joins), named);
        ELSE
            result := result || jsonb_build_object(o.role, named);
        END IF;
    END LOOP;
    PERFORM sluice_internal.check_roles(j, result);
    IF (SELECT timed FROM sluice_internal.kind WHERE name = j.kind) AND j.time_column IS NULL THEN
        IF jsonb_array_length(result -> 'basket') > 1 OR result #>> '{basket,0,base}' !~ format('^%s$', integers) THEN
            PERFORM sluice_internal.refuse(
                'a job of kind %s needs time_column, or else one integer basket_column to give the order', j.kind);
        END IF;
        result := result || jsonb_build_object('time', result -> 'basket');
    END IF;
    BEGIN
        EXECUTE (SELECT 'EXPLAIN SELECT ORDER BY ' || string_agg('NULL::' || (c ->> 'type'), ', ')
                 FROM jsonb_array_elements(result -> 'basket') c);
    EXCEPTION WHEN undefined_function THEN
        PERFORM sluice_internal.refuse('basket_column must be of a type that can be compared: %s', SQLERRM);
    END;
    RETURN result;
END $$;

-- The names in any nesting of what `column_of` gives; NULL for none.
CREATE OR REPLACE FUNCTION sluice_internal.names_in(columns jsonb)
RETURNS text[] LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp
RETURN (SELECT array_agg(name #>> '{}') FROM jsonb_path_query(columns, 'strict $.**.name', silent => true) name);

-- Whether a value can be read as UTF-8. A database in another encoding may hold bytes that stand for no character.
CREATE OR REPLACE FUNCTION sluice_internal.is_text(value text)
RETURNS boolean LANGUAGE plpgsql IMMUTABLE STRICT AS $$
BEGIN
    PERFORM pg_catalog.convert_to(value, 'UTF8');
    RETURN true;
EXCEPTION WHEN character_not_in_repertoire OR untranslatable_character THEN
    RETURN false;
END $$;

-- A value as a message can show it: cut short, and with escapes if it is no text.
CREATE OR REPLACE FUNCTION sluice_internal.excerpt(value text, longest integer)
RETURNS text LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp
RETURN (SELECT CASE WHEN sluice_internal.is_text(part) THEN part ELSE encode(convert_to(part, 'SQL_ASCII'), 'escape') END
        FROM left(value, longest) part) || CASE WHEN length(value) > longest THEN '...' ELSE '' END;
