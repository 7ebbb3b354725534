-- Granting. `65_readable.sql` has what the grants mean.

-- Take away all rights on an object but its owner's. PUBLIC may run any new function, and default privileges grant more.
CREATE OR REPLACE FUNCTION sluice_internal.make_private(object text)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    EXECUTE format('REVOKE ALL ON %s FROM %s CASCADE', object, array_to_string('PUBLIC'::text || ARRAY(
        SELECT DISTINCT grantee::regrole::text FROM pg_default_acl, aclexplode(defaclacl)
        WHERE grantee NOT IN (0, (SELECT nspowner FROM pg_namespace WHERE nspname = 'sluice_internal'))), ', '));
END $$;

-- What a reader needs beside a gate: the rows that are not public to call any reading function, and the rest to have them and all views.
CREATE OR REPLACE VIEW sluice_internal.reading_right(is_public, privilege) AS VALUES
    (false, 'EXECUTE ON FUNCTION sluice_internal.offers, sluice_internal.leading_rules, sluice_internal.basket_reading, '
            'sluice_internal.news, sluice_internal.read_baskets, sluice_internal.period_length, '
            'sluice_internal.customer_reading, sluice_internal.read_customer, sluice_internal.next_offers'),
    (true, 'EXECUTE ON FUNCTION sluice.recommend, sluice.next_items, sluice.leading_rules, sluice.news, sluice.baskets, sluice.history'),
    (true, 'SELECT ON ALL TABLES IN SCHEMA sluice'),
    (true, 'USAGE ON SCHEMA sluice')
    UNION ALL SELECT false, 'EXECUTE ON FUNCTION sluice.earlier_recommend' WHERE to_regproc('sluice.earlier_recommend') IS NOT NULL;

CREATE OR REPLACE FUNCTION sluice_internal.let_in(reader regrole, to_all boolean)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    EXECUTE (SELECT string_agg(format('GRANT %s TO %s', privilege, reader), '; ')
             FROM sluice_internal.reading_right WHERE to_all OR NOT is_public);
END $$;

CREATE OR REPLACE FUNCTION sluice_internal.drop_unused_gates()
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    unused regclass;
BEGIN
    FOR unused IN SELECT oid FROM pg_class WHERE relnamespace = 'sluice_internal'::regnamespace AND relkind = 'S'
                  AND relname ~ '^gate_\d+$' AND oid NOT IN (SELECT sequence FROM sluice_internal.gate) LOOP
        EXECUTE format('DROP SEQUENCE %s', unused);
    END LOOP;
END $$;

-- The role of this name. Two changes of rights would fail on each other's rows of the catalog, so they take turns.
CREATE OR REPLACE FUNCTION sluice_internal.role_to_change(role text)
RETURNS regrole LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    reader regrole := (SELECT oid FROM pg_roles WHERE rolname = role);
BEGIN
    IF reader IS NULL THEN
        PERFORM sluice_internal.refuse('there is no role %L', role);
    END IF;
    LOCK TABLE sluice_internal.gate IN SHARE ROW EXCLUSIVE MODE;
    RETURN reader;
END $$;

-- The gates that were granted to this role itself.
CREATE OR REPLACE FUNCTION sluice_internal.gates_of(reader regrole)
RETURNS regclass[] LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT oid::regclass FROM pg_class, aclexplode(relacl) WHERE grantee = reader AND privilege_type = 'SELECT'
                 AND oid IN (SELECT sequence FROM sluice_internal.gate UNION SELECT 'sluice_internal.every_job'))
$$;

-- These two have the owner's rights, so that what they make and grant is the owner's whoever calls them.
CREATE OR REPLACE FUNCTION sluice.grant_read(role text, job text DEFAULT NULL)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    reader regrole := sluice_internal.role_to_change(role);
    wanted integer;
    gate text := 'sluice_internal.every_job';
