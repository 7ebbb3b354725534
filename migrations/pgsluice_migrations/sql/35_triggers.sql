-- The two triggers on each table that holds rows of a job's source. All jobs on the table share them.
--
-- They fire for each row. Transition tables would be quicker in bulk, but they miss rows of a MERGE, spool whole
-- rows to disk, and make a write to a foreign child fail.

-- The body of a table's trigger function. It keeps four settings, local to the writer's transaction, so that a
-- rollback to a savepoint undoes them together with the rows that they speak of:
--   pgsluice.first   what was queued first; most transactions write one basket, and need no other setting;
--   pgsluice.last    what was queued last; the lines of one basket mostly come together, and are queued once;
--   pgsluice.rows    how many other rows were captured; past a limit, a rebuild is cheaper for everyone;
--   pgsluice.marked  the tables that have queued a marker, and so need queue no more.
--
-- It runs with its owner's rights under the writer's search path, since setting a path for each row would double
-- the time of a bulk load. So EVERY function, operator, type and collation in it must name its schema.
CREATE OR REPLACE FUNCTION sluice_internal.trigger_code(c sluice_internal.capture, key_columns text[], reads text[])
RETURNS text LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $function$
    SELECT format($code$
DECLARE
    changed pg_catalog.text[];
    keys pg_catalog.text[];
    entry pg_catalog.text;
    is_safe pg_catalog.bool;
BEGIN
    IF pg_catalog.current_setting('pgsluice.marked', true) OPERATOR(pg_catalog.~~) '%%<%4$s>%%' THEN
        RETURN NULL;
    END IF;
    -- No error of ours may reach the writer, such as one for a renamed column or a revoked right.
    BEGIN
        IF TG_OP OPERATOR(pg_catalog.=) 'UPDATE' THEN
            changed := pg_catalog.array_remove(ARRAY[%1$s]::pg_catalog.text[], NULL);
            IF changed OPERATOR(pg_catalog.=) '{}' THEN
                RETURN NULL;
            END IF;
        END IF;
        entry := pg_catalog.concat('%4$s', TG_LEVEL, changed%5$s);
        IF entry OPERATOR(pg_catalog.=) pg_catalog.current_setting('pgsluice.first', true) THEN
            RETURN NULL;
        -- An insert within this block takes a subtransaction id, and thousands of those would slow every reader.
        -- So only the first is made here. Its lock then keeps the inbox as it is, but for rights.
        ELSIF sluice_internal.is_first_entry(entry) THEN
            INSERT INTO sluice_internal.inbox VALUES (TG_RELID, changed, %3$L, %2$s);
            RETURN NULL;
        ELSIF sluice_internal.count_captured_row() OPERATOR(pg_catalog.<) 100000 THEN
            IF entry OPERATOR(pg_catalog.=) pg_catalog.current_setting('pgsluice.last', true) THEN
                RETURN NULL;
            END IF;
            keys := %2$s;
            is_safe := pg_catalog.current_setting('pgsluice.first', true) OPERATOR(pg_catalog.<>) ''
                AND sluice_internal.admit(entry, 'pgsluice.last')
                AND pg_catalog.has_table_privilege('sluice_internal.inbox', 'INSERT');
        END IF;
    EXCEPTION WHEN OTHERS THEN
        NULL;
    END;
    IF is_safe THEN
        INSERT INTO sluice_internal.inbox VALUES (TG_RELID, changed, %3$L, keys);
        RETURN NULL;
    END IF;
    entry := pg_catalog.concat(pg_catalog.current_setting('pgsluice.marked', true), '<%4$s>');
    BEGIN
        PERFORM sluice_internal.queue_marker(TG_RELID);
        entry := pg_catalog.set_config('pgsluice.marked', entry, true);
    EXCEPTION WHEN OTHERS THEN
        -- Only a change to our own objects or rights gets here. That breaks the seal, which every run checks.
        NULL;
    END;
    RETURN NULL;
END$code$,
        -- Bytes are compared, as not every type has an equality, and 1.0 and 1.00 are different items.
        (SELECT string_agg(format(
            'CASE WHEN pg_catalog.record_image_ne(ROW(OLD.%1$I), ROW(NEW.%1$I)) THEN %1$L END', name), ', ')
         FROM unnest(reads) name),
        CASE WHEN key_columns IS NULL THEN 'NULL' ELSE format(
            'CASE WHEN TG_OP OPERATOR(pg_catalog.=) ''TRUNCATE'' THEN NULL '
            'WHEN TG_OP OPERATOR(pg_catalog.=) ''DELETE'' THEN ARRAY[[%1$s]] '
            'WHEN changed OPERATOR(pg_catalog.&&) %3$L THEN ARRAY[[%1$s], [%2$s]] ELSE ARRAY[[%2$s]] END',
            string_agg(old, ', ' ORDER BY attnum), string_agg(new, ', ' ORDER BY attnum), key_columns) END,
        key_columns, c.id,
        string_agg(format(', pg_catalog.quote_nullable(%s), pg_catalog.quote_nullable(%s)', old, new), ''))
    FROM pg_attribute JOIN pg_type t ON t.oid = atttypid,
    -- JSON writes dates in ISO form, whatever the writer's DateStyle.
    concat(CASE typcategory WHEN 'D' THEN 'pg_catalog.json_extract_path_text(pg_catalog.to_json(%s.%I), VARIADIC ''{}'')'
           ELSE '%s.%I::pg_catalog.text' END, ' COLLATE pg_catalog."C"') form,
    format(form, 'OLD', attname) AS old, format(form, 'NEW', attname) AS new
    WHERE attrelid = c.relation AND attname = ANY (key_columns)
