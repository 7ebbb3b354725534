"""Findings, timelines and partners. They may lag behind the other results, so they keep their own counts."""

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql as pg

from pgsluice_migrations.tables.parts import TEXTS, TIME, required, results

results(
    "finding",
    required("key", sa.Text),  # its id and items, as runs write them
    required("type", sa.Text),
    sa.Column("segment", sa.Text),
    required("items", TEXTS),
    required("rank", sa.Integer),
    required("headline", sa.Text),
    required("facts", pg.JSON),  # the other columns of its type's view
    required("finding_id", sa.BigInteger),
)

results(
    "period",
    required("position", sa.Integer),
    sa.Column("start", TIME),
    sa.Column("start_number", sa.Double),
    required("baskets", sa.BigInteger),
)

results(
    "timeline",
    required("key", sa.Text),  # its items and terms, as runs write them
    required("pattern", sa.Text),
    required("items", TEXTS),
    sa.Column("terms", TEXTS),
    required("counts", pg.ARRAY(sa.BigInteger)),  # by period, in 1/result_set.unit; no zeros at the end
)

results("phrase", required("pattern", sa.Text), required("phrase", sa.Text))

# A row has the id of its item. Every partner has a row too. The arrays run side by side, in no order.
results(
    "partner",
    required("count", sa.BigInteger),
    required("digest", sa.BigInteger),  # of the arrays, to tell whether they have moved
    required("partner_ids", pg.ARRAY(sa.BigInteger)),
    required("counts", pg.ARRAY(sa.Integer)),
    required("weights", pg.ARRAY(sa.Integer)),  # in millionths
)
