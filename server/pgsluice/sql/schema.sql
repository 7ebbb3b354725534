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

-- wait_for_runs: Take every job's run lock.
SELECT pg_advisory_xact_lock(sluice_internal.lock_space('run'), id) FROM sluice_internal.job

-- lock_against_autovacuum: On our tables, and on those that have our triggers.
SELECT format('LOCK TABLE ONLY %%s IN SHARE UPDATE EXCLUSIVE MODE', oid::regclass) FROM pg_class
WHERE relkind = 'r' AND pg_has_role(relowner, 'USAGE') AND (relnamespace = 'sluice_internal'::regnamespace OR oid IN (
    SELECT tgrelid FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid WHERE pronamespace = 'sluice_internal'::regnamespace))

-- grants: The rights on our functions and private views; and `grant_read` for each role that has all that it gave.
WITH granted AS (
    SELECT format('FUNCTION %%s.%%I', pronamespace::regnamespace, proname) AS object, a.*
    FROM pg_proc, aclexplode(proacl) a
    WHERE pronamespace IN ('sluice'::regnamespace, 'sluice_internal'::regnamespace) AND grantee NOT IN (0, proowner)
    UNION ALL
    SELECT oid::regclass::text, a.* FROM pg_class, aclexplode(relacl) a
    WHERE relnamespace = 'sluice_internal'::regnamespace AND relkind = 'v' AND grantee NOT IN (0, relowner)
)
SELECT format('GRANT %%s ON %%s TO %%s %%s', privilege_type, object, grantee::regrole,
              CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
FROM granted
UNION ALL
SELECT format('SELECT sluice.grant_read(%%L)', pg_get_userbyid(grantee)) FROM granted g
WHERE object = 'FUNCTION sluice.recommend' AND NOT EXISTS (
    SELECT FROM pg_class WHERE relnamespace = 'sluice'::regnamespace AND relname = ANY (%(views)s)
      AND g.grantee NOT IN (SELECT grantee FROM aclexplode(relacl) WHERE privilege_type = 'SELECT'))

-- intact_jobs: Those whose triggers and source are as their plan expects.
SELECT id FROM sluice_internal.job j WHERE fingerprint = sluice_internal.fingerprint(j)

-- hollow_views: Make each public view rest on nothing. It keeps its columns, its grants and the user's views on it.
SELECT format('CREATE OR REPLACE VIEW %%s AS SELECT %%s', c.oid::regclass, string_agg(
    format('NULL::%%s %%s AS %%I', format_type(atttypid, atttypmod),
           'COLLATE ' || nullif(attcollation, 0)::regcollation, attname), ', ' ORDER BY attnum))
FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
WHERE relnamespace = 'sluice'::regnamespace AND relname = ANY (%(views)s) GROUP BY c.oid

-- drop_definitions: The private functions and views, and the two functions that have a parameter for each option.
WITH functions AS (
    SELECT oid, prosqlbody IS NOT NULL AS is_bound,
        prorettype IN (SELECT reltype FROM pg_class WHERE relkind = 'v') AS needs_view,
        pronamespace = 'sluice_internal'::regnamespace
        OR proname IN ('create_job', 'alter_job') AS goes
    FROM pg_proc
    WHERE pronamespace = 'sluice_internal'::regnamespace AND prorettype <> 'trigger'::regtype
       OR pronamespace = 'sluice'::regnamespace AND proname IN ('create_job', 'alter_job', 'baskets', 'history')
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

-- generations: Of every job.
SELECT id, generation FROM sluice_internal.job ORDER BY id

-- keep_model: Let a job go on with its stored model, once a run has read the source into it.
WITH kept AS (UPDATE sluice_internal.job SET generation = %(generation)s WHERE id = %(job)s)
UPDATE sluice_internal.job_state SET needs_reread = true WHERE job_id = %(job)s

-- drop_orphans: Triggers that serve no job, as a dump without rows restores them, and what they have queued.
SELECT format('DROP FUNCTION %%s CASCADE', oid::regprocedure) FROM pg_proc
WHERE pronamespace = 'sluice_internal'::regnamespace AND prorettype = 'trigger'::regtype
  AND proname NOT IN (SELECT 'capture_' || id FROM sluice_internal.capture)
UNION ALL
SELECT 'SELECT sluice_internal.deliver(); '
    'DELETE FROM sluice_internal.change WHERE job_id NOT IN (SELECT id FROM sluice_internal.job)'
