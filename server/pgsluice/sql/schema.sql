-- installed: No row if our schemas aren't there; else whether this role may use the private one.
SELECT has_schema_privilege(n.oid, 'USAGE') FROM pg_catalog.pg_class JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
WHERE nspname = 'sluice_internal' AND relname = 'alembic_version'

-- revision: That of the tables.
SELECT max(version_num) FROM sluice_internal.alembic_version

-- defined_revision: That of the functions and views, which any role can read.
SELECT substring(pg_get_function_sqlbody(oid) FROM '\d+') FROM pg_catalog.pg_proc
WHERE pronamespace = 'sluice_internal'::regnamespace AND proname = 'revision'

-- foreign_dependents: What of the user's would go with our schemas: objects outside that use them, and tables or views put inside.
WITH ours AS (
    SELECT d.classid, d.objid FROM pg_depend d
    WHERE d.refclassid = 'pg_namespace'::regclass
      AND d.refobjid IN ('sluice'::regnamespace, 'sluice_internal'::regnamespace)
), used AS (
    SELECT * FROM ours
    UNION ALL
    SELECT 'pg_type'::regclass, c.reltype FROM ours JOIN pg_class c ON ours.classid = 'pg_class'::regclass AND c.oid = objid
), found AS (
    SELECT o.type, o.identity
    FROM pg_depend d JOIN used ON (d.refclassid, d.refobjid) = (used.classid, used.objid),
         pg_identify_object(d.classid, d.objid, 0) o
    WHERE d.deptype = 'n' AND o.identity !~ '(^|\s)sluice(_internal)?\.' AND o.identity !~ '^pgsluice_\w+ on '
    UNION
    SELECT 'relation', oid::regclass::text FROM pg_class
    WHERE relnamespace = 'sluice'::regnamespace AND relkind IN ('r', 'p', 'm', 'f', 'v') AND relname <> ALL (%s)
)
SELECT string_agg(regexp_replace(type || ' ' || identity, '^rule "_RETURN" on', 'view'), ', ') FROM found

-- act_as_owner: What an upgrade makes must belong to the role that the servers use, even if a superuser runs it.
SELECT format('SET LOCAL ROLE %%s', nspowner::regrole) FROM pg_namespace WHERE nspname = 'sluice_internal'

-- turn_holder: Who holds the lock for changing the schemas.
SELECT pid, usename FROM pg_locks JOIN pg_stat_activity USING (pid)
WHERE locktype = 'advisory' AND granted AND (classid, objid, objsubid) = (%s, 0, 2) AND database = datid
  AND datname = current_database()

-- wait_for_runs: Take every job's run lock, if this revision has them.
SELECT format('LOCK TABLE %%s IN EXCLUSIVE MODE', lease) FROM to_regclass('sluice_internal.lease') lease WHERE lease IS NOT NULL

-- lock_against_autovacuum: On our tables, and on those that have our triggers.
SELECT format('LOCK TABLE ONLY %%s IN SHARE UPDATE EXCLUSIVE MODE', oid::regclass) FROM pg_class
WHERE relkind = 'r' AND pg_has_role(relowner, 'USAGE') AND (relnamespace = 'sluice_internal'::regnamespace OR oid IN (
    SELECT tgrelid FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid WHERE pronamespace = 'sluice_internal'::regnamespace))

