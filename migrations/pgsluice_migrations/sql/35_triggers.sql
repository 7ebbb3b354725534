-- The two triggers on each table that holds rows of a job's source. All jobs on the table share them.
--
-- They fire for each row. Transition tables would be quicker in bulk, but they miss rows of a MERGE, spool whole
-- rows to disk, and make a write to a foreign child fail.

-- The body of a table's trigger function. A transaction's rows are counted from its second basket on. Past a limit,
-- a rebuild is cheaper for everyone.
--
-- It runs with its owner's rights under the writer's search path, since setting a path for each row would double
-- the time of a bulk load. So EVERY function, operator, type and collation in it must name its schema.
-- PL/pgSQL sets up an expression anew in each transaction that reaches it, so the common ways have short ones.
CREATE OR REPLACE FUNCTION sluice_internal.trigger_code(c sluice_internal.capture, key_columns text[], reads text[])
RETURNS text LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $function$
    SELECT format($code$
DECLARE
    changed pg_catalog.text[];
    keys pg_catalog.text[];
    seed pg_catalog.int8;
    entry pg_catalog.int8;
    write pg_catalog.int8;
    writer pg_catalog.xid;
    is_new_session pg_catalog.bool;
    is_safe pg_catalog.bool;
BEGIN
    IF pg_catalog.current_setting('pgsluice.marked', true) OPERATOR(pg_catalog.~~) '%%<%4$s>%%' THEN
        IF sluice_internal.marks_hold(pg_catalog.current_setting('pgsluice.marked')) THEN
            RETURN NULL;
        END IF;
    END IF;
    -- No error of ours may reach the writer, such as one for a renamed column or a revoked right.
    LOOP BEGIN
        IF TG_OP OPERATOR(pg_catalog.=) 'INSERT' THEN
            keys := %6$s;
        ELSIF TG_OP OPERATOR(pg_catalog.=) 'DELETE' THEN
            keys := %2$s;
        ELSIF TG_OP OPERATOR(pg_catalog.=) 'UPDATE' THEN
            changed := pg_catalog.array_remove(ARRAY[%1$s]::pg_catalog.text[], NULL);
            IF changed OPERATOR(pg_catalog.=) '{}' THEN
                RETURN NULL;
            END IF;
            keys := pg_catalog.array_cat(CASE WHEN changed OPERATOR(pg_catalog.&&) %3$L THEN %2$s END, %6$s);
            seed := sluice_internal.hash_with('%5$s', changed);
        END IF;
        entry := sluice_internal.hash_with(coalesce(seed, '%5$s'), keys);
        write := CASE WHEN is_new_session IS NULL THEN sluice_internal.last_write() END;
        -- An insert within this block takes a subtransaction id, and thousands of those would slow every reader.
        -- So only the first is made here. Its lock then keeps the inbox as it is, but for rights.
        IF NOT sluice_internal.is_live(write) THEN
            EXIT WHEN NOT sluice_internal.admits(keys);
            INSERT INTO sluice_internal.inbox VALUES (TG_RELID, changed, %3$L, keys) RETURNING xmin INTO writer;
            write := sluice_internal.remember(entry, sluice_internal.write_of(writer));
            RETURN NULL;
        ELSIF sluice_internal.rows_counted(write) OPERATOR(pg_catalog.=) 0 AND sluice_internal.is_last(entry) THEN
            RETURN NULL;
        ELSIF sluice_internal.is_last(entry) AND sluice_internal.count_row(write) THEN
            RETURN NULL;
        END IF;
        is_safe := sluice_internal.admits_more(keys, write);
        EXIT;
    EXCEPTION WHEN OTHERS THEN
        EXIT WHEN is_new_session OR SQLSTATE OPERATOR(pg_catalog.<>) '55000';  -- `currval` has no value yet
        is_new_session := true;
    END; END LOOP;
    IF is_safe THEN
        INSERT INTO sluice_internal.inbox VALUES (TG_RELID, changed, %3$L, keys) RETURNING xmin INTO writer;
        write := sluice_internal.remember(entry, sluice_internal.write_of(writer)
            OPERATOR(pg_catalog.+) sluice_internal.rows_counted(write) OPERATOR(pg_catalog.+) 1);
        RETURN NULL;
    END IF;
    BEGIN
        PERFORM sluice_internal.queue_marker(TG_RELID, '<%4$s>');
    EXCEPTION WHEN OTHERS THEN
        -- Only a change to our own objects or rights gets here. That changes the checksum, which every run checks.
        NULL;
    END;
    RETURN NULL;
END$code$,
        -- Bytes are compared, as not every type has an equality, and 1.0 and 1.00 are different items.
        (SELECT string_agg(format(
            'CASE WHEN pg_catalog.record_image_ne(ROW(OLD.%1$I), ROW(NEW.%1$I)) THEN %1$L END', name), ', ')
         FROM unnest(reads) name),
        coalesce('ARRAY[[' || string_agg(old, ', ' ORDER BY attnum) || ']]', 'NULL::pg_catalog.text[]'),
        key_columns, c.id, hashint4extended(c.id, 0),
        coalesce('ARRAY[[' || string_agg(new, ', ' ORDER BY attnum) || ']]', 'NULL::pg_catalog.text[]'))
    FROM pg_attribute JOIN pg_type t ON t.oid = atttypid,
    -- JSON writes dates in ISO form, whatever the writer's DateStyle.
    concat(CASE typcategory WHEN 'D' THEN 'pg_catalog.json_extract_path_text(pg_catalog.to_json(%s.%I), VARIADIC ''{}'')'
           ELSE '%s.%I::pg_catalog.text' END, ' COLLATE pg_catalog."C"') form,
    format(form, 'OLD', attname) AS old, format(form, 'NEW', attname) AS new
    WHERE attrelid = c.relation AND attname = ANY (key_columns)
