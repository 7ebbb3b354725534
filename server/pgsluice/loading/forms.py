"""How values are written, and which type a column of them needs."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from enum import Enum
from functools import reduce
from typing import NamedTuple

import pyarrow.compute as pc

from pgsluice.errors import shown
from pgsluice.loading.options import widest
from pgsluice.loading.sheet import Array

# These patterns mean the same to Python and to Arrow's RE2.
SIGN = "[-−]?"
WHOLE = "(?:0|[1-9][0-9]*)"
LEAD = "[1-9][0-9]{0,2}"
SPACERS = " '’\u00a0\u202f"
DAY = "(?:0?[1-9]|[12][0-9]|3[01])"
LATE_DAY = "(?:1[3-9]|2[0-9]|3[01])"
MONTH = "(?:0?[1-9]|1[0-2])"
YEAR = "(?:1[6-9]|2[0-9]|99)[0-9]{2}"
MONTH_NAME = (
    "(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
CLOCK = r"(?:[01]?[0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:\.[0-9]+)?)?(?: ?(?i:[ap]m))?"
ZONE = " ?(?:Z|UTC|GMT|[-+][01][0-9](?::?[0-5][0-9])?)"
TIME = f"(?:T|,? +){CLOCK}"
DATE_LIKE = "^[0-9]+[-./ ][0-9A-Za-z]+[-./ ][0-9]|^[A-Za-z]+ [0-9]+,? [0-9]"
ANY_TIME = f"(?:{TIME}(?:{ZONE})?)?"
_COMMON_YEAR = "[0-9]{2}(?:[02468][1235679]|[13579][01345789])"
# By month and day, the years that lack it.
_MISSING_DAYS = (("0?2", "29", _COMMON_YEAR), ("0?2", "3[01]", YEAR), ("(?:0?[469]|11)", "31", YEAR))
_NO_DAY = "|".join(
    "[-./]".join(fields)
    for month, day, year in _MISSING_DAYS
    for fields in ((year, month, day), (day, month, year), (month, day, year))
)


def number_pattern(mark: str) -> str:
    """Any number with that decimal mark, and perhaps its thousands set apart."""
    whole = f"(?:[0-9]*|{LEAD}(?:[{'.' if mark == ',' else ','}{SPACERS}][0-9]{{3}})+)"
    return f"[-−+]?{whole}(?:[{mark}][0-9]*)?(?:[eE][-+]?[0-9]+)?"


def _fraction(mark: str, other: str) -> str:
    whole = f"(?:{WHOLE}?|{LEAD}(?:[{other}{SPACERS}][0-9]{{3}})+)"
    return f"{SIGN}(?:{whole}[{mark}][0-9]+|[0-9][{mark}][0-9]+[eE][-+]?[0-9]{{1,3}})"


class Form(Enum):
    """A way to write a value: its narrowest type, and a pattern. The first form that fits counts."""

    # A leading zero or plus makes a code: as a number, 0042 would come back as 42.
    INTEGER = "integer", "0|[-−]?[1-9][0-9]{0,8}"
    BIG_INTEGER = "bigint", f"{SIGN}[1-9][0-9]{{9,17}}"
    POINT_OR_THOUSANDS = "numeric", rf"{SIGN}{LEAD}\.[0-9]{{3}}"
    POINT = "numeric", _fraction(".", ",")
    NO_DAY = "date", f"(?:{_NO_DAY}){ANY_TIME}"
    YEAR_FIRST = "date", f"{YEAR}(?:-{MONTH}-|/{MONTH}/|[.]{MONTH}[.]){DAY}{ANY_TIME}"
    COMMA_OR_THOUSANDS = "numeric", f"{SIGN}{LEAD},[0-9]{{3}}"
    COMMA = "numeric", _fraction(",", ".")
    # 1E5 is a code; programs write 1e+05.
    UNMARKED = "numeric", f"{SIGN}(?:{WHOLE}|[1-9][eE][-+][0-9]{{1,3}}|{LEAD}(?:[\u00a0\u202f'’][0-9]{{3}})+)"
    # These may be addresses or lists, unless other numbers show the file's marks.
    POINT_MILLIONS = "numeric", rf"{SIGN}{LEAD}(?:\.[0-9]{{3}}){{2,}}"
    COMMA_MILLIONS = "numeric", f"{SIGN}{LEAD}(?:,[0-9]{{3}}){{2,}}"
    NOT_FINITE = "numeric", "NaN|nan|-?(?:[Ii]nf|[Ii]nfinity)"
    DAY_FIRST = "date", f"{LATE_DAY}(?:-{MONTH}-|/{MONTH}/|[.]{MONTH}[.]){YEAR}{ANY_TIME}"
    MONTH_FIRST = "date", f"{MONTH}(?:-{LATE_DAY}-|/{LATE_DAY}/|[.]{LATE_DAY}[.]){YEAR}{ANY_TIME}"
    DOTTED = "date", f"{MONTH}[.]{MONTH}[.]{YEAR}{ANY_TIME}"
    DAY_OR_MONTH_FIRST = "date", f"{MONTH}(?:-{MONTH}-|/{MONTH}/){YEAR}{ANY_TIME}"
    SHORT_YEAR = "date", f"[0-9]{{1,2}}(?:/{DAY}/[0-9]{{2}}{ANY_TIME}|[-.]{DAY}[-.][0-9]{{2}}{TIME})"
    SHORT_YEAR_OR_CODE = "date", f"[0-9]{{1,2}}(?:-{DAY}-|[.]{DAY}[.])[0-9]{{2}}"
    NAMED_MONTH = (
        "date",
        f"(?:{DAY}[- /]{MONTH_NAME}[- /](?:{YEAR}|[0-9]{{2}})|{MONTH_NAME} {DAY},? {YEAR}){ANY_TIME}",
    )
    TIME_OF_DAY = "time", CLOCK
    BOOLEAN = "boolean", "(?i:true|false)"
    # Text, but worth a word to the user: £2.50, 3 kg, (12) or 12-.
    NEARLY = (
        "text",
        r"-?[$€£¥] ?-?[0-9][0-9.,]*|-?[0-9][0-9.,]*(?: ?[$€£¥%]| [A-Za-z]{1,3}|-)|\([0-9][0-9.,]*\)",
    )
    TEXT = "text", "(?s:.+)"

    def __init__(self, type: str, pattern: str) -> None:
        self.type = type
        self.pattern = f"^(?:{pattern})$"


TYPED = "|".join(form.pattern for form in Form if form.type != "text")
SHORT_YEARS = (Form.SHORT_YEAR, Form.SHORT_YEAR_OR_CODE)
# The forms that are dates for sure.
_DATES = [form for form in Form if form.type == "date" and form not in (Form.NO_DAY, Form.SHORT_YEAR_OR_CODE)]


def any_match(values: Array, pattern: str) -> bool:
    return bool(pc.match_substring_regex(values, pattern).true_count)


def bytes_of(values: Array) -> bytes:
    """Their text end to end, perhaps with more. To rule a character out, it is far quicker than a pattern."""
    return bytes(values.buffers()[2] or b"")


def trimmed(values: Array) -> Array:
    """Without outer spaces, and with plain digits in place of the full-width ones of East Asian keyboards."""
    values = pc.utf8_trim_whitespace(values)
    if pc.string_is_ascii(values).false_count:
        is_wide = pc.match_substring_regex(values, "^[\uff0c-\uff1a\u3000 ]+$")
        values = pc.replace_with_mask(values, is_wide, pc.utf8_normalize(values.filter(is_wide), "NFKC"))
    return values


def has_few_bad_dates(bad: int, values: int) -> bool:
    """Whether a column is plainly one of dates, though some of its values are none."""
    return 0 < bad <= values / 20


def are_bad_dates(values: Array) -> Array:
    values = trimmed(values)
    dated = pc.match_substring_regex(values, "|".join(form.pattern for form in _DATES))
    return pc.or_(pc.invert(dated), pc.match_substring_regex(values, Form.NO_DAY.pattern))


def is_typed(cell: str) -> bool:
    """Whether a value reads as a number, a date or the like, as a column's name seldom does."""
    return any(character.isdigit() for character in cell) and re.match(TYPED, cell.strip()) is not None


