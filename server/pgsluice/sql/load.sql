-- table: Whether a relation is an ordinary table, and whether `load` made it.
SELECT relkind IN ('r', 'p'), c.oid IN (SELECT table_id FROM sluice_internal.loaded_table)
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = %s AND relname = %s

-- schema: Where a name finds its table, or else would make it.
SELECT coalesce((SELECT nspname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
                 WHERE c.oid = to_regclass(quote_ident(%s))), current_schema())

-- columns: Those of a relation, as the fields of a `TableColumn`.
SELECT a.attname, format_type(a.atttypid, a.atttypmod), format_type(base.id, NULL),
    CASE WHEN base.id = 'numeric'::regtype AND base.modifier >= 4 THEN (base.modifier - 4) & 2047 END,
    col_description(a.attrelid, a.attnum) IS NOT DISTINCT FROM %s, a.atthasdef OR a.attidentity <> '', a.attgenerated <> ''
FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid,
    LATERAL (SELECT coalesce(nullif(t.typbasetype, 0), t.oid), greatest(t.typtypmod, a.atttypmod)) base (id, modifier)
WHERE a.attrelid = %s::regclass AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum

-- create: A table, and the note that `load` made it.
CREATE TABLE {table} ({columns});
INSERT INTO sluice_internal.loaded_table (table_id) VALUES ({table_id})

-- forget_dropped: The records of tables that are gone, whose ids PostgreSQL may hand out again.
DELETE FROM sluice_internal.loaded_file WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = table_id);
DELETE FROM sluice_internal.loaded_table WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = table_id);
DELETE FROM sluice_internal.superseded_row WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = table_id)

-- forget: All the files of a table.
DELETE FROM sluice_internal.loaded_file WHERE table_id = {table_id};
DELETE FROM sluice_internal.superseded_row WHERE table_id = {table_id}

-- files: Those of a table.
SELECT digest, name, path, number FROM sluice_internal.loaded_file WHERE table_id = {table_id} ORDER BY number, name

-- rows_loaded: How many rows the files of a table had.
SELECT coalesce(sum(row_count), 0)::bigint FROM sluice_internal.loaded_file WHERE table_id = {table_id}

-- record: Note a file, and give the number for its rows. A file that is loaded again keeps its number.
INSERT INTO sluice_internal.loaded_file AS old (table_id, digest, name, path, row_count, number)
SELECT {table_id}, {digest}, {name}, {path}, {rows}, CASE WHEN {numbered} THEN coalesce({number}, max(number) + 1, 1) END
FROM sluice_internal.loaded_file WHERE table_id = {table_id}
ON CONFLICT (table_id, digest) DO UPDATE SET row_count = old.row_count + excluded.row_count, loaded_at = now()
RETURNING number

-- move: Note where a file is now, and that no other is there. Of a workbook, only the same sheet loses its place.
UPDATE sluice_internal.loaded_file SET path = CASE digest WHEN {digest} THEN {path} END,
    name = CASE digest WHEN {digest} THEN {name} ELSE name END
WHERE table_id = {table_id} AND (digest = {digest} OR path = {path} AND substr(digest, 65) = substr({digest}, 65))

-- remove: A file and its rows, also those that another file has superseded. It gives their number.
WITH record AS (DELETE FROM sluice_internal.loaded_file WHERE table_id = {table_id} AND digest = {digest}),
    superseded AS (DELETE FROM sluice_internal.superseded_row WHERE table_id = {table_id} AND file = {number} RETURNING 1),
    own AS (DELETE FROM {table} WHERE {file} = {number} RETURNING 1)
SELECT (SELECT count(*) FROM own) + (SELECT count(*) FROM superseded)

-- is_unique_in_each_file: Whether a key goes with one number of the counter. Rows of no known file may repeat it.
SELECT NOT EXISTS (SELECT FROM {table} WHERE {file} IS NOT NULL GROUP BY {file}, {key} HAVING min({counter}) <> max({counter}))

-- compare_by: Note the columns by which all files have been compared. It gives a row if those are new.
UPDATE sluice_internal.loaded_table SET compared_by = {columns}
WHERE table_id = {table_id} AND compared_by IS DISTINCT FROM {columns} RETURNING true

-- restore: Put back the rows that these files superseded, and give the files that they are of.
WITH back AS (
    DELETE FROM sluice_internal.superseded_row WHERE table_id = {table_id} AND later_file = ANY ({files}::integer[])
    RETURNING id, file, content
), inserted AS (
    INSERT INTO {table} ({columns}) OVERRIDING SYSTEM VALUE
    SELECT {columns} FROM (SELECT r.* FROM back, jsonb_populate_record(NULL::{table}, back.content) r ORDER BY back.id) r
)
SELECT DISTINCT file FROM back

