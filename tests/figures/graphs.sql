-- Brings the table `graphs` up to date with `sales`, changing only the rows that differ.
-- A sale is a concept with a relation to each of its lines, so it has an item twice where the invoice has.
-- Only the huge ones have their plain things, or there would be too many shapes to compare in pairs.
DROP TABLE IF EXISTS concept, relation;
CREATE TABLE concept AS
SELECT invoice_no::text AS graph, row_number() OVER () AS id, lower(replace(btrim(description), ' ', '_')) AS type
FROM (SELECT *, count(*) OVER (PARTITION BY invoice_no) AS lines FROM sales) s
WHERE description !~ 'PLAIN|POSTAGE|RECALLED|SAUCER|ICE' OR lines > 40 AND description ~ 'PLAIN';
CREATE TABLE relation AS SELECT graph, 0 AS origin, 'item' AS label, id AS target FROM concept;
INSERT INTO concept SELECT DISTINCT graph, 0, 'document' FROM concept;
CREATE INDEX ON concept (graph, id);
CREATE INDEX ON relation (graph, origin);
ANALYZE concept, relation;
CREATE TEMP TABLE fresh AS
SELECT graph::integer AS id, (SELECT min(invoice_date) FROM sales WHERE invoice_no = graph::integer) AS at,
    jsonb_build_object('item', jsonb_agg(type ORDER BY type)) AS document,
    jsonb_build_object(
        'concepts', '{"id": "0", "type": "document"}'::jsonb
            || jsonb_agg(jsonb_build_object('id', place::text, 'type', type) ORDER BY place),
        'relations', jsonb_agg(
            jsonb_build_object('label', 'item', 'from', '0', 'to', place::text) ORDER BY place)) AS json
FROM (SELECT *, row_number() OVER (PARTITION BY graph ORDER BY type) AS place FROM concept WHERE id > 0) c
GROUP BY graph;
CREATE TABLE IF NOT EXISTS graphs (LIKE fresh);
DELETE FROM graphs g WHERE NOT EXISTS (SELECT FROM fresh f WHERE f::text = g::text);
INSERT INTO graphs TABLE fresh EXCEPT TABLE graphs;
DROP TABLE fresh