class Example(NamedTuple):
    place: str
    value: str

    def __str__(self) -> str:
        return f"{self.place} has {shown(self.value)}"


class Profile:
    """The forms in one column of one file."""

    def __init__(self, unit: str) -> None:
        self._unit = unit
        self._types: dict[Form, set[str]] = defaultdict(set)
        self.counts: Counter[Form] = Counter()
        self.examples: dict[Form, Example] = {}
        self.short_dates: set[str] = set()
        """Those with a year of two digits, without their times."""

    def add(self, values: Array, lines: Array) -> None:
        if self.is_prose():
            return
        values = trimmed(values)
        counted = pc.value_counts(values.filter(pc.binary_length(values).cast("bool")))
        # Arrow compiles a pattern at every call, which for the long ones of dates outweighs a small file.
        dated = any_match(counted.field("values"), DATE_LIKE)
        for form in Form:
            if not len(counted) or (form.type == "date" and not dated):
                continue
            fits = pc.match_substring_regex(counted.field("values"), form.pattern)
            if not fits.true_count:
                continue
            found, counted = counted.filter(fits), counted.filter(pc.invert(fits))
            self.counts[form] += pc.sum(found.field("counts")).as_py()
            if form not in self.examples:
                value = found.field("values")[0]
                line = lines[pc.index(values, value).as_py()]
                self.examples[form] = Example(f"{self._unit} {line}", value.as_py())
            if form in SHORT_YEARS:
                days = pc.replace_substring_regex(found.field("values"), "[ ,T].*", "")
                self.short_dates.update(days.unique().to_pylist())
            self._types[form].add(_moment_type(found.field("values")) if form.type == "date" else form.type)

    def is_prose(self) -> bool:
        """Whether the column is plainly text, so that there is no more to learn."""
        return self.counts[Form.TEXT] > self.counts.total() / 2

    def has(self, *forms: Form) -> bool:
        return any(form in self.counts for form in forms)

    def example(self, *forms: Form) -> Example:
        return next(self.examples[form] for form in forms if form in self.examples)

    def type(self) -> str | None:
        """The narrowest type for every form, or None where there are no values."""
        return widest_of(type for types in self._types.values() for type in types)

    def bad_dates(self) -> int:
        """How many values are no dates."""
        return sum(count for form, count in self.counts.items() if form not in _DATES)

    def first_bad_date(self) -> Example:
        return self.example(*(form for form in self.counts if form not in _DATES))

    def drop_bad_dates(self) -> None:
        for form in self.counts.keys() - _DATES:
            del self.counts[form], self.examples[form], self._types[form]


def widest_of(types: Iterable[str | None]) -> str | None:
    known = [type for type in types if type]
    return reduce(widest, known) if known else None


def _moment_type(values: Array) -> str:
    if not pc.match_substring(values, ":").true_count:
        return "date"
    return "timestamptz" if any_match(values, f"{CLOCK}{ZONE}$") else "timestamp"
