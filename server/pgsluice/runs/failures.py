"""What is said of a failed run. Every reader of its job sees the summary, so that quotes no row."""

import logging
from typing import NamedTuple

import psycopg

from pgsluice import database
from pgsluice.errors import PgsluiceError
from pgsluice_miners import MiningError

log = logging.getLogger(__name__)

# Connections, rollbacks, missing rights, resources, locks and shutdowns.
_ABOUT_NO_ROW = ("08", "40", "42501", "53", "55", "57")
_SEE = "see error_detail in sluice.runs"


class Failure(NamedTuple):
    summary: str
    detail: str  # for whoever runs the job, or may read its source


def failure_of(error: BaseException) -> Failure:
    """Our own errors quote the source only in their notes."""
    if isinstance(error, MemoryError):
        return Failure(message := "the run ran out of memory", message)
    if not isinstance(error, psycopg.Error | PgsluiceError | MiningError):
        log.error("a run failed on a fault in pgsluice", exc_info=error, extra={"action": "internal_error"})
        return Failure(f"internal error ({type(error).__name__}): {_SEE}", f"internal error: {error!r}")
    message = database.describe(error).replace("\0", "\\0")
    if isinstance(error, psycopg.OperationalError) and (error.sqlstate or "08").startswith(("08", "57P")):
        message = f"the process died or lost its connection during this run: {message}"
    if isinstance(error, psycopg.Error) and _may_quote_a_row(error):
        return Failure(f"PostgreSQL reported {type(error).__name__}: {_SEE}", message)
    if notes := getattr(error, "__notes__", None):
        return Failure(f"{message}: {_SEE}", f"{message}: {'; '.join(notes)}")
    return Failure(message, message)


def _may_quote_a_row(error: psycopg.Error) -> bool:
    """A function behind a view or a filter can raise any code with any text. The context starts with it."""
    if context := error.diag.context:
        return not context.startswith("PL/pgSQL function sluice_internal.")
    if error.sqlstate is None:
        return not isinstance(error, psycopg.OperationalError)
    # An error with a position is about the statement's own text.
    return not (error.sqlstate.startswith(_ABOUT_NO_ROW) or error.diag.statement_position)
