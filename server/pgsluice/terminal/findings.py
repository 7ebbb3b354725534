"""A job's findings on one screen, in plain sentences, and the commands to try next."""

import shlex
from collections.abc import Iterable
from typing import Any

from psycopg.rows import namedtuple_row

from pgsluice import database
from pgsluice.database import Connection
from pgsluice.terminal.news import print_news
from pgsluice.terminal.streams import printable
from pgsluice_migrations.findings import FINDING_TYPES, INSIGHT, THEME
from pgsluice_migrations.sentences import noun_of, percent
from pgsluice_miners.options.kinds import KINDS, Kind

_SQL = database.queries("findings")
_SETTINGS = "SET LOCAL jit = off"
_FEW_BASKETS = 100
_MOST_NEWS = 8


def print_findings(connection: Connection, name: str, suffix: str = "") -> None:
    """The news of the last run comes first. The `suffix` goes into each of the commands."""

    def rows(query: str, most: int = 3, type_: str | None = None) -> list[Any]:
        with database.transaction(connection, _SETTINGS):
            cursor = connection.cursor(row_factory=namedtuple_row)
            return cursor.execute(_SQL[query], {"job": name, "most": most, "type": type_}).fetchall()

    (job,) = rows("job")
    if not job.baskets:
        return
    print_news(connection, name, database.value(connection, _SQL["last_run"], [name]), _MOST_NEWS)
    kind = KINDS[job.kind]
    noun, parts = _nouns(job, kind)
    # The commonest types of other graphs are such as [document] and [NOUN].
    if job.graph_format in (None, "text") and (items := rows("items")):
        commonest = ", ".join(f"{item.label} ({percent(item.support)})" for item in items)
        _section(f"{job.baskets:,} {noun} hold {job.items:,} different {parts}. The commonest: {commonest}.")

    rules, types, views = rows("findings", 5, INSIGHT.name), list(FINDING_TYPES), []
    if job.graph_format == "text":
        # Which words go together says less than what the texts are about, and what is rising.
        types.sort(key=lambda type_: type_ is INSIGHT)
    for type_ in types:
        if found := rules if type_ is INSIGHT else rows("findings", 10 if type_ is THEME else 3, type_.name):
            views.append(view := f"{type_.name}s")
            _section(
                f"{type_.title} ({view}: {len(found)} of {found[0].total:,}):",
                (row.headline for row in found),
            )
        elif type_ is INSIGHT:
            _section(
                "Nothing stands out: no rule holds more often than chance would explain.",
                [_why_none(job, kind)],
            )

    commands = [[view.replace("_", "-"), name] for view in ["patterns"] * (not rules) + views]
    if rules and not kind.graph:
        members = rules[0].items
        commands.append(["explain", name, *["--"] * any(each.startswith("-") for each in members), *members])
    commands.append(["report", name, "--out", f"{name.replace('/', '_')}.html"])
    lines = [f"pgsluice {command}{suffix} {shlex.join(words)}" for command, *words in commands]
    if not kind.fuzzy and any(varies for (varies,) in rows("amounts_vary")):
        fuzzy = "fuzzy_up_to_date" if kind.timed else "fuzzy"
        again = shlex.join(["--source", job.source, "--name", f"{name}_amounts", "--kind", fuzzy])
        lines.append(f"pgsluice mine{suffix} {again}  # do the amounts matter?")
    _section("Next, try:", lines)


def _nouns(job: Any, kind: Kind) -> tuple[str, str]:
    """What the job counts, and what those hold."""
    parts = "words" if kind.graph else "items" if job.item_column else "values"
    return noun_of(kind.graph, job.graph_format, job.item_column) + "s", parts


def _section(heading: str, lines: Iterable[str] = ()) -> None:
    print(f"\n{printable(heading)}")
    for line in lines:
        print(f"  {printable(line)}")


def _why_none(job: Any, kind: Kind) -> str:
    noun, parts = _nouns(job, kind)
    if job.max_consequent == 0:
        return "The job looks for no rules, as its max_consequent is 0."
    if job.lines == job.baskets and job.item_column and not job.has_attributes:
        return "Every basket has just one item. Check that --basket-column names what the lines of one share."
    if job.baskets < _FEW_BASKETS:
        return (
            f"With only {job.baskets:,} {noun}, even a real link looks like chance. More data may show some."
        )
    asked = f"reach a confidence of {percent(job.min_confidence)}" + " for the targets" * bool(job.targets)
    return (
        f"The {parts} may be unrelated, or meet only in large {noun} or in one season. "
        f"Or their links are too rare to tell, or don't {asked}."
    )
