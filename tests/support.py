"""Helpers that tests share."""

import os
import secrets
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote, urlsplit

from psycopg import sql
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from pgsluice import database
from pgsluice.embedded import Instance

T = TypeVar("T")

CHECKOUT = Path(__file__).resolve().parent.parent
COMMAND = (sys.executable, "-m", "pgsluice")
# No folder can be made here, so a test that names no database fails rather than use the developer's own.
NO_HOME = f"{os.devnull}/give-the-test-a-url-or-the-home-fixture"

# Else every command that a test or a benchmark starts would compile its modules anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def environment(url: str | None = None, env: Mapping[str, str] | None = None) -> dict[str, str]:
    """The variables for a run of `COMMAND`."""
    return {**os.environ, "PGSLUICE_HOME": NO_HOME, "PGSLUICE_DATABASE_URL": url or "", **(env or {})}


def pgsluice(
    *args: object, url: str | None = None, check: bool = True, env: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    """Run the real command. For the embedded database, pass `env={"PGSLUICE_HOME": str(home)}`."""
    done = subprocess.run(
        [*COMMAND, *map(str, args)],
        env=environment(url, env),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert "Traceback (most recent call last)" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, f"exit status {done.returncode}: {done.stderr}"
    return done


def with_database(url: str, name: str, user: str | None = None, password: str | None = None) -> str:
    """The URL of another database on the same server, perhaps as another role."""
    parts = urlsplit(url)
    address = parts.netloc
    if user is not None:
        login = ":".join(quote(part, safe="") for part in (user, password) if part is not None)
        address = f"{login}@{address.rpartition('@')[2]}"
    return f"{parts.scheme}://{address}/{quote(name, safe='')}" + (f"?{parts.query}" if parts.query else "")


@contextmanager
def disposable_database(server_url: str, template: str = "template0", options: str = "") -> Iterator[str]:
    """The name of a new database, which is dropped afterwards."""
    name = f"pgsluice_test_{secrets.token_hex(6)}"
    with database.connect(server_url) as admin:
        admin.execute(f"CREATE DATABASE {name} TEMPLATE {template} {options}")
    try:
        yield name
    finally:
        with database.connect(server_url) as admin:
            admin.execute(sql.SQL("DROP DATABASE {} WITH (FORCE)").format(sql.Identifier(name)))


def restore_dump(home: Path, url: str, target_url: str, *options: str) -> None:
    """Copy one database into another with pg_dump and pg_restore."""

    def client(program: str, address: str, *arguments: str, input: bytes | None = None) -> bytes:
        given = conninfo_to_dict(address)
        env = os.environ | {"PGPASSWORD": given.pop("password", "")}
        command = [Instance(home).binaries() / program, "--dbname", make_conninfo(**given), *arguments]
        return subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE, input=input).stdout

    dump = client("pg_dump", url, "--format=custom", *options)
    client("pg_restore", target_url, "--exit-on-error", "--no-owner", input=dump)


def wait_for(condition: Callable[[], T], timeout: float = 60) -> T:
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"the condition was still false after {timeout} s"
        time.sleep(0.05)
    return result