$function$;

-- These have no SET, so that they are inlined. Their names were looked up when they were made.
-- The hash of an array of NULLs doesn't depend on its seed.
CREATE OR REPLACE FUNCTION sluice_internal.hash_with(seed bigint, texts text[])
RETURNS bigint LANGUAGE sql
RETURN seed # coalesce(hash_array_extended(texts COLLATE "C", seed), 0);

CREATE OR REPLACE FUNCTION sluice_internal.admits(keys text[])
RETURNS boolean LANGUAGE sql
RETURN coalesce(pg_column_size(keys), 0) <= 4000 AND sluice_internal.inbox_has_room();

CREATE OR REPLACE FUNCTION sluice_internal.admits_more(keys text[], write bigint)
RETURNS boolean LANGUAGE sql
RETURN sluice_internal.rows_counted(write) + 1 < 100000 AND sluice_internal.admits(keys)
    AND has_table_privilege('sluice_internal.inbox'::regclass, 'INSERT')
    AND has_table_privilege('sluice_internal.inbox'::regclass, 'SELECT')
    AND has_sequence_privilege('sluice_internal.last_write'::regclass, 'UPDATE')
    AND has_sequence_privilege('sluice_internal.last_entry'::regclass, 'UPDATE');

CREATE OR REPLACE FUNCTION sluice_internal.count_row(write bigint)
RETURNS boolean LANGUAGE sql
RETURN sluice_internal.rows_counted(write) + 1 < 100000 AND setval('sluice_internal.last_write', write + 1) IS NOT NULL;

