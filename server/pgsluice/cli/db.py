"""`pgsluice db`: the embedded PostgreSQL."""

import os
from urllib.parse import urlsplit

import typer

from pgsluice import embedded
from pgsluice.terminal.streams import messages

app = typer.Typer(
    help=f"The embedded PostgreSQL, which lives in ${embedded.HOME_VARIABLE} (default: your data folder).",
    no_args_is_help=True,
)


@app.command()
def start() -> None:
    """Start it, making it first if need be. It stays up until `db stop`."""
    port = urlsplit(embedded.start()).port
    messages.print(f"PostgreSQL is running on port {port}, from {embedded.home()}.")


@app.command()
def stop() -> None:
    """Stop it. The data stays."""
    messages.print("PostgreSQL has stopped." if embedded.stop() else "PostgreSQL was not running.")


@app.command()
def url() -> None:
    """Start it, and print a URL that any client can use."""
    print(embedded.start())


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def shell(context: typer.Context) -> None:
    """Start it, and open psql on it. Further arguments go to psql, as in `db shell -c 'SELECT 1'`."""
    parts = urlsplit(embedded.start())
    psql = str(embedded.binaries() / "psql")
    # Every local user can read a command line, so the password goes by the environment.
    public = parts._replace(netloc=f"{parts.username}@{parts.hostname}:{parts.port}").geturl()
    os.execve(
        psql, [psql, "--dbname", public, *context.args], {**os.environ, "PGPASSWORD": str(parts.password)}
    )