$function$;

-- These three have no SET, so that they are inlined. Their names were looked up when they were made.
-- Whether the inbox takes this entry. If so, it is noted in a setting.
CREATE OR REPLACE FUNCTION sluice_internal.admit(entry text, setting text)
RETURNS boolean LANGUAGE sql
RETURN octet_length(entry) <= 4000 AND sluice_internal.inbox_has_room() AND set_config(setting, entry, true) IS NOT NULL;

CREATE OR REPLACE FUNCTION sluice_internal.is_first_entry(entry text)
RETURNS boolean LANGUAGE sql
RETURN coalesce(current_setting('pgsluice.first', true), '') = '' AND sluice_internal.admit(entry, 'pgsluice.first');

CREATE OR REPLACE FUNCTION sluice_internal.count_captured_row()
RETURNS integer LANGUAGE sql
RETURN set_config(
    'pgsluice.rows', (coalesce(nullif(current_setting('pgsluice.rows', true), '')::integer, 0) + 1)::text, true)::integer;

-- A digest of all that a table's capture needs in order to miss nothing. The xmin of a catalog row changes whenever
-- the row does, so this also notices a trigger switched off and on again, or a right revoked and given back.
CREATE OR REPLACE VIEW sluice_internal.current_seal AS
SELECT c.relation, encode(sha256(convert_to(ROW(
    ARRAY(SELECT ROW(t.oid, t.xmin, p.xmin) FROM pg_trigger t JOIN pg_proc p ON p.oid = t.tgfoid
          WHERE t.tgrelid = c.relation::oid AND t.tgname IN ('pgsluice_row', 'pgsluice_truncate') ORDER BY t.oid),
    ARRAY(SELECT ROW(attnum, xmin) FROM pg_attribute
          WHERE attrelid = c.relation::oid AND attname = ANY (c.reads::name[]) ORDER BY attnum),
    (SELECT xmin FROM pg_namespace WHERE nspname = 'sluice_internal'),
    (SELECT xmin FROM pg_class WHERE oid = 'sluice_internal.skipped'::regclass),
    ARRAY(SELECT xmin FROM pg_proc WHERE proname IN ('queue_marker', 'lock_space')
          AND pronamespace = (SELECT oid FROM pg_namespace WHERE nspname = 'sluice_internal') ORDER BY oid)
)::text, 'UTF8')), 'hex') AS seal
FROM sluice_internal.capture c;

-- Fit a table's triggers to its subscriptions. While the seal holds the epoch stays, and no other job rebuilds.
CREATE OR REPLACE FUNCTION sluice_internal.fit_triggers(target regclass)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = warning AS $$
DECLARE
    c sluice_internal.capture;
    function text;
    key_names text[];
    read_names text[];
    has_float_key boolean;
