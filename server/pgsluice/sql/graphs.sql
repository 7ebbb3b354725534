-- members: The stored members of some clusters, as two arrays.
SELECT pg_catalog.array_send(pg_catalog.array_agg(cluster_id)), pg_catalog.array_send(pg_catalog.array_agg(graph))
FROM sluice_internal.cluster_member WHERE cluster_id = ANY (%b)

-- parses: The graphs of the texts with these digests, from any job, and whether each is this result set's own.
SELECT digest, set_id = %s, graph FROM sluice_internal.parse WHERE digest = ANY (%b::bytea[])

-- add_parses: Digests and their graphs.
INSERT INTO sluice_internal.parse (set_id, digest, graph)
SELECT %s, pg_catalog.unnest(%b::bytea[]), pg_catalog.unnest(%b::text[])

-- digests: Those of all of a result set's parses.
SELECT digest FROM sluice_internal.parse WHERE set_id = %s

-- remove_parses: Some of them.
DELETE FROM sluice_internal.parse WHERE set_id = %s AND digest = ANY (%b::bytea[])

-- embedding: The digest of the model that a result set's new texts are embedded by, and what to say of that.
SELECT model, notice FROM sluice_internal.embedding WHERE set_id = %s

-- embed_by: Set those. With a model, the vectors of any other go.
WITH dropped AS (DELETE FROM sluice_internal.text_vector WHERE set_id = %(set)s AND model <> %(model)s::bigint)
INSERT INTO sluice_internal.embedding VALUES (%(set)s, %(model)s, %(notice)s)
ON CONFLICT (set_id) DO UPDATE SET model = excluded.model, notice = excluded.notice

-- share_vectors: Copy those that other jobs have of these texts. Returns the digests of the texts that none has.
WITH found AS (
    SELECT DISTINCT ON (digest) * FROM sluice_internal.text_vector
    WHERE digest = ANY (%(digests)b::bigint[]) AND model = %(model)s ORDER BY digest, set_id <> %(set)s
), copied AS (
    INSERT INTO sluice_internal.text_vector SELECT digest, %(set)s, model, vector FROM found WHERE set_id <> %(set)s
)
SELECT pg_catalog.unnest(%(digests)b::bigint[]) EXCEPT SELECT digest FROM found

-- add_vectors: Digests and their vectors.
INSERT INTO sluice_internal.text_vector
SELECT pg_catalog.unnest(%(digests)b::bigint[]), %(set)s, %(model)s, pg_catalog.unnest(%(vectors)b::bytea[])

-- vectors: Those of some of a result set's texts: the digests as an array, and the vectors end to end.
SELECT pg_catalog.array_send(pg_catalog.array_agg(digest)), pg_catalog.string_agg(vector, '')
FROM sluice_internal.text_vector WHERE set_id = %s AND digest = ANY (%b)

-- keep_vectors: Drop all but those of these texts.
DELETE FROM sluice_internal.text_vector WHERE set_id = %(set)s AND digest = ANY (ARRAY(
    SELECT digest FROM sluice_internal.text_vector WHERE set_id = %(set)s
    EXCEPT SELECT pg_catalog.unnest(%(digests)b::bigint[])))

-- themed_texts: The columns of `Texts`, as arrays.
SELECT pg_catalog.array_send(pg_catalog.array_agg(digest)), pg_catalog.array_send(pg_catalog.array_agg(arrival)),
    pg_catalog.array_send(pg_catalog.array_agg(copies)), pg_catalog.array_send(pg_catalog.array_agg(number)),
    pg_catalog.array_send(pg_catalog.array_agg(id)), pg_catalog.array_send(pg_catalog.array_agg(typicality))
FROM (
    SELECT digest, arrival, pg_catalog.count(*) AS copies, coalesce(t.number, -1) AS number, coalesce(t.id, -1) AS id,
        typicality
    FROM sluice_internal.theme_member m LEFT JOIN sluice_internal.theme t ON t.id = m.theme_id
    WHERE m.set_id = %s GROUP BY digest, arrival, t.id, typicality ORDER BY arrival, digest
) texts

-- text_options: Those that a result set was last published with.
SELECT theme_count, keep_names FROM sluice_internal.text_options WHERE set_id = %s

-- note_text_options: Set them.
INSERT INTO sluice_internal.text_options VALUES (%s, %s, %s)
ON CONFLICT (set_id) DO UPDATE SET theme_count = excluded.theme_count, keep_names = excluded.keep_names

-- forget_news: All of a job's. A name may stand anywhere in a phrase.
WITH events AS (DELETE FROM sluice_internal.finding_event WHERE set_id = %(set)s),
    ledger AS (DELETE FROM sluice_internal.ledger WHERE set_id = %(set)s)
DELETE FROM sluice_internal.alert WHERE job = %(job)s AND about = 'news'

-- forget_names: Drop the events that show a person's name or a long number, from when the job kept those.
DELETE FROM sluice_internal.rule_event
WHERE set_id = %(set)s AND (antecedent || consequent ~ '\[PER(SON)?: ' AND NOT %(keep_names)s
                            OR antecedent || consequent ~ '\[[^]=]*(\d[ ()./-]{0,2}){7}')

-- leading: Those of a job.
SELECT sluice.leading_rules(%s)

-- in_force: The graphs and the thresholds of a job's last run.
SELECT p.baskets, p.min_support, p.min_count, p.max_length, j.max_results
FROM sluice_internal.published p JOIN sluice_internal.job_in_force j ON j.id = p.job_id WHERE j.id = %s

-- result_set: The id of a job's results.
SELECT set_id FROM sluice_internal.published WHERE job_id = %s

-- totals: How many clusters and links a job has.
SELECT (SELECT pg_catalog.count(*) FROM sluice.clusters WHERE job = %(job)s),
    (SELECT pg_catalog.count(*) FROM sluice.cluster_links WHERE job = %(job)s)

-- children: The largest children of some clusters, and how many each has. Those with no parent are under 0.
SELECT parent, siblings, cluster_id, description, size, cohesion, cohesion_exact
FROM (
    SELECT coalesce(l.parent_id, 0) AS parent, c.*, pg_catalog.count(*) OVER family AS siblings,
        pg_catalog.row_number() OVER (family ORDER BY c.size DESC, c.description COLLATE "C") AS place
    FROM sluice.clusters c LEFT JOIN sluice.cluster_links l ON l.job = c.job AND l.child_id = c.cluster_id
    WHERE c.job = %(job)s AND coalesce(l.parent_id, 0) = ANY (%(parents)s::bigint[])
    WINDOW family AS (PARTITION BY l.parent_id)
) ranked
WHERE place <= %(width)s ORDER BY parent, place
