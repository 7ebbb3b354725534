"""A few values that are no dates, in a column of dates. They move to a column beside it.

As text, the whole column would be of no use for a time.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from pgsluice.errors import many
from pgsluice.loading.forms import has_few_bad_dates
from pgsluice.loading.options import MOMENTS, Say
from pgsluice.loading.sheet import as_written, folded
from pgsluice.loading.staging import StagedFile
from pgsluice.loading.table import TargetTable


def set_apart(files: Sequence[StagedFile], table: TargetTable, earlier_rows: int, say: Say) -> None:
    """A column is judged over all the files, and the `earlier_rows` of the table."""
    columns = {folded(column.name): column for column in table.columns()}
    chosen = {folded(name) for file in files for name in file.options.types}
    groups: dict[str, list[tuple[StagedFile, str]]] = defaultdict(list)
    for file in files:
        for name in file.profiles:
            groups[folded(name)].append((file, name))
    for key, group in groups.items():
        column = columns.get(key)
        if key in chosen or (column and not column.undecided and column.type not in MOMENTS):
            continue
        # The profile of what looks like prose has stopped counting.
        counts = [
            (file.rows, file.rows) if profile.is_prose() else (profile.bad_dates(), profile.counts.total())
            for file, name in group
            for profile in [file.profiles[name]]
        ]
        bad, values = map(sum, zip(*counts, strict=True))
        if not has_few_bad_dates(bad, values + (earlier_rows if column and column.type in MOMENTS else 0)):
            continue
        for file, name in group:
            profile, beside = file.profiles[name], as_written(column.name if column else name)
            if (count := profile.bad_dates()) and beside not in file.headings:
                say(
                    f"{file.path}: {name} has {many(count, 'value')} that can't be a date "
                    f"({profile.first_bad_date()}): it is NULL there, and {beside} keeps the text"
                )
                profile.drop_bad_dates()
                file.beside[name] = beside
                file.sheet = replace(file.sheet, types={**file.sheet.types, beside: "text"})
                file.headings[beside] = beside