-- A digest of all that a table's capture needs in order to miss nothing. The xmin of a catalog row changes whenever
-- the row does, so this also notices a trigger switched off and on again, or a right revoked and given back.
CREATE OR REPLACE VIEW sluice_internal.current_checksum AS
SELECT c.*, encode(sha256(convert_to(ROW(
    ARRAY(SELECT ROW(t.oid, t.xmin, (SELECT xmin FROM pg_proc WHERE oid = t.tgfoid)) FROM pg_trigger t
          WHERE t.tgrelid = c.relation::oid AND t.tgname IN ('pgsluice_row', 'pgsluice_truncate') ORDER BY t.tgname),
    ARRAY(SELECT ROW(attnum, xmin) FROM pg_attribute
          WHERE attrelid = c.relation::oid AND attnum > 0 AND attname = ANY (c.reads::name[]) ORDER BY attnum),
    (SELECT xmin FROM pg_namespace WHERE nspname = 'sluice_internal'),
    (SELECT xmin FROM pg_class WHERE oid = 'sluice_internal.skipped'::regclass),
    (SELECT xmin FROM pg_proc WHERE oid = 'sluice_internal.queue_marker(oid, text)'::regprocedure)
)::text, 'UTF8')), 'hex') AS checksum_now
FROM sluice_internal.capture c;

-- Each table of each job. It has an epoch only if its triggers are intact, and see all that the job needs.
CREATE OR REPLACE VIEW sluice_internal.coverage AS
SELECT s.job_id, s.relation, CASE
    WHEN c.checksum = c.checksum_now AND c.reads @> s.reads AND c.key_columns @> coalesce(s.key_columns, '{}') THEN c.epoch
END AS epoch
FROM sluice_internal.subscription s LEFT JOIN sluice_internal.current_checksum c USING (relation);

-- The tables whose triggers do more than any job needs. Those of another owner can only be dropped.
CREATE OR REPLACE VIEW sluice_internal.surplus AS
SELECT c.relation FROM sluice_internal.capture c, LATERAL (
    SELECT count(*) AS needs, array_agg(name) AS reads, array_agg(name) FILTER (WHERE name = ANY (s.key_columns)) AS keys
    FROM sluice_internal.subscription s LEFT JOIN unnest(s.reads || s.key_columns) name ON true
    WHERE s.relation = c.relation) wanted
WHERE needs = 0 OR NOT (c.reads <@ wanted.reads AND c.key_columns <@ coalesce(wanted.keys, '{}'))
    AND (SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = c.relation::oid);

-- Fit a table's triggers to its subscriptions. While the checksum stays the epoch stays, and no other job rebuilds.
CREATE OR REPLACE FUNCTION sluice_internal.fit_triggers(target regclass)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = warning AS $$
DECLARE
    c sluice_internal.capture;
    function text;
    key_names text[];
    read_names text[];
    has_float_key boolean;
    is_intact boolean;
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
               AND has_function_privilege('sluice_internal.queue_marker(oid, text)', 'EXECUTE')) THEN
        RAISE insufficient_privilege USING MESSAGE = format(
            'role %s can''t queue changes: give it back its rights on all that is in schema sluice_internal', current_user);
    END IF;
    -- Open writes end first, so none goes on under the old function.
    EXECUTE format('LOCK TABLE ONLY %s IN SHARE ROW EXCLUSIVE MODE', target);
    is_intact := c.checksum = (SELECT checksum_now FROM sluice_internal.current_checksum WHERE relation = target);

    -- A column that has gone fails the jobs that name it, and must not make the others rebuild at every write.
    c.reads := ARRAY(SELECT DISTINCT unnest(reads) FROM sluice_internal.subscription WHERE relation = target);
    c.key_columns := ARRAY(SELECT DISTINCT unnest(key_columns) FROM sluice_internal.subscription WHERE relation = target);
    SELECT array_agg(attname ORDER BY attnum), array_agg(attname ORDER BY attnum) FILTER (WHERE is_key),
        bool_or(is_key AND typoutput IN ('float4out'::regproc, 'float8out'::regproc))
    INTO read_names, key_names, has_float_key
    FROM pg_attribute JOIN pg_type t ON t.oid = atttypid, LATERAL (SELECT attname = ANY (c.key_columns)) k(is_key)
    WHERE attrelid = target AND attname = ANY (c.reads);
    EXECUTE format('CREATE OR REPLACE FUNCTION %s RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER %s AS %L', function,
                   CASE WHEN has_float_key THEN 'SET extra_float_digits = 3' END,
                   sluice_internal.trigger_code(c, key_names, read_names));
    IF is_intact IS NOT TRUE THEN
        c.epoch := gen_random_uuid();
        EXECUTE format(
            'ALTER FUNCTION %1$s OWNER TO CURRENT_USER; SELECT sluice_internal.make_private(''FUNCTION %1$s''); '
            'CREATE OR REPLACE TRIGGER pgsluice_row AFTER INSERT OR UPDATE OR DELETE ON %2$s FOR EACH ROW EXECUTE FUNCTION %1$s; '
            'CREATE OR REPLACE TRIGGER pgsluice_truncate AFTER TRUNCATE ON %2$s EXECUTE FUNCTION %1$s; '
            -- ALWAYS: also for logical replication, and under session_replication_role = replica.
            'ALTER TABLE ONLY %2$s ENABLE ALWAYS TRIGGER pgsluice_row, ENABLE ALWAYS TRIGGER pgsluice_truncate',
            function, target);
    END IF;
    UPDATE sluice_internal.capture SET epoch = c.epoch, reads = c.reads, key_columns = c.key_columns WHERE id = c.id;
    UPDATE sluice_internal.capture SET checksum = (SELECT checksum_now FROM sluice_internal.current_checksum WHERE relation = target)
    WHERE id = c.id;
