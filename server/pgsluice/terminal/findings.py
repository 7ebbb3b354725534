"""A job's findings on one screen, in plain sentences, and the commands to try next."""

import shlex
from collections.abc import Iterable
from typing import Any

from psycopg.rows import namedtuple_row

from pgsluice import database
from pgsluice.database import Connection
from pgsluice.terminal.streams import printable
from pgsluice_miners.options.kinds import KINDS, Kind

_SQL = database.queries("findings")
_SETTINGS = "SET LOCAL TimeZone = 'UTC'; SET LOCAL jit = off"
_FEW_BASKETS = 100
_TITLES = {"trends": "What has taken off", "declines": "What has fallen", "differences": "What differs"}


def print_findings(connection: Connection, name: str, suffix: str = "") -> None:
    """The `suffix` goes into each of the commands."""

    def rows(query: str, most: int = 3) -> list[Any]:
        with database.transaction(connection, _SETTINGS):
            cursor = connection.cursor(row_factory=namedtuple_row)
            return cursor.execute(_SQL[query], {"job": name, "most": most}).fetchall()

    (job,) = rows("job")
    if not job.baskets:
        return
    kind = KINDS[job.kind]
    noun, parts = _nouns(job, kind)
    # The commonest types of other graphs are such as [document] and [NOUN].
    if job.graph_format in (None, "text") and (items := rows("items")):
        commonest = ", ".join(f"{item.label} ({_percent(item.support)})" for item in items)
        _section(f"{job.baskets:,} {noun} hold {job.items:,} different {parts}. The commonest: {commonest}.")

    if rules := rows("insights", 5):
        heading = f"What goes together (insights: {len(rules)} of {job.insights:,}):"
        _section(heading, (_rule(rule, noun) for rule in rules))
    else:
        _section(
            "Nothing stands out: no rule holds more often than chance would explain.", [_why_none(job, kind)]
        )
    views = [view for view in _TITLES if getattr(job, view)]
    for view in views:
        found, sentence = rows(view), _difference if view == "differences" else _change
        heading = f"{_TITLES[view]} ({view}: {len(found)} of {getattr(job, view):,}):"
        _section(heading, (sentence(row, noun) for row in found))

    first = "insights" if rules else "patterns"
    commands = [[view, name] for view in (first, *views)]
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
    if kind.graph:
        return {"text": "texts", "document": "documents"}.get(job.graph_format, "graphs"), "words"
    return ("baskets", "items") if job.has_items else ("rows", "values")


def _section(heading: str, lines: Iterable[str] = ()) -> None:
    print(f"\n{printable(heading)}")
    for line in lines:
        print(f"  {printable(line)}")


def _why_none(job: Any, kind: Kind) -> str:
    noun, parts = _nouns(job, kind)
    if job.max_consequent == 0:
        return "The job looks for no rules, as its max_consequent is 0."
    if job.lines == job.baskets and job.has_items and not job.has_attributes:
        return "Every basket has just one item. Check that --basket-column names what the lines of one share."
    if job.baskets < _FEW_BASKETS:
        return (
            f"With only {job.baskets:,} {noun}, even a real link looks like chance. More data may show some."
        )
    asked = f"reach a confidence of {_percent(job.min_confidence)}" + " for the targets" * bool(job.targets)
    return (
        f"The {parts} may be unrelated, or meet only in large {noun} or in one season. "
        f"Or their links are too rare to tell, or don't {asked}."
    )


def _rule(rule: Any, noun: str) -> str:
    against = f", against {_percent(rule.usual)} of all" if rule.lift else ""
    seen = f"degrees add up to {rule.count:,.1f}" if rule.quantity_matters else f"{rule.count:,.0f} {noun}"
    also = f"{_percent(rule.confidence)} also have {rule.consequent}"
    return f"Of the {noun} with {rule.antecedent}, {also}{against} ({seen})."


def _change(change: Any, noun: str) -> str:
    before, after = _percent(change.support_before), _percent(change.support_after)
    return f"{change.pattern} went from {before} to {after} of {noun} around {change.onset}."


def _difference(found: Any, noun: str) -> str:
    own, rest = _percent(found.count / found.baskets), _percent(found.rest_count / found.rest_baskets)
    return f"{found.pattern} is in {own} of the {noun} of {found.segment}, against {rest} elsewhere."


def _percent(share: float) -> str:
    """With a decimal where rounding would hide a small share, or make 100% of less."""
    if share in (0, 1) or 0.095 <= share < 0.995:
        return f"{share:.0%}"
    return "under 0.1%" if share < 0.001 else f"{min(share, 0.999):.1%}"
