#!/bin/sh
# Fill Numba's cache, so that the first real run needn't compile. A kernel is compiled when it is first
# called, so this builds, updates and reloads a job of each kind, in an embedded PostgreSQL of its own.
set -eu

unset PGSLUICE_DATABASE_URL
PGSLUICE_HOME=$(mktemp -d)
export PGSLUICE_HOME
# Root's server runs as another account, which must be able to reach its data.
chmod 711 "$PGSLUICE_HOME"
trap 'pgsluice db stop; rm -rf "$PGSLUICE_HOME"' EXIT

sql() {
    pgsluice db shell --no-psqlrc --quiet --set ON_ERROR_STOP=1 --command "$1" >/dev/null
}

pgsluice demo >/dev/null
sql "SELECT sluice.create_job(kind, kind => kind, source => 'sluice_demo.order_lines',
         basket_column => 'order_id', item_column => 'product', label_column => 'product',
         quantity_column => 'quantity', time_column => 'ordered_at', max_consequent => 2)
     FROM unnest('{frequent,up_to_date,fuzzy,fuzzy_up_to_date}'::text[]) kind"
pgsluice run
sql "DELETE FROM sluice_demo.order_lines WHERE order_id % 200 = 0;
     UPDATE sluice_demo.order_lines SET quantity = quantity + 1 WHERE order_id % 200 = 1;
     DELETE FROM sluice_demo.headlines WHERE id = 1"
pgsluice run
pgsluice tree demo >/dev/null
pgsluice verify fuzzy_up_to_date --algorithm tree
