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
