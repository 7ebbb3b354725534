-- The comments of all views and their columns, from `comments/`.
DO $$
DECLARE
    c record;
BEGIN
    FOR c IN
        WITH comments(view, name, text) AS (VALUES {{comments}})
        SELECT DISTINCT ON (v.oid, target) target, text
        FROM pg_class v JOIN comments ON comments.view IN (v.relname, '*')
        LEFT JOIN pg_attribute a ON a.attrelid = v.oid AND a.attname = comments.name,
        LATERAL (SELECT CASE WHEN name = 'view' THEN format('VIEW sluice.%I', v.relname)
                             ELSE format('COLUMN sluice.%I.%I', v.relname, name) END AS target) t
        WHERE v.relnamespace = 'sluice'::regnamespace AND (name = 'view' OR a.attname IS NOT NULL)
        ORDER BY v.oid, target, comments.view = '*'
    LOOP
        EXECUTE format('COMMENT ON %s IS %L', c.target, c.text);
    END LOOP;
END $$;
