"""The `pgsluice` command."""

import logging
import os
import sys
from itertools import pairwise
from typing import Any

import psycopg
import typer

from pgsluice import logs, memory
from pgsluice.cli import admin, db, demo, explain, job, load, mine, news, report, results, run, serve, tree
from pgsluice.cli.common import URL_VARIABLE, Database
from pgsluice.database import describe
from pgsluice.errors import PgsluiceError, UsageError
from pgsluice.terminal.streams import messages, printable, say, spell_signs

app = typer.Typer(
    help="Keep patterns and rules about your PostgreSQL tables current as the rows change.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_URL_FLAGS = ("--database", "--notify")
_PANELS: dict[str, list[Any]] = {
    "Getting started": [demo.demo, mine.mine, admin.migrate, load.load],
    "Running jobs": [run.run, serve.serve, admin.status, run.verify, admin.precompile, admin.uninstall],
    "Reading findings": [
        news.news,
        results.themes,
        results.insights,
        results.trends,
        results.declines,
        results.differences,
        results.bundles,
        results.follow_ups,
        report.report,
    ],
    "Reading about items": [explain.explain, results.items, results.partners, results.substitutes],
    "Making offers": [results.recommend, results.next_items],
    "Reading all results": [results.rules, results.patterns, tree.tree],
}
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)
app.add_typer(db.app, name="db", rich_help_panel="Getting started")
app.add_typer(job.app, name="job", rich_help_panel="Getting started")


@app.callback()
def options(database: Database = None) -> None:
    if database:
        os.environ[URL_VARIABLE] = database


def _hide_urls() -> None:
    """Take the URLs, which may hold passwords, out of the process list that every local user can read."""
    from setproctitle import setproctitle

    words = (w for last, w in pairwise(sys.argv) if last not in _URL_FLAGS and not w.startswith(_URL_FLAGS))
    setproctitle(" ".join(["pgsluice", *words]))


def main() -> None:
    memory.for_a_command()
    spell_signs()
    logs.send_to(say, logging.Formatter("%(message)s"))
    if any(argument.startswith(_URL_FLAGS) for argument in sys.argv):
        _hide_urls()
    try:
        app()
    except (PgsluiceError, psycopg.Error, OSError, UnicodeError) as error:
        message = describe(error)
        messages.print("Error: " + "\n".join(map(printable, message.split("\n"))))
        sys.exit(2 if isinstance(error, UsageError) else 1)
