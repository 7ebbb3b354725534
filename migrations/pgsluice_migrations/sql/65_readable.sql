-- What the current role may see.
--
-- The right to a job is PostgreSQL's own: SELECT on the job's *gate*, a sequence with no other use, or on `every_job`.
-- So it follows membership, renaming, DROP OWNED and dumps as any grant does. Views call no function of ours, as
-- that would need a further right, which a role such as pg_read_all_data lacks.

-- By result set's id, whether the role holds its job's gate.
CREATE OR REPLACE VIEW sluice_internal.open_sets AS
SELECT ARRAY(
    SELECT id = ANY (ARRAY(SELECT s.id FROM sluice_internal.result_set s WHERE s.job_id IN (
        SELECT job_id FROM sluice_internal.gate WHERE has_sequence_privilege(sequence, 'SELECT'))))
    -- The planner would take a series for 1,000 rows, and charge each look-up in a view for them.
    FROM unnest(array_fill(0, ARRAY[(SELECT coalesce(max(id), 0) FROM sluice_internal.result_set)])) WITH ORDINALITY u(zero, id)
) AS is_open;

-- `readable_<table>` has the rows of a table of results that the role may see.
--
-- A security barrier would keep a filter such as `items @> '{tea}'`, and every join, from the table's indexes. Without
-- one, a reader's condition may run in the same scan as ours, and the planner puts the cheaper first. So ours is made
-- of parts that it counts as free, with no operator or function for each row. Among equals, the view's own goes first.
DO $$
DECLARE
    t record;
BEGIN
    FOR t IN SELECT relname, attname FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
             WHERE relnamespace = 'sluice_internal'::regnamespace AND relkind = 'r'
               AND attname = CASE relname WHEN 'result_set' THEN 'id' ELSE 'set_id' END LOOP
        EXECUTE format($view$
            CREATE OR REPLACE VIEW sluice_internal.readable_%1$s AS SELECT * FROM sluice_internal.%1$s
            WHERE CASE WHEN (SELECT has_sequence_privilege('sluice_internal.every_job'::regclass, 'SELECT')) THEN true
                       WHEN (SELECT is_open FROM sluice_internal.open_sets)[%2$s] THEN true END IS NOT NULL
        $view$, t.relname, t.attname);
    END LOOP;
END $$;

-- The jobs whose keys and raw values the role may see: it could read them in every row of the source itself, and of
-- each joined table.
CREATE OR REPLACE VIEW sluice_internal.open_source AS
SELECT j.id AS job_id FROM sluice_internal.job j
WHERE has_table_privilege('sluice_internal.rejected'::regclass, 'SELECT') OR (
    -- The planner takes an array for 10 rows and JSON for 100, which would have it compile each query of ours.
    SELECT bool_and((
        SELECT has_schema_privilege(n.oid, 'USAGE') AND NOT row_security_active(c.oid)
            AND (has_table_privilege(c.oid, 'SELECT') OR has_column_privilege(c.oid, attnum, 'SELECT'))
        FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace LEFT JOIN pg_attribute ON attrelid = c.oid AND attname = part[3]
        WHERE nspname = part[1] AND relname = part[2]) IS TRUE)
    FROM unnest((j.plan ->> 'reads')::text[]) name, CAST(parse_ident(name) AS name[]) part
) AND EXISTS (
    SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE nspname = (parse_ident(j.source))[1]::name AND relname = (parse_ident(j.source))[2]::name
      -- A view must also give every role the same rows.
      AND (c.relkind <> 'v' OR c.oid = (j.plan ->> 'source_id')::oid AND NOT EXISTS (
          SELECT FROM pg_class v WHERE v.oid = ANY ((j.plan ->> 'relations')::oid[]) AND v.relkind = 'v' AND (
              pg_get_viewdef(v.oid) ~ '\m(CURRENT_ROLE|(CURRENT_|SESSION_|SYSTEM_)?USER)\M'
              OR EXISTS (
                  SELECT FROM pg_options_to_table(v.reloptions), pg_rewrite w
                  JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = w.oid
                  WHERE CASE option_name WHEN 'security_invoker' THEN option_value::boolean END
                    AND w.ev_class = v.oid AND d.refclassid = 'pg_class'::regclass AND d.refobjid <> v.oid
                    AND (row_security_active(d.refobjid) OR NOT has_table_privilege(d.refobjid, 'SELECT'))))
      ) AND NOT EXISTS (
          SELECT FROM pg_proc WHERE oid = ANY ((j.plan ->> 'functions')::oid[]) AND provolatile <> 'i'
            AND (pronamespace <> 'pg_catalog'::regnamespace OR proname ~ '^(current_|session_|pg_has_|has_)'))));
