"""A job's findings on one screen, in plain sentences, and the commands to try next."""

import shlex
from typing import Any

from psycopg.rows import namedtuple_row

from pgsluice import database
from pgsluice.database import Connection
from pgsluice.terminal.streams import printable
from pgsluice_miners.options.kinds import KINDS, Kind

_SQL = database.queries("findings")


def print_findings(connection: Connection, name: str, suffix: str = "") -> None:
    """The `suffix` ends each of the commands."""

    def rows(query: str, most: int = 1) -> list[Any]:
        with connection.transaction():
            connection.execute("SET LOCAL TimeZone = 'UTC'; SET LOCAL jit = off")
            cursor = connection.cursor(row_factory=namedtuple_row)
            return cursor.execute(_SQL[query], {"job": name, "most": most}).fetchall()

    (job,) = rows("job")
    kind = KINDS[job.kind]
    noun = f"{kind.noun}s" if job.has_items or kind.graph else "rows"
    if not job.baskets:
        return
    if not kind.graph:
        commonest = ", ".join(f"{item.label} ({_percent(item.support)})" for item in rows("items", 3))
        _section(
            f"{job.baskets:,} {noun} hold {job.items:,} different items. The commonest: {commonest}.", []
        )

    rules = rows("insights", 5) or rows("rules", 3)
    if job.insights:
        heading = f"What goes together ({len(rules)} of {job.insights:,} insights):"
    elif rules:
        heading = "The strongest rules. None stands out from chance, so read them with care:"
    else:
        heading = "Nothing goes together more often than by chance."
    _section(heading, [_rule(rule, kind, noun) for rule in rules])
    for view, title in (("trends", "What has taken off"), ("declines", "What has fallen")):
        if changes := rows(view, 3):
            heading = f"{title} ({len(changes)} of {getattr(job, view):,} {view}):"
            _section(heading, [_change(change, noun) for change in changes])

    commands = [["insights" if job.insights else "rules" if rules else "patterns", name]]
    commands += [[view, name] for view in ("trends", "declines") if getattr(job, view)]
    if rules and not kind.graph:
        items = rules[0].items
        commands.append(["explain", name, *["--"] * any(item.startswith("-") for item in items), *items])
    commands.append(["report", name, "--out", f"{name.replace('/', '_')}.html"])
    lines = [f"pgsluice {shlex.join(words[:1])}{suffix} {shlex.join(words[1:])}" for words in commands]
    if not kind.fuzzy and any(varies for (varies,) in rows("amounts_vary")):
        fuzzy = "fuzzy_up_to_date" if kind.timed else "fuzzy"
        again = shlex.join(["--source", job.source, "--name", name, "--kind", fuzzy])
        lines.append(f"pgsluice mine{suffix} {again}  # do the amounts matter?")
    _section("Next, try:", lines)


def _section(heading: str, lines: list[str]) -> None:
    print(f"\n{printable(heading)}")
    for line in lines:
        print(f"  {printable(line)}")


def _rule(rule: Any, kind: Kind, noun: str) -> str:
    left, right = rule.antecedent.strip(), rule.consequent.strip()
    since = f"Since {rule.since}, of" if rule.since else "Of"
    against = f", against {_percent(rule.usual)} of all" if rule.lift else ""
    seen = f"degrees add up to {rule.count:,.1f}" if kind.fuzzy else f"{rule.count:,.0f} {noun}"
    return f"{since} the {noun} with {left}, {_percent(rule.confidence)} also have {right}{against} ({seen})."


def _change(change: Any, noun: str) -> str:
    before, after = _percent(change.support_before), _percent(change.support_after)
    return f"{change.pattern.strip()} went from {before} to {after} of {noun}, from {change.onset}."


def _percent(share: float) -> str:
    """With a decimal where rounding would hide a small share, or make 100% of less."""
    return (
        f"{share:.0%}"
        if share in (0, 1) or 0.095 <= share < 0.995
        else f"{min(max(share, 0.001), 0.999):.1%}"
    )
