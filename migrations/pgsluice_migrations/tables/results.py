"""Result sets, with their patterns, rules and clusters."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql as pg

from pgsluice_migrations.tables.parts import (
    TEXTS,
    TIME,
    key,
    metadata,
    of_job,
    packs,
    required,
    results,
    slot,
)

# Results belong to a result set. A job has one for all its baskets, which has no segment, and one for
# each segment.
sa.Table(
    "result_set",
    metadata,
    sa.Column("id", sa.Integer, sa.Identity(), primary_key=True),
    of_job(),
    required("job_name", sa.Text),  # which saves every view a join
    sa.Column("segment", sa.Text),
    *(sa.Column(name, sa.BigInteger) for name in ("baskets", "ignored_lines", "patterns", "rules")),
    *(sa.Column(name, sa.BigInteger) for name in ("left_out_baskets", "return_baskets")),
    sa.Column("partner_baskets", sa.BigInteger),  # its baskets when the partners were found
    # The times of the first and the last of the baskets that the findings speak of.
    *(sa.Column(f"{end}_time", TIME) for end in ("oldest", "newest")),
    *(sa.Column(f"{end}_time_number", sa.Double) for end in ("oldest", "newest")),
    # These four serve `next_items`: how to read a customer's baskets, and what was fitted for them.
    sa.Column("customer_query", sa.Text),
    sa.Column("all_sales", sa.BigInteger),  # the weights of all baskets, as in `offer.sales`
    sa.Column("half_life", sa.Double),
    sa.Column("coefficients", pg.ARRAY(sa.Double)),
    sa.Column("ignored_for", sa.Text),
    # The thresholds in force, and what self-tuning needs in order to keep them.
    *(sa.Column(name, sa.Numeric) for name in ("min_support", "min_count")),
    *(sa.Column(name, sa.Integer) for name in ("max_length", "max_basket_size")),
    sa.Column("choice", pg.JSONB),
    sa.Column("window_start", TIME),
    sa.Column("window_start_number", sa.Double),
    sa.Column("window_moves_at", TIME),  # when the next basket stops being in the future
    sa.Column("spellings", pg.JSONB),  # the item that each other spelling is folded into
    sa.Column("leading_rules", pg.ARRAY(sa.BigInteger)),  # of a graph job: the ids of those to show first
    required("unit", sa.Integer, "1"),
    required("events", sa.BigInteger, "0"),
    sa.Index("result_set_main", "job_id", unique=True, postgresql_where=sa.text("segment IS NULL")),
)

# Counts below are whole numbers of 1/result_set.unit. What changes with every basket is left to the views.
results(
    "item",
    required("item", sa.Text),
    required("label", sa.Text),
    sa.Column("value", sa.Double),
    slot(),
    required("is_available", sa.Boolean, "true"),
    sa.Index("item_item", "item", "set_id"),
)
packs("item", count=sa.Integer)

# These three are worked out with the findings. A row has the id of its item, and a digest of its arrays.
results(
    "offer",
    required("sales", sa.BigInteger),  # its recent baskets, by their weights; 0 for all but true items
    sa.Column("last_seen", TIME),
    sa.Column("last_seen_number", sa.Double),
    required("is_silent", sa.Boolean),
    sa.Column("customers", sa.BigInteger),
    *(sa.Column(name, sa.Double) for name in ("repeat_share", "repeat_days", "repeat_rate")),
    by=("set_id", "sales"),
)
results(
    "substitute",
    required("digest", sa.BigInteger),
    required("substitute_ids", pg.ARRAY(sa.BigInteger)),  # the best first
    required("scores", pg.ARRAY(sa.Integer)),  # in hundredths
)
# The quantities that an item of a fuzzy job sells in. The miners' `offers/quantities.py` explains them.
results(
    "sold_quantity",
    required("digest", sa.BigInteger),
    required("usual", sa.Double),
    *(required(name, pg.ARRAY(sa.Double)) for name in ("quantities", "shares", "scales")),
)

results("rejected", *(required(name, sa.Text) for name in ("identity", "key", "error")))

results(
    "term",
    required("item", sa.Text),
    required("term", sa.Text),
    required("position", sa.Integer),
    required("peak", sa.Double),
    required("text", sa.Text),
)


def _pattern() -> list[sa.Column[Any]]:
    return [
        required("count", sa.BigInteger),
        *(sa.Column(name, TIME) for name in ("since", "last_seen")),
        *(sa.Column(name, sa.Double) for name in ("since_number", "last_seen_number", "value")),
        required("length", sa.Integer),
        required("pattern", sa.Text),
        *(sa.Column(name, TEXTS) for name in ("items", "terms")),
        *(sa.Column(name, sa.Boolean) for name in ("is_closed", "is_maximal")),
        sa.Column("cluster_id", sa.BigInteger),  # for a graph pattern, the cluster that it covers exactly
        slot(),
    ]


def _rule() -> list[sa.Column[Any]]:
    """A basket rule's sides are patterns, and its counts are packed offsets from theirs.

    A graph rule's sides are texts and clusters. It has its own counts, but for a right side of one pattern.
    """
    return [
        *(sa.Column(f"{part}_id", sa.BigInteger) for part in ("pattern", "antecedent", "consequent")),
        *(sa.Column(name, sa.BigInteger) for name in ("count", "antecedent_count", "consequent_count")),
        *(sa.Column(f"{side}_cluster", sa.BigInteger) for side in ("antecedent", "consequent")),
        *(sa.Column(side, sa.Text) for side in ("antecedent", "consequent")),
        sa.Column("antecedent_length", sa.Integer),
        sa.Column("has_lift", sa.Boolean),  # for a graph rule
        slot(),
    ]


# `sql/70_views.sql` says why these two have their job's name.
results(
    "pattern",
    *_pattern(),
    required("job_name", sa.Text),
    sa.Index("pattern_holding", "items", postgresql_using="gin", postgresql_with={"fastupdate": "off"}),
    sa.Index("pattern_items", "items", postgresql_using="hash"),
    by=("set_id", "job_name"),
)
results(
    "rule",
    *_rule(),
    required("job_name", sa.Text),
    *(sa.Index(f"rule_{part}", f"{part}_id") for part in ("pattern", "antecedent", "consequent")),
    by=("set_id", "job_name"),
)
# Segments have many times the rows, and are read one at a time. So theirs lie apart, without those indexes.
results("segment_pattern", *_pattern())
results("segment_rule", *_rule())

# A lifetime is stored as the baskets before it, which a new basket leaves as they are.
packs("pattern", baskets_before=sa.Integer)
packs(
    "rule",
    baskets_before=sa.Integer,  # its pattern's, which saves the view a join
    consequent_offset=sa.BigInteger,
    antecedent_offset=sa.BigInteger,
    overlap=sa.Double,  # for fuzzy degrees: the expected count times the lifetime's baskets
)

results(
    "cluster",
    required("size", sa.BigInteger),
    required("cohesion", sa.Double),
    required("cohesion_exact", sa.Boolean),
    required("description", sa.Text),
)

results("cluster_link", required("parent_id", sa.BigInteger), required("child_id", sa.BigInteger))

sa.Table("cluster_member", metadata, key("cluster_id", sa.BigInteger), key("graph", sa.Text))

# The graph of each raw text, as JSON. The digest is of the text, the model and our mapping's version.
sa.Table(
    "parse",
    metadata,
    key("digest", sa.LargeBinary),
    key("set_id", sa.Integer),
    required("graph", sa.Text),
    sa.Index("parse_set", "set_id"),
)

sa.Table(
    "rule_event",
    metadata,
    key("set_id", sa.Integer),
    key("number", sa.BigInteger),
    required("run_id", sa.BigInteger),
    required("happened_at", TIME),
    required("event", sa.Text),
    required("rule_id", sa.BigInteger),
    required("antecedent", sa.Text),
    required("consequent", sa.Text),
)
