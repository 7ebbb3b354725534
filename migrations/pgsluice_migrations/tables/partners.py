"""Each item's partners.

They may lag behind the other results, so they keep their own counts of the items and of all baskets.
"""

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql as pg

from pgsluice_migrations.tables.parts import key, metadata, required, results

# A row has the id of its item. Every partner has a row too. The arrays run side by side, in no order.
results(
    "partner",
    required("count", sa.BigInteger),
    required("digest", sa.BigInteger),  # of the row, to tell whether it has moved
    required("partner_ids", pg.ARRAY(sa.BigInteger)),
    required("counts", pg.ARRAY(sa.Integer)),
    required("weights", pg.ARRAY(sa.Integer)),  # in millionths
)

sa.Table("partner_total", metadata, key("set_id", sa.Integer), required("baskets", sa.BigInteger))