-- grants: The rights to give again after an upgrade, which starts from none.
WITH ours AS (SELECT oid, nspowner AS owner, nspacl FROM pg_namespace WHERE nspname IN ('sluice', 'sluice_internal')),
views AS (SELECT oid FROM pg_class WHERE relnamespace = 'sluice'::regnamespace AND relname = ANY (%(views)s)),
held AS (
    SELECT o.*, a.*, a.grantee::regrole AS role, EXISTS (
        SELECT FROM pg_default_acl, aclexplode(defaclacl) d
        WHERE defaclrole = o.owner AND defaclnamespace IN (0, o.schema) AND defaclobjtype = o.type
          AND (d.grantee, d.privilege_type) = (a.grantee, a.privilege_type)) AS is_default
    FROM (
        SELECT 'ON SCHEMA ' || oid::regnamespace, 'n'::"char", oid, owner, nspacl, false FROM ours
        UNION ALL
        SELECT format('ON FUNCTION %%s.%%I', pronamespace::regnamespace, proname), 'f', ours.oid, owner, proacl,
            proname IN ('recommend', 'next_items', 'baskets', 'history')
        FROM pg_proc JOIN ours ON ours.oid = pronamespace
        UNION ALL
        SELECT concat(part, ' ON ', c.oid::regclass), CASE relkind WHEN 'S' THEN 'S'::"char" ELSE 'r' END, ours.oid, owner,
            acl, c.oid IN (TABLE views) OR relname ~ '^(every_job|gate_\d+)$'
        FROM pg_class c JOIN ours ON ours.oid = relnamespace, LATERAL (
            SELECT NULL, relacl UNION ALL SELECT format('(%%I)', attname), attacl FROM pg_attribute WHERE attrelid = c.oid
        ) p(part, acl)
    ) o(object, type, schema, owner, acl, is_for_reading), aclexplode(acl) a
    WHERE grantee NOT IN (0, owner)
), kept AS (
    -- Earlier releases let default privileges through. Those go, unless they serve a role that was let in on purpose.
    SELECT * FROM held h
    WHERE NOT is_default OR to_regclass('sluice_internal.every_job') IS NOT NULL
       OR is_for_reading AND privilege_type IN ('SELECT', 'EXECUTE')
          AND grantee IN (SELECT grantee FROM held WHERE object = 'ON SCHEMA sluice' AND NOT is_default)
), earlier AS (
    -- They also had no rights by job. Whoever could read results, if only through another view, could read all.
    WITH RECURSIVE theirs(oid) AS (
        TABLE views
        UNION
        SELECT ev_class FROM theirs JOIN pg_depend ON refclassid = 'pg_class'::regclass AND refobjid = theirs.oid
        JOIN pg_rewrite w ON classid = 'pg_rewrite'::regclass AND w.oid = objid
    )
    SELECT role FROM kept WHERE is_for_reading AND privilege_type IN ('SELECT', 'EXECUTE')
    UNION
    SELECT grantee::regrole FROM (TABLE theirs EXCEPT TABLE views) t JOIN pg_class c USING (oid), aclexplode(relacl)
    WHERE relkind = 'v' AND privilege_type = 'SELECT' AND grantee NOT IN (0, relowner)
)
SELECT format('GRANT %%s %%s TO %%s %%s', privilege_type, object, role, CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
FROM kept
UNION ALL
SELECT format('GRANT SELECT ON sluice_internal.every_job TO %%s', role) FROM earlier
WHERE to_regclass('sluice_internal.every_job') IS NULL
UNION ALL
-- A role that has every view gets the new ones too.
SELECT format('SELECT sluice_internal.let_in(%%L, %%L)', role,
    bool_or(object = 'ON FUNCTION sluice.recommend') AND array_agg(object) FILTER (WHERE privilege_type = 'SELECT')
        @> ARRAY(SELECT ' ON ' || oid::regclass FROM views))
FROM kept GROUP BY role HAVING bool_or(is_for_reading AND type = 'f')

-- hollow_views: Make each public view rest on nothing. It keeps its columns, its grants and the user's views on it.
SELECT format('CREATE OR REPLACE VIEW %%s AS SELECT %%s', c.oid::regclass, string_agg(
    format('NULL::%%s %%s AS %%I', format_type(atttypid, atttypmod),
           'COLLATE ' || nullif(attcollation, 0)::regcollation, attname), ', ' ORDER BY attnum))
FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
WHERE relnamespace = 'sluice'::regnamespace AND relname = ANY (%(views)s) GROUP BY c.oid

-- drop_definitions: The private functions and views, and the public functions whose parameters change.
WITH functions AS (
    SELECT oid, prosqlbody IS NOT NULL AS is_bound,
        prorettype IN (SELECT reltype FROM pg_class WHERE relkind = 'v') AS needs_view,
        pronamespace = 'sluice_internal'::regnamespace
        OR proname IN ('create_job', 'alter_job', 'grant_read') AS goes
    FROM pg_proc
    WHERE pronamespace = 'sluice_internal'::regnamespace AND prorettype <> 'trigger'::regtype
       OR pronamespace = 'sluice'::regnamespace AND (proname IN ('create_job', 'alter_job', 'grant_read')
           OR proname IN ('recommend', 'next_items', 'baskets', 'history', 'leading_rules', 'news')
              AND prosqlbody IS NOT NULL)
)
-- Without CASCADE, nothing of the user's goes along. Views and bound functions use each other, so those are emptied first.
SELECT format('CREATE OR REPLACE FUNCTION %%s(%%s) RETURNS %%s LANGUAGE plpgsql AS ''BEGIN END''',
              oid::regproc, pg_get_function_arguments(oid), pg_get_function_result(oid))
FROM functions WHERE is_bound
UNION ALL
SELECT 'DROP FUNCTION ' || oid::regprocedure FROM functions WHERE goes AND needs_view
UNION ALL
SELECT 'DROP VIEW ' || string_agg(oid::regclass::text, ', ') FROM pg_class
WHERE relnamespace = 'sluice_internal'::regnamespace AND relkind = 'v'
UNION ALL
SELECT 'DROP FUNCTION ' || string_agg(oid::regprocedure::text, ', ') FROM functions WHERE goes AND NOT needs_view

-- clear_signatures: Have each job's next run rebuild, and keep its published terms.
UPDATE sluice_internal.job_state SET signature = NULL RETURNING job_id

-- drop_orphans: Triggers and gates that serve no job, as a dump without rows restores them, and what they have queued.
SELECT format('DROP FUNCTION %%s CASCADE', oid::regprocedure) FROM pg_proc
WHERE pronamespace = 'sluice_internal'::regnamespace AND prorettype = 'trigger'::regtype
  AND proname NOT IN (SELECT 'capture_' || id FROM sluice_internal.capture)
UNION ALL
SELECT 'SELECT sluice_internal.deliver(), sluice_internal.drop_unused_gates(); '
    'DELETE FROM sluice_internal.change WHERE job_id NOT IN (SELECT id FROM sluice_internal.job)'
