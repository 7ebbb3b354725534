"""A role such as a BI tool would log in as."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from pgsluice import database
from tests.support import with_database


@contextmanager
def reader_of(url: str, job: str | None = None) -> Iterator[str]:
    """The URL of a new role that has `sluice.grant_read` and no more."""
    name, password = f"reader_{secrets.token_hex(4)}", secrets.token_hex(12)
    with database.connect(url) as admin:
        admin.execute(f"CREATE ROLE {name} LOGIN PASSWORD '{password}'")
        try:
            admin.execute("SELECT sluice.grant_read(%s, %s)", [name, job])
            yield with_database(url, admin.info.dbname, name, password)
        finally:
            admin.execute(f"DROP OWNED BY {name}; DROP ROLE {name}")
