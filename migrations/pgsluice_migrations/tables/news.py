"""What outlasts the findings: their memory, their events, and the alerts that wait to be sent."""

import sqlalchemy as sa

from pgsluice_migrations.tables.parts import TEXTS, TIME, key, metadata, required

sa.Table(
    "finding_seen",
    metadata,
    key("set_id", sa.Integer),
    key("finding_id", sa.BigInteger),
    required("at", TIME),
)

# The miners' `Ledger`.
sa.Table("ledger", metadata, key("set_id", sa.Integer), required("state", sa.Text))

sa.Table(
    "finding_event",
    metadata,
    sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True),
    required("set_id", sa.Integer),
    required("happened_at", TIME),
    required("finding_id", sa.BigInteger),
    required("type", sa.Text),
    required("items", TEXTS),
    required("event", sa.Text),
    required("headline", sa.Text),
    required("weight", sa.Double),  # orders the news
    sa.Index("finding_event_set", "set_id", "happened_at"),
)

# An address that servers send to. It may hold secrets, so only its digest is stored.
sa.Table("receiver", metadata, key("digest", sa.LargeBinary), required("seen_at", TIME))

# A row is locked while it is being sent. With a foreign key, a slow receiver could hold up others.
sa.Table(
    "alert",
    metadata,
    sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True),
    required("receiver", sa.LargeBinary),
    required("job", sa.Text),
    required("about", sa.Text),  # news, failure or recovery
    required("body", sa.Text),
    sa.Index("alert_receiver", "receiver", "id"),
)