BEGIN
    -- Writing the row first makes two such calls take turns, or fail if one has an old snapshot.
    INSERT INTO sluice_internal.capture (relation) VALUES (target)
    ON CONFLICT (relation) DO UPDATE SET relation = target RETURNING * INTO c;
    function := format('sluice_internal.capture_%s()', c.id);
    IF NOT EXISTS (SELECT FROM sluice_internal.subscription WHERE relation = target) THEN
        -- This takes the triggers along, even from a table that has passed to another owner.
        EXECUTE format('DROP FUNCTION IF EXISTS %s CASCADE', function);
        DELETE FROM sluice_internal.capture WHERE id = c.id;
        RETURN;
    ELSIF NOT EXISTS (SELECT FROM pg_class WHERE oid = target AND pg_has_role(relowner, 'USAGE')) THEN
        RETURN;
    ELSIF NOT (has_table_privilege('sluice_internal.inbox', 'INSERT')
               AND has_sequence_privilege('sluice_internal.skipped', 'UPDATE')
               AND has_function_privilege('sluice_internal.queue_marker(oid)', 'EXECUTE')) THEN
        RAISE insufficient_privilege USING MESSAGE = format(
            'role %s can''t queue changes: give it back its rights on all that is in schema sluice_internal', current_user);
    END IF;
    -- Open writes end first, so none goes on under the old function.
    EXECUTE format('LOCK TABLE ONLY %s IN SHARE ROW EXCLUSIVE MODE', target);
    IF c.seal IS DISTINCT FROM (SELECT seal FROM sluice_internal.current_seal WHERE relation = target) THEN
        c.epoch := gen_random_uuid();
    END IF;

    -- A column that has gone fails the jobs that name it, and must not make the others rebuild at every write.
    c.reads := ARRAY(SELECT DISTINCT unnest(reads) FROM sluice_internal.subscription WHERE relation = target);
    SELECT array_agg(attname ORDER BY attnum), array_agg(attname ORDER BY attnum) FILTER (WHERE is_key),
        bool_or(is_key AND typoutput IN ('float4out'::regproc, 'float8out'::regproc))
    INTO read_names, key_names, has_float_key
    FROM pg_attribute JOIN pg_type t ON t.oid = atttypid, LATERAL (SELECT attname IN (
        SELECT unnest(key_columns) FROM sluice_internal.subscription WHERE relation = target)) k(is_key)
    WHERE attrelid = target AND attname = ANY (c.reads);
    EXECUTE format(
        'CREATE OR REPLACE FUNCTION %1$s RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER %2$s AS %3$L; '
        'ALTER FUNCTION %1$s OWNER TO CURRENT_USER; SELECT sluice_internal.make_private(''FUNCTION %1$s''); '
        'CREATE OR REPLACE TRIGGER pgsluice_row AFTER INSERT OR UPDATE OR DELETE ON %4$s FOR EACH ROW EXECUTE FUNCTION %1$s; '
        'CREATE OR REPLACE TRIGGER pgsluice_truncate AFTER TRUNCATE ON %4$s EXECUTE FUNCTION %1$s; '
        -- ALWAYS: also for logical replication, and under session_replication_role = replica.
        'ALTER TABLE ONLY %4$s ENABLE ALWAYS TRIGGER pgsluice_row, ENABLE ALWAYS TRIGGER pgsluice_truncate',
        function,
        CASE WHEN has_float_key THEN 'SET extra_float_digits = 3' END,
        sluice_internal.trigger_code(c, key_names, read_names), target);
    UPDATE sluice_internal.capture SET epoch = c.epoch, reads = c.reads WHERE id = c.id;
    UPDATE sluice_internal.capture SET seal = (SELECT seal FROM sluice_internal.current_seal WHERE relation = target)
    WHERE id = c.id;
END $$;

-- Replace a job's subscriptions by these, and fit the triggers of every table concerned.
CREATE OR REPLACE FUNCTION sluice_internal.subscribe(job integer, wanted sluice_internal.subscription[] DEFAULT '{}')
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tables regclass[] := ARRAY(SELECT relation FROM sluice_internal.subscription WHERE job_id = job
                               UNION SELECT relation FROM unnest(wanted) ORDER BY 1);
BEGIN
    DELETE FROM sluice_internal.subscription WHERE job_id = job;
    INSERT INTO sluice_internal.subscription SELECT * FROM unnest(wanted);
    PERFORM sluice_internal.fit_triggers(relation) FROM unnest(tables) relation;
END $$;

-- Call `install` or `subscribe`, which lock users' tables. Writers queue behind a waiting lock, so each try
-- is brief: too brief, too, for a writer's deadlock check to pick the writer as the victim.
CREATE OR REPLACE FUNCTION sluice_internal.with_patience(step text, j sluice_internal.job)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET lock_timeout = '300ms' AS $$
DECLARE
    deadline timestamptz := clock_timestamp() + interval '7 seconds';
    owned regclass[] := '{}';
    relation regclass;
BEGIN
    WHILE clock_timestamp() < deadline LOOP
        BEGIN
            -- Autovacuum gives way only after deadlock_timeout. This lock can wait that long, as it holds up no
            -- reader or writer.
            PERFORM set_config('lock_timeout', '2s', true);
            FOREACH relation IN ARRAY owned LOOP
                EXECUTE format('LOCK TABLE ONLY %s IN SHARE UPDATE EXCLUSIVE MODE', relation);
            END LOOP;
            PERFORM set_config('lock_timeout', '300ms', true);
            EXECUTE format('SELECT sluice_internal.%I($1)', step) USING j.id;
            RETURN;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            PERFORM pg_sleep(0.3);
        END;
        owned := ARRAY(
            SELECT oid FROM pg_class WHERE relkind = 'r' AND pg_has_role(relowner, 'USAGE') AND oid IN (
                SELECT b.relation FROM unnest(ARRAY[j.source, j.hierarchy]) root,
                                       sluice_internal.relations_behind(to_regclass(root)) b
                UNION SELECT unnest((j.plan ->> 'relations')::oid[])));
    END LOOP;
    RAISE lock_not_available USING MESSAGE = format(
        'the triggers for %s can''t be changed while another transaction holds a lock on it; '
        'try again when that has ended', j.source);
END $$;