END $$;

-- Replace a job's subscriptions by these. It locks no table of the user's, and leaves the triggers to `fit`.
CREATE OR REPLACE FUNCTION sluice_internal.subscribe(job integer, wanted sluice_internal.subscription[])
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- Take turns with `fit_triggers`, which must know of all who rely on a table.
    UPDATE sluice_internal.capture SET relation = relation WHERE relation IN (SELECT relation FROM unnest(wanted));
    DELETE FROM sluice_internal.subscription WHERE job_id = job;
    INSERT INTO sluice_internal.subscription SELECT * FROM unnest(wanted);
END $$;

-- A job on at most so many tables has their triggers changed in the transaction that makes, alters or drops it.
CREATE OR REPLACE FUNCTION sluice_internal.few()
RETURNS integer LANGUAGE sql IMMUTABLE
RETURN 32;

-- Fit these tables. Their writers wait until the transaction ends, and queue behind a lock that is waited for. So all
-- waits share one timeout, which is also too brief for a writer's deadlock check to pick the writer as the victim.
CREATE OR REPLACE FUNCTION sluice_internal.fit(tables regclass[])
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = 0 AS $$
DECLARE
    deadline timestamptz := clock_timestamp() + interval '200 ms';
    target regclass;
BEGIN
    FOREACH target IN ARRAY tables LOOP
        PERFORM set_config('lock_timeout', greatest(1000 * extract(epoch FROM deadline - clock_timestamp()), 10)::text, true);
        PERFORM sluice_internal.fit_triggers(target);
    END LOOP;
END $$;

-- As `fit`, trying again for a while.
CREATE OR REPLACE FUNCTION sluice_internal.fit_patiently(tables regclass[])
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '2s' AS $$
DECLARE
    deadline timestamptz := clock_timestamp() + interval '7 seconds';
    tried oid[];
    relation regclass;
BEGIN
    WHILE clock_timestamp() < deadline LOOP
        BEGIN
            -- Autovacuum gives way only after deadlock_timeout. This lock can wait that long, as it holds up no
            -- reader or writer.
            FOR relation IN SELECT oid FROM pg_class WHERE oid = ANY (tried) AND pg_has_role(relowner, 'USAGE') LOOP
                EXECUTE format('LOCK TABLE ONLY %s IN SHARE UPDATE EXCLUSIVE MODE', relation);
            END LOOP;
            PERFORM sluice_internal.fit(tables);
            RETURN;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            PERFORM pg_sleep(0.3);
        END;
        tried := tables;
    END LOOP;
    RAISE lock_not_available USING MESSAGE = format(
        'the triggers on %s can''t be changed while another transaction holds a lock on it; '
        'try again when that has ended', array_to_string(tables, ' or '));
END $$;