BEGIN
    IF job IS NOT NULL THEN
        wanted := sluice_internal.job_id(job);
        -- An upgrade gives every job to a role that had some view. That must not now open all the others.
        IF reader NOT IN (SELECT grantee FROM pg_proc, aclexplode(proacl) WHERE oid = 'sluice.leading_rules'::regproc) THEN
            EXECUTE format('REVOKE ALL ON %s FROM %s', gate, reader);
        END IF;
        gate := 'sluice_internal.gate_' || wanted;
        IF NOT EXISTS (SELECT FROM sluice_internal.gate g WHERE g.job_id = wanted) THEN
            EXECUTE format('CREATE SEQUENCE %s', gate);
            PERFORM sluice_internal.make_private(gate);
            INSERT INTO sluice_internal.gate VALUES (wanted, gate::regclass);
        END IF;
    END IF;
    EXECUTE format('GRANT SELECT ON %s TO %s', gate, reader);
    PERFORM sluice_internal.let_in(reader, to_all => true);
END $$;

CREATE OR REPLACE FUNCTION sluice.revoke_read(role text, job text DEFAULT NULL)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    reader regrole := sluice_internal.role_to_change(role);
    held regclass[] := sluice_internal.gates_of(reader);
    wanted integer;
    gate regclass;
BEGIN
    IF role = current_user THEN
        PERFORM sluice_internal.refuse('role %L owns the schemas, and so reads every job', role);
    ELSIF job IS NOT NULL THEN
        wanted := sluice_internal.job_id(job);
        IF 'sluice_internal.every_job'::regclass = ANY (held) THEN
            PERFORM sluice_internal.refuse(
                'role %L may read every job: revoke that, without naming a job, and grant those that it should keep', role);
        END IF;
        held := ARRAY(SELECT sequence FROM sluice_internal.gate g WHERE g.job_id = wanted);
    END IF;
    FOREACH gate IN ARRAY held LOOP
        EXECUTE format('REVOKE ALL ON %s FROM %s', gate, reader);
    END LOOP;
    IF sluice_internal.gates_of(reader) = '{}' THEN
        EXECUTE (SELECT string_agg(format('REVOKE %s FROM %s', privilege, reader), '; ') FROM sluice_internal.reading_right);
    END IF;
END $$;

COMMENT ON FUNCTION sluice.grant_read IS 'Let a role read one job, or every job, in all views and reading functions.';
COMMENT ON FUNCTION sluice.revoke_read IS 'Undo grant_read: for one job, or for all that the role was given.';

DO $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        -- No condition of a reader's runs on a row before the view has passed it.
        SELECT format('ALTER VIEW %s SET (security_barrier)', oid::regclass) FROM pg_class
        WHERE relnamespace = 'sluice'::regnamespace AND relname = ANY (ARRAY[{{views}}]) AND reloptions IS NULL
        UNION ALL
        -- The planner would hand the values in its statistics, of any job, to an operator of the reader's own.
        SELECT format('ALTER TABLE %s ALTER %I SET STATISTICS 0', c.oid::regclass, attname)
        FROM pg_class c JOIN pg_attribute a ON attrelid = c.oid
        WHERE relnamespace = 'sluice_internal'::regnamespace AND relkind = 'r' AND attnum > 0 AND NOT attisdropped
          AND atttypid <> ALL ('{int4,int8,bool}'::regtype[]) AND attstattarget IS DISTINCT FROM 0
          -- No view shows this column, so it meets no such operator.
          AND (relname, attname) <> ('rule', 'job_name')
          AND to_regclass('sluice_internal.readable_' || relname) IS NOT NULL
    LOOP
        EXECUTE statement;
    END LOOP;
END $$;

SELECT sluice_internal.make_private(object) FROM unnest(ARRAY[
    'SCHEMA sluice, sluice_internal', 'ALL FUNCTIONS IN SCHEMA sluice, sluice_internal',
    'ALL TABLES IN SCHEMA sluice, sluice_internal', 'ALL SEQUENCES IN SCHEMA sluice_internal']) object;
