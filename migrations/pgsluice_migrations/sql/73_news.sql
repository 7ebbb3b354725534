-- Events among the findings, the news that they add up to, and the alerts that tell of it.

CREATE OR REPLACE VIEW sluice.finding_events WITH (security_barrier = false) AS
SELECT j.job, e.id AS event_id, e.happened_at, e.finding_id, e.type, e.items, e.event, e.headline
FROM sluice_internal.readable_finding_event e JOIN sluice_internal.published j USING (set_id);

-- A finding that has come and gone again in that time, or gone and come, is as it was.
CREATE OR REPLACE FUNCTION sluice_internal.news(job text, since timestamptz, each_type boolean, reader name)
RETURNS TABLE (event_id bigint, happened_at timestamptz, finding_id bigint, type text, items text[], event text, headline text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    wanted integer := sluice_internal.job_id(job, reader);
BEGIN
    RETURN QUERY
    WITH latest AS (
        SELECT DISTINCT ON (v.finding_id) v.*, first_value(v.event) OVER (PARTITION BY v.finding_id ORDER BY v.id) AS first
        FROM sluice_internal.finding_event v
        WHERE v.set_id = (SELECT p.set_id FROM sluice_internal.published p WHERE p.job_id = wanted)
          AND v.happened_at >= coalesce(since, '-infinity')
        ORDER BY v.finding_id, v.id DESC
    ), net AS (
        SELECT l.*, first_value(l.type) OVER (PARTITION BY l.items, l.happened_at ORDER BY l.id) AS first_type
        FROM latest l WHERE l.event = l.first
    )
    SELECT e.id, e.happened_at, e.finding_id, e.type, e.items, e.event, e.headline FROM net e
    WHERE each_type OR e.type = e.first_type ORDER BY e.weight DESC, e.id;
END $$;

CREATE OR REPLACE FUNCTION sluice.news(job text, since timestamptz DEFAULT now() - interval '7 days', each_type boolean DEFAULT true)
RETURNS TABLE (event_id bigint, happened_at timestamptz, finding_id bigint, type text, items text[], event text, headline text)
LANGUAGE sql STABLE BEGIN ATOMIC SELECT * FROM sluice_internal.news(job, since, each_type, current_user); END;

COMMENT ON FUNCTION sluice.news IS
    'The net change among a job''s findings since a moment, the most important first. Where several types tell of the same items at once, each_type => false gives only the first.';

-- The text of an alert about the news since a moment. NULL if there is none.
CREATE OR REPLACE FUNCTION sluice_internal.news_in_short(job text, since timestamptz)
RETURNS text LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT string_agg(CASE WHEN length(headline) > 300 THEN left(headline, 297) || '...' ELSE headline END,
                      E'\n' ORDER BY ordinality) FILTER (WHERE ordinality <= 5)
        || CASE WHEN count(*) > 5 THEN format(E'\nAnd %s more: see pgsluice news.', count(*) - 5) ELSE '' END
    FROM sluice.news(job, since, each_type => false) WITH ORDINALITY
$$;

-- Record the events of one look at a job's findings, and drop those that are too old. Listeners and receivers hear
-- of them with the commit.
CREATE OR REPLACE FUNCTION sluice_internal.log_news(set_id integer, events json)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    job text := (SELECT job_name FROM sluice_internal.result_set WHERE id = set_id);
    -- The transaction may have begun long ago, before someone last asked for the news.
    moment timestamptz := clock_timestamp();
BEGIN
    DELETE FROM sluice_internal.finding_event e WHERE e.set_id = log_news.set_id AND happened_at < moment - interval '400 days';
    IF json_array_length(events) = 0 THEN
        RETURN;
    END IF;
    INSERT INTO sluice_internal.finding_event (set_id, happened_at, finding_id, type, items, event, headline, weight)
    SELECT set_id, moment, e.* FROM json_to_recordset(events)
        AS e(finding_id bigint, type text, items text[], event text, headline text, weight float8);
    PERFORM pg_notify('sluice_findings', json_build_object(
        'job', job, 'appeared', count(*) FILTER (WHERE event = 'appeared'), 'ended', count(*) FILTER (WHERE event = 'ended'))::text)
    FROM json_to_recordset(events) AS e(event text);
    INSERT INTO sluice_internal.alert (receiver, job, about, body)
    SELECT digest, job, 'news', sluice_internal.news_in_short(job, moment) FROM sluice_internal.receiver;
END $$;

-- Note that a server sends to this receiver. A new one hears of the jobs that are failing, and of the last day's
-- news. One that no server has named for 30 days is forgotten, with all that waits for it.
CREATE OR REPLACE FUNCTION sluice_internal.keep_receiver(digest bytea)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    INSERT INTO sluice_internal.receiver VALUES (digest, now()) ON CONFLICT DO NOTHING;
    IF FOUND THEN
        INSERT INTO sluice_internal.alert (receiver, job, about, body)
        SELECT digest, j.name, about, body FROM sluice_internal.job j JOIN sluice_internal.job_state s ON s.job_id = j.id,
        LATERAL (VALUES ('news', sluice_internal.news_in_short(j.name, now() - interval '1 day')), ('failure', s.error)) v(about, body)
        WHERE body IS NOT NULL;
    END IF;
    UPDATE sluice_internal.receiver r SET seen_at = now() WHERE r.digest = keep_receiver.digest;
    WITH gone AS (DELETE FROM sluice_internal.receiver r WHERE seen_at < now() - interval '30 days' RETURNING r.digest)
    DELETE FROM sluice_internal.alert WHERE receiver IN (TABLE gone);
END $$;
