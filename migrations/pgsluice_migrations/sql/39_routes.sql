-- What a job needs to hear of each table.
--
-- Each table that triggers can follow has a *route*: the `columns` that they queue, and the `table` whose columns
-- those stand for, `as` which. For a table in `watch`, that is the source. `capture/routes.py` follows them to baskets.
-- A role that is `looked_up`, such as a label in a joined table, has a route of its own, which leads to no basket.

-- The columns that are read of each table that stores rows of `root`, if those in `named` are read of that.
CREATE OR REPLACE FUNCTION sluice_internal.columns_read(root regclass, named text[], whole_rows boolean)
RETURNS TABLE (relation regclass, reads text[]) LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH behind AS MATERIALIZED (
        SELECT * FROM sluice_internal.relations_behind(root)
    ), used(top, name) AS MATERIALIZED (
        SELECT root::oid, unnest(named)
        UNION SELECT r.relation, r.name FROM behind v JOIN sluice_internal.view_reads r ON r.view = v.relation
    ), columns AS (
        SELECT b.relation, a.attname::text COLLATE "default" AS name, a.attgenerated = 'v' AS is_virtual,
            whole_rows OR (b.top::oid, a.attname::text COLLATE "default") IN (TABLE used) AS is_read
        FROM behind b JOIN pg_attribute a ON a.attrelid = b.relation AND a.attnum > 0 AND NOT a.attisdropped
        WHERE b.kind = 'r'
    )
    -- A trigger sees a virtual column as NULL, so any column might be the one that changed it.
    SELECT b.relation, coalesce(CASE WHEN bool_or(is_read AND is_virtual) THEN array_agg(DISTINCT name)
                                     ELSE array_agg(DISTINCT name) FILTER (WHERE is_read) END, '{}')
    FROM behind b LEFT JOIN columns USING (relation) WHERE b.kind = 'r' GROUP BY b.relation
$$;

-- The columns that a job reads by name: for the source (which has no `link`) and each joined table. The roles that
-- are `looked_up` count apart from the rest, whose role is NULL.
CREATE OR REPLACE FUNCTION sluice_internal.columns_named(source regclass, columns jsonb, links jsonb, filter_reads jsonb)
RETURNS TABLE (relation regclass, link jsonb, looked_up text, names text[])
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT t.relation, t.link, looked_up, ARRAY(SELECT DISTINCT unnest(array_agg(name) || sluice_internal.names_in(t.link -> 'key')) ORDER BY 1)
    FROM (SELECT source, NULL UNION ALL SELECT (l ->> 'relation')::regclass, l FROM jsonb_array_elements(links) l) t(relation, link),
    LATERAL (
        SELECT coalesce(c ->> 'column', c ->> 'name'), CASE WHEN role IN ('label', 'available') AND c ? 'table' THEN role END
        FROM jsonb_each(columns) r(role, listed), jsonb_array_elements(listed) c WHERE c -> 'table' IS NOT DISTINCT FROM t.link -> 'name'
        UNION ALL
        SELECT name, NULL FROM jsonb_to_recordset(filter_reads) f(relation oid, name text) WHERE f.relation = t.relation
        UNION ALL
        SELECT unnest(sluice_internal.names_in(CASE WHEN l = t.link THEN l -> 'key' ELSE l -> 'holders' END)), NULL
        FROM jsonb_array_elements(links) l WHERE l = t.link OR l ->> 'parent' = sluice_internal.bare_name(t.relation)
    ) named(name, looked_up)
    GROUP BY t.relation, t.link, looked_up
$$;

-- `source_key` has the source's `deciding_columns`. A joined table queues its key too, by which its lines are found.
CREATE OR REPLACE FUNCTION sluice_internal.routes_of(
    j sluice_internal.job, columns jsonb, source_key jsonb, links jsonb, filter_reads jsonb
) RETURNS jsonb LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce(jsonb_agg(jsonb_build_object(
        'relation', r.relation, 'table', sluice_internal.bare_name(n.relation), 'looked_up', looked_up,
        'columns', queued, 'as', coalesce(stand_for, queued)
    ) ORDER BY link IS NOT NULL, r.relation::text, looked_up), '[]')
    FROM sluice_internal.columns_named(j.source::regclass, columns, links, filter_reads) n, LATERAL (
        SELECT w.relation, w.columns, source_key FROM sluice_internal.watched(j, source_key) w WHERE link IS NULL
        UNION ALL
        SELECT n.relation, link -> 'key' || (
            SELECT coalesce(jsonb_agg(c), '[]') FROM jsonb_array_elements(
                sluice_internal.deciding_columns(link ->> 'name', columns -> 'basket', j.source::regclass, j.joins)) c
            WHERE looked_up IS NULL AND NOT link -> 'key' @> jsonb_build_array(c)
        ), NULL WHERE link IS NOT NULL
    ) r(relation, queued, stand_for)
$$;
