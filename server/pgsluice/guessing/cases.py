"""The shape with a row for each person, event or text: its key, and the columns that describe it."""

from pgsluice.errors import PgsluiceError
from pgsluice.guessing.sample import Given
from pgsluice.loading.reshaping import ROW_NUMBER
from pgsluice_miners.guessing import names
from pgsluice_miners.guessing.profile import Sample, Series

MOST_CATEGORIES = 1_000


def find_key(sample: Sample, job: Given) -> str:
    if "basket_column" in job:
        return str(job["basket_column"])
    unique = [c for c in sample if c.is_unique and c.share_filled == 1 and c.is_discrete and not c.is_prose]
    keys = [column for column in unique if _is_key_named(column)] or [c for c in unique if c.is_coded]
    if not keys:
        raise PgsluiceError(
            "no column tells the rows apart: give --basket-column, or add a key such as "
            "`id bigint GENERATED ALWAYS AS IDENTITY`"
        )
    keys.sort(key=lambda c: (not c.name.startswith(ROW_NUMBER), c.name != "id", not c.named(names.ORDER)))
    return keys[0].name


def find_attributes(columns: Sample) -> list[Series]:
    """The categories and measurements. Of two that say the same, the second would only give rules of 100%."""
    found: list[Series] = []
    for column in filter(_is_attribute, columns):
        if not any(_is_recoding(column, other) for other in found):
            found.append(column)
    return found


def _is_attribute(column: Series) -> bool:
    if column.is_moment or column.type in ("time", "json") or column.is_text or not column.filled:
        return False
    if column.distinct == 1 and column.share_filled == 1:
        return False
    # A column without a name is a key only if its values say so.
    if _is_key_named(column) and column.distinct > 12 and (column.name != "column_1" or column.is_unique):
        return False
    if column.type in ("number", "array"):
        return True
    return column.distinct <= max(2, min(MOST_CATEGORIES, column.filled / 2))


def _is_key_named(column: Series) -> bool:
    return column.named(*names.KEYS) or column.name.endswith("_id") or column.name.startswith(ROW_NUMBER)


def _is_recoding(column: Series, other: Series) -> bool:
    """As `education_num` is of `education`. Between a few values that may be a true finding."""
    return 6 < column.distinct == other.distinct == column.pairs(other).different < column.filled / 5
