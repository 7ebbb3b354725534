"""The lists in the manual's reference, from the options, the schema's comments and the commands' help.

    uv run python -m tests.manual

writes them. Run it when a test says that the reference is out of date.
"""

import re
import tempfile
import textwrap
from pathlib import Path

from typer.main import get_command

from pgsluice import database
from pgsluice.cli import app
from pgsluice.database import schema
from pgsluice.embedded import Instance
from pgsluice_migrations.options import OPTIONS, describe
from tests.support import CHECKOUT

REFERENCE = CHECKOUT / "docs" / "reference.md"
GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
OPTION_NAMES = {option.name for option in OPTIONS}

VIEWS = """
SELECT relname::text, obj_description(oid, 'pg_class'),
    ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = v.oid AND attname <> 'job' ORDER BY attnum)
FROM pg_class v WHERE relnamespace = 'sluice'::regnamespace ORDER BY relname
"""
FUNCTIONS = """
SELECT proname::text, obj_description(oid, 'pg_proc'), pg_get_function_arguments(oid),
    proargnames[pronargs + 1:]
FROM pg_proc WHERE pronamespace = 'sluice'::regnamespace ORDER BY proname
"""


def listed(names):
    return ", ".join(f"`{name}`" for name in names)


def options():
    for option in OPTIONS:
        yield option.name, describe(option)


def functions(db):
    for name, comment, arguments, columns in db.execute(FUNCTIONS):
        shown = re.sub(r"::[\w ]+(\[\])?", "", arguments).replace(" DEFAULT ", " => ")
        shown = re.sub(r"(^|, )(\w+) [\w \[\]]*[\w\]]", r"\1\2", shown)  # without the types
        shown = shown.replace(", ".join(f"{option.name} => NULL" for option in OPTIONS), "option => value, …")
        yield f"{name}({shown})", comment + (f" Columns: {listed(columns)}." if columns else "")


def views(db):
    found = db.execute(VIEWS).fetchall()
    # These have many columns, which others repeat.
    bases = {
        f"those of `{name}`": set(columns) for name, _, columns in found if name in ("patterns", "rules")
    }
    bases["the options"] = OPTION_NAMES
    for name, comment, columns in found:
        base = next(
            (base for base, own in bases.items() if own <= set(columns) and f"`{name}`" not in base), ""
        )
        rest = listed(column for column in columns if column not in bases.get(base, ()))
        yield name, f"{comment} Columns: {base and f'{base}, and '}{rest}."


def commands(group, path=""):
    for name, command in group.commands.items():
        needed = [each for each in command.params if each.param_type_name == "argument" and each.required]
        yield " ".join([path + name, *(each.name.upper() for each in needed)]), command.help
        if hasattr(command, "commands"):
            yield from commands(command, f"{name} ")


def current(db):
    """The page as it should be."""
    parts = {
        "options": options(),
        "functions": functions(db),
        "views": views(db),
        "commands": commands(get_command(app)),
    }

    def written(match):
        entries = (f"- `{name}`: {text}" for name, text in parts[match[2]])
        lines = (
            textwrap.fill(entry, 120, subsequent_indent="  ", break_on_hyphens=False) for entry in entries
        )
        return "".join([match[1], *(f"{line}\n" for line in lines), match[3]])

    return GENERATED.sub(written, REFERENCE.read_text())


def main():
    with tempfile.TemporaryDirectory() as folder:
        cluster = Instance(Path(folder), {"fsync": "off"})
        try:
            schema.migrate(url := cluster.start())
            with database.connect(url) as db:
                REFERENCE.write_text(current(db))
        finally:
            cluster.destroy()


if __name__ == "__main__":
    main()
