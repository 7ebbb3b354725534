"""Which columns tell that two files hold the same basket, and what to say where they do."""

from collections.abc import Iterator, Mapping, Sequence

from psycopg import sql

from pgsluice.database import Connection
from pgsluice.errors import PgsluiceError, many
from pgsluice.guessing.advisers import shape_of
from pgsluice.guessing.doubt import Doubt
from pgsluice.guessing.intake import Intake
from pgsluice.guessing.sample import Given, named_in
from pgsluice.loading import overlaps
from pgsluice.loading.loaded import files_in
from pgsluice.loading.options import GRAPH_FORMATS, flags
from pgsluice.loading.overlaps import Compared, Overlap
from pgsluice.loading.reshaping import BASKET, ROW_NUMBER
from pgsluice.loading.sheet import FILE_COLUMN
from pgsluice.loading.table import SQL, TargetTable
from pgsluice_miners.guessing import names
from pgsluice_miners.guessing.profile import Sample, Series, own_columns

_MOST_SAID = 3


def count_once(
    connection: Connection, name: str, intake: Intake, sample: Sample, job: Given, is_key_guessed: bool
) -> list[str]:
    """Leave one version of each basket that two files hold, and return what to say of it."""
    table, outcome = TargetTable(connection, name), intake.outcome
    key = named_in(sample, job["basket_column"])
    counter = key[0] if _is_counter(key[0], intake) else None
    if not table.numbers_files() or key != own_columns(key):
        key = []
    elif counter:
        key = _own_key(table, own_columns(sample), counter)
    by = _compared(sample, job, key, counter)
    found = overlaps.resolve(table, by, outcome.numbers) if key else []
    may_double = not key or any(o.together and o.is_fresh and o.file == overlaps.UNNUMBERED for o in found)
    if outcome.changed and may_double:
        raise PgsluiceError(
            f"{outcome.changed[0]} has changed, and {name} does not show which of its rows are from that "
            "file: mine all the files under another --name, without --table"
        )
    if not table.is_ours and outcome.files:
        return [f"{name} is your own table, so rows are only added, even if it had them already."]
    # Only the job's own key for an order puts the lines of two files into one basket unasked.
    apart = None if counter or by.recurs else {"basket_column": f"{job['basket_column']}, {FILE_COLUMN}"}
    if apart and is_key_guessed and any(overlap.starts_again for overlap in found):
        whole = f"each {job['basket_column']} is one basket, whatever its file"
        raise Doubt(
            {whole: {"basket_column": job["basket_column"]}, "the keys start again in each file": apart}
        )
    files = {file.number: file.name for file in files_in(table)}
    told = list(_sentences([overlap for overlap in found if overlap.is_fresh], files, apart))
    if (more := len(told) - _MOST_SAID) > 0:
        total = many(sum(overlap.superseded for overlap in found), "basket")
        told[_MOST_SAID:] = [f"Likewise {more:,} more. In all, later files have superseded {total}."]
    unknown = f"has changed, and {name} does not show which rows it had, so baskets that it has lost stay"
    return [f"{path}: {unknown}" for path in outcome.changed] + told


def _is_counter(column: Series, intake: Intake) -> bool:
    """Whether loading made it, by numbering the files' rows."""
    if intake.chosen.get("format") in GRAPH_FORMATS:
        return column.name == "id"
    is_reshaped = shape_of(intake.chosen).keys() & {"format", "one_hot", "list_column", "number_rows"}
    return bool(is_reshaped) and column.name.startswith((BASKET, ROW_NUMBER)) and column.type == "number"


def _own_key(table: TargetTable, sample: Sample, counter: Series) -> list[Series]:
    """An id that no file has in two of its rows, if there is one."""
    for column in sample:
        is_id = column.named(names.ORDER, names.VISIT) or column.name == "id"
        if is_id and column is not counter and column.is_discrete:
            named = {"key": sql.Identifier(column.name), "counter": sql.Identifier(counter.name)}
            if table.ask(SQL["is_unique_in_each_file"], **named):
                return [column]
    return []


def _compared(sample: Sample, job: Given, key: Sample, counter: Series | None) -> Compared:
    item, quantity, time = (
        own_columns(named_in(sample, job.get(f"{role}_column"))) for role in ("item", "quantity", "time")
    )
    is_order = any(column.named(names.ORDER) for column in key)
    recurs = bool(item) and not is_order and any(column.named(names.PERSON, names.VISIT) for column in key)
    # A case has no item, so all of its row counts.
    item = item or [c for c in own_columns(sample) if c is not counter and c.name != FILE_COLUMN]
    keys, items, quantities, times = (
        [column.name for column in each] for each in (key, item, quantity, time)
    )
    return Compared(keys, items, quantities, times, recurs)


def _sentences(
    found: Sequence[Overlap], files: Mapping[int | None, str], apart: Given | None
) -> Iterator[str]:
    for overlap in found:
        earlier, later = (files.get(number, "earlier files") for number in (overlap.file, overlap.later_file))
        if overlap.superseded:
            yield (
                f"{earlier} and {later} both hold {many(overlap.superseded, 'basket')} "
                f"({many(overlap.superseded_lines, 'line')}): each counts once, as {later} has it."
            )
        if overlap.together and apart:
            yield (
                f"{earlier} and {later} have different lines of {many(overlap.together, 'basket')}: "
                f"all count. If those are different baskets, give {flags(apart)}"
            )