-- lines: What the next three compare.
SELECT * FROM (
    SELECT {key}, coalesce({file}, 0), ctid, ROW({item})::text, ROW({quantity})::text, {time}
    FROM {table} WHERE num_nulls({needed}) = 0
) r({keys}, file, place, item, quantity, time)

-- has_shared_keys: Whether some key is in two files.
SELECT EXISTS (SELECT FROM ({lines}) line GROUP BY {keys} HAVING min(file) <> max(file))

-- spans: The first and last time in each file.
SELECT file, min(time), max(time) FROM ({lines}) line GROUP BY file ORDER BY file

-- supersede: Judge each basket against the next file that has its key. `loading/overlaps.py` gives the reasons.
WITH line AS NOT MATERIALIZED ({lines}), basket AS (
    -- By length first, so that T9 comes before T10.
    SELECT {keys}, file, dense_rank() OVER (ORDER BY length(ROW({keys})::text), {keys}) AS key,
        count(*) OVER (PARTITION BY {keys}) AS files, min(place) AS top, max(place) AS bottom
    FROM line GROUP BY {keys}, file
), file AS (
    SELECT file, count(*) AS baskets, min(key) AS low, max(key) AS high, min(top) AS top, max(bottom) AS bottom
    FROM basket GROUP BY file
), version AS (
    SELECT {keys}, key, file, top, bottom, min(time) AS first, max(time) AS last,
        array_agg(DISTINCT item) AS items, array_agg(ROW(item, quantity)::text ORDER BY item, quantity) AS lines,
        row_number() OVER (PARTITION BY key ORDER BY array_position({order}::integer[], file)) AS turn
    FROM basket JOIN line USING ({keys}, file) WHERE files > 1 GROUP BY {keys}, key, file, top, bottom
), shared AS (
    SELECT key, a.file, b.file AS later_file,
        -- Rows without a number may be of several files, and the later one may have only a part of the basket.
        (a.first BETWEEN b.first AND b.last AND (a.file <> 0 OR a.last <= b.last)) IS NOT FALSE AS same_time,
        a.items = b.items AS same_items, a.items <@ b.items AS has_its_items,
        a.lines = b.lines AS same_lines, a.lines <@ b.lines AS has_its_lines,
        (key = fa.high AND key = fb.low OR a.bottom = fa.bottom AND b.top = fb.top)
            AND 2 * cardinality(ARRAY(SELECT unnest(a.items) INTERSECT SELECT unnest(b.items)))
                < least(cardinality(a.items), cardinality(b.items)) AS goes_on,
        fa.low = fb.low AS same_start, greatest(fa.baskets, fb.baskets) AS baskets
    FROM version a JOIN version b USING (key) JOIN file fa ON fa.file = a.file JOIN file fb ON fb.file = b.file
    WHERE b.turn = a.turn + 1
), pair AS (
    SELECT file, later_file, bool_or(same_start) AS same_start, avg(same_time::integer) >= 0.5 AS same_times,
        count(*) = 1 AND bool_or(goes_on) AS is_cut,
        count(*) > 1 AND (bool_or(same_start) OR 2 * count(*) > min(baskets))
            AND avg((same_time AND same_items)::integer) < 0.5 AND NOT bool_and(same_time AND has_its_items) AS is_parallel,
        avg(has_its_lines::integer) >= 0.5 AS mostly_repeats,
        bool_or(same_time) OR count(*) > 2 AND avg(same_lines::integer) >= 0.5 AS overlap,
        ARRAY[file, later_file] && {fresh}::integer[] AS is_fresh
    FROM shared GROUP BY file, later_file
), judged AS (
    SELECT key, file, later_file, is_fresh AND NOT is_cut AND NOT is_parallel AND CASE
        WHEN {recurs} THEN mostly_repeats AND ({has_time} OR has_its_lines)
        ELSE same_time OR same_lines AND overlap END AS is_superseded
    FROM shared JOIN pair USING (file, later_file)
), gone AS (
    DELETE FROM {table} r USING judged JOIN version v USING (key, file)
    WHERE is_superseded AND coalesce(r.{file}, 0) = v.file AND ({key_columns}) = ({version_keys})
    RETURNING v.file, judged.later_file, to_jsonb(r.*) AS content
), kept AS (
    INSERT INTO sluice_internal.superseded_row (table_id, file, later_file, content) SELECT {table_id}, * FROM gone
)
SELECT file, later_file, is_fresh, is_parallel AND same_start AND NOT (same_times AND {has_time}),
    superseded, coalesce(lines, 0), together
FROM pair JOIN (
    SELECT file, later_file, count(*) FILTER (WHERE is_superseded) AS superseded, count(*) FILTER (WHERE NOT is_superseded) AS together
    FROM judged GROUP BY file, later_file) j USING (file, later_file)
LEFT JOIN (SELECT file, later_file, count(*) AS lines FROM gone GROUP BY file, later_file) g USING (file, later_file)
ORDER BY file, later_file
