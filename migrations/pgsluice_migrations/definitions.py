"""The SQL of the functions and views, with what repeats for each kind, option or column filled in."""

import json
import re
import tomllib
from collections.abc import Iterator

from pgsluice_migrations import FOLDER, HEAD, LOCK_BASE, PACK_SIZE
from pgsluice_migrations.findings import FINDING_TYPES
from pgsluice_migrations.options import OPTIONS, describe
from pgsluice_miners.options.declared import Option
from pgsluice_miners.options.kinds import KINDS

_CONSTANTS = {
    "revision": HEAD,
    "lock_base": str(LOCK_BASE),
    "pack": f"slot / {PACK_SIZE}",  # the id of a row's pack
    "place": f"slot % {PACK_SIZE} + 1",  # and its place in that pack's arrays
    "most_queued": "1000000",  # keys in the inbox, and in a job's queue
    "most_deaths": "3",  # runs in a row that may kill their process
}
# A file named `*_each.sql` runs twice: for each job's result set of all baskets, and for those of its
# segments.
_SETS = (
    {"prefix": "", "segment": "", "owner": "job_name", "owned": "job_name > ''"},
    {"prefix": "segment_", "segment": "j.segment,", "owner": "set_id", "owned": "true"},
)


def _literal(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def _in_force(option: Option) -> str:
    cases = ""
    for kind in option.kinds:
        default = option.default_for(kind)
        cases += (
            f" WHEN '{kind}' THEN coalesce({option.name}, {'NULL' if default is None else _literal(default)})"
        )
    return f"CASE kind{cases} END AS {option.name}"


def _rule(option: Option, kind: str) -> dict[str, object]:
    allowed = option.range_for(kind)
    rule = {
        "name": option.name,
        "kind": kind,
        "choices": option.choices or None,
        "wanted": option.wanted(kind),
    }
    uses = {"is_taken": kind in option.kinds, "is_required": kind in option.required_by}
    return rule | uses | (allowed._asdict() if allowed else {})


def comments() -> dict[str, dict[str, str]]:
    """For each view, its comment under the key `view` and those of its columns. `*` serves every view."""
    texts: dict[str, dict[str, str]] = {}
    for path in (FOLDER / "comments").glob("*.toml"):
        texts |= tomllib.loads(path.read_text("utf-8"))
    texts["jobs"] |= {option.name: describe(option) for option in OPTIONS}
    texts |= {f"{each.name}s": dict(each.comments) for each in FINDING_TYPES}
    texts["insights"] = texts["rules"] | texts["insights"]
    for view in ("patterns", "rules"):
        texts[f"segment_{view}"] = texts[view] | texts[f"segment_{view}"]
    return texts


def scripts() -> Iterator[str]:
    """The scripts to run, in order."""
    lists = {
        "parameters": (f"{option.name} {option.type} DEFAULT NULL" for option in OPTIONS),
        "arguments": (f"'{option.name}', {option.name}" for option in OPTIONS),
        "names": (option.name for option in OPTIONS),
        "in_force": map(_in_force, OPTIONS),
        "kinds": (f"('{kind.name}', {kind.fuzzy}, {kind.timed}, {kind.graph})" for kind in KINDS.values()),
        "option_rules": [_literal(json.dumps([_rule(option, kind) for option in OPTIONS for kind in KINDS]))],
        "finding_views": ["".join(each.view() for each in FINDING_TYPES)],
        "views": map(_literal, comments()),
        "comments": (
            f"({_literal(view)}, {_literal(column)}, {_literal(text)})"
            for view, texts in comments().items()
            for column, text in texts.items()
        ),
    }
    filled = _CONSTANTS | {name: ",\n    ".join(parts) for name, parts in lists.items()}
    for path in sorted((FOLDER / "sql").glob("*.sql")):
        for own in _SETS if path.stem.endswith("_each") else ({},):
            yield _filled(path.read_text("utf-8"), filled | own)


def _filled(script: str, values: dict[str, str]) -> str:
    return re.sub(r"\{\{(\w+)\}\}", lambda found: values[found[1]], script)
