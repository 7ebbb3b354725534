"""The vectors of raw texts, and their themes."""

import sqlalchemy as sa

from pgsluice_migrations.tables.parts import key, metadata, required, results

# A byte for each number. The digests are of the text and of the model.
sa.Table(
    "text_vector",
    metadata,
    key("digest", sa.BigInteger),
    key("set_id", sa.Integer),
    required("model", sa.BigInteger),
    required("vector", sa.LargeBinary),
    sa.Index("text_vector_set", "set_id"),
)

# The model that new texts are embedded by, or NULL while it can't be had.
sa.Table(
    "embedding",
    metadata,
    key("set_id", sa.Integer),
    sa.Column("model", sa.BigInteger),
    sa.Column("notice", sa.Text),
)

# As at the last run. A change to one of these undoes what the job has kept.
sa.Table(
    "text_options",
    metadata,
    key("set_id", sa.Integer),
    sa.Column("theme_count", sa.Integer),
    required("keep_names", sa.Boolean),
)

results("theme", required("number", sa.BigInteger), required("size", sa.BigInteger))

# Also the texts that fit no theme.
results(
    "theme_member",
    required("graph", sa.Text),
    required("digest", sa.BigInteger),
    required("arrival", sa.BigInteger),  # higher for a text that came at a later run
    sa.Column("theme_id", sa.BigInteger),
    sa.Column("typicality", sa.Double),
)
