-- in_the_way: Something of the user's with a name that the demo uses.
SELECT 'the schema sluice_demo' FROM pg_namespace
WHERE nspname = 'sluice_demo' AND obj_description(oid, 'pg_namespace') IS DISTINCT FROM 'Made by pgsluice demo.'
UNION ALL
SELECT 'the job ' || job FROM sluice.jobs
WHERE job IN ('demo', 'demo_stores', 'demo_quantities', 'demo_headlines') AND NOT starts_with(source, 'sluice_demo.')

-- tables: Start anew. The tables are emptied, not dropped, as the user may have built on them.
SELECT sluice.drop_job(job) FROM sluice.jobs WHERE job IN ('demo', 'demo_stores', 'demo_quantities', 'demo_headlines');
CREATE SCHEMA IF NOT EXISTS sluice_demo;
COMMENT ON SCHEMA sluice_demo IS 'Made by pgsluice demo.';
CREATE TABLE IF NOT EXISTS sluice_demo.order_lines (
    order_id integer, product text, quantity integer, ordered_at timestamptz, PRIMARY KEY (order_id, product));
ALTER TABLE sluice_demo.order_lines
    ADD IF NOT EXISTS store text, ADD IF NOT EXISTS department text, ADD IF NOT EXISTS price numeric;
CREATE TABLE IF NOT EXISTS sluice_demo.headlines (id integer PRIMARY KEY, text text, graph text);
CREATE TABLE IF NOT EXISTS sluice_demo.types (child text, parent text);
TRUNCATE sluice_demo.order_lines, sluice_demo.headlines, sluice_demo.types

-- jobs: One job for recent patterns, one for stores, one for quantities and one for graphs.
SELECT sluice.create_job('demo', kind => 'up_to_date', source => 'sluice_demo.order_lines',
    basket_column => 'order_id', item_column => 'product', time_column => 'ordered_at',
    min_support => 0.04, min_confidence => 0.35);
SELECT sluice.create_job('demo_stores', kind => 'frequent', source => 'sluice_demo.order_lines',
    basket_column => 'order_id', item_column => 'product', time_column => 'ordered_at',
    segment_column => 'store', category_column => 'department', value_column => 'quantity, price',
    min_support => 0.01);
SELECT sluice.create_job('demo_quantities', kind => 'fuzzy', source => 'sluice_demo.order_lines',
    basket_column => 'order_id', item_column => 'product', quantity_column => 'quantity', min_support => 0.01);
SELECT sluice.create_job('demo_headlines', kind => 'graph', source => 'sluice_demo.headlines',
    basket_column => 'id', graph_column => 'graph', graph_format => 'cgif', hierarchy => 'sluice_demo.types',
    min_support => 0.12, min_confidence => 0.6)

-- news: What the last run had to tell.
SELECT headline FROM sluice.news('demo', (SELECT max(started_at) FROM sluice.runs WHERE job = 'demo'))

-- graph_rules: A few short rules that always hold.
SELECT antecedent, consequent, count FROM sluice.rules
WHERE job = 'demo_headlines' AND confidence = 1 AND length(antecedent || consequent) < 90
ORDER BY count DESC, antecedent LIMIT 3

-- recommend: Suggestions for one basket.
SELECT item, confidence, lift FROM sluice.recommend('demo', '{spaghetti,coffee}', 2)
