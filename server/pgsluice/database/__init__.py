"""Talking to PostgreSQL: connections, named queries, whole columns on the wire, and our schemas."""

from pgsluice.database.connections import (
    Connection,
    Pool,
    alone,
    connect,
    describe,
    queries,
    transaction,
    untimed,
    value,
)

__all__ = ["Connection", "Pool", "alone", "connect", "describe", "queries", "transaction", "untimed", "value"]
