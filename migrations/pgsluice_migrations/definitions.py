"""The SQL of the functions and views, with the parts that repeat for each option or column filled in."""

import re
import tomllib
from collections.abc import Iterator

from pgsluice_migrations import FOLDER, HEAD, LOCK_BASE
from pgsluice_migrations.options import OPTIONS, Option

_CONSTANTS = {
    "revision": HEAD,
    "lock_base": str(LOCK_BASE),
    "most_queued": "1000000",  # keys in the inbox, and in a job's queue
    "most_deaths": "3",  # runs in a row that may kill their process
}


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _in_force(option: Option) -> str:
    value = f"coalesce({option.name}, {option.default})"
    return f"CASE WHEN kind ~ '{option.kinds}' THEN {value} END AS {option.name}"


def comments() -> dict[str, dict[str, str]]:
    """For each view, its comment under the key `view` and those of its columns. `*` serves every view."""
    texts: dict[str, dict[str, str]] = tomllib.loads((FOLDER / "sql" / "comments.toml").read_text("utf-8"))
    texts["jobs"] |= {option.name: option.help for option in OPTIONS}
    texts["insights"] = texts["rules"] | texts["insights"]
    return texts


def scripts() -> Iterator[str]:
    """The scripts to run, in order."""
    lists = {
        "parameters": (f"{option.name} {option.type} DEFAULT NULL" for option in OPTIONS),
        "arguments": (f"'{option.name}', {option.name}" for option in OPTIONS),
        "names": (option.name for option in OPTIONS),
        "kinds": (f"('{option.name}', '{option.kinds}')" for option in OPTIONS),
        "in_force": map(_in_force, OPTIONS),
        "comments": (
            f"({_literal(view)}, {_literal(column)}, {_literal(text)})"
            for view, texts in comments().items()
            for column, text in texts.items()
        ),
    }
    filled = _CONSTANTS | {name: ",\n    ".join(parts) for name, parts in lists.items()}
    for path in sorted((FOLDER / "sql").glob("*.sql")):
        yield re.sub(r"\{\{(\w+)\}\}", lambda found: filled[found[1]], path.read_text("utf-8"))
