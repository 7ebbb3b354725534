"""Working out how a file writes numbers and dates, and rewriting them as PostgreSQL reads them."""

import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from typing import TypeVar

import pyarrow.compute as pc

from pgsluice.errors import PgsluiceError
from pgsluice.loading.forms import (
    SHORT_YEARS,
    SPACERS,
    Form,
    Profile,
    any_match,
    bytes_of,
    number_pattern,
    trimmed,
)
from pgsluice.loading.options import MOMENTS, NUMBERS, DateOrder, Options
from pgsluice.loading.sheet import Array, Sheet

T = TypeVar("T")

# The forms that are no number under each decimal mark.
MISFITS = {
    ".": (Form.COMMA, Form.POINT_MILLIONS),
    ",": (Form.POINT, Form.COMMA_MILLIONS),
    None: (Form.POINT_MILLIONS, Form.COMMA_MILLIONS),
}
MARKS = {Form.POINT: ".", Form.COMMA: ","}
ORDERS = {Form.DAY_FIRST: DateOrder.DMY, Form.MONTH_FIRST: DateOrder.MDY}
# A spreadsheet counts days from 1900; these are the years 1954 to 2064.
SERIAL = r"^[2-5][0-9]{4}(?:\.[0-9]+)?$"
# Numbers that count time: their pattern, the count at the start of 1970, and the milliseconds in each.
COUNTS = ((SERIAL, 25569, 86_400_000), (r"^[0-9]{9,10}(?:\.[0-9]+)?$", 0, 1000), ("^[0-9]{12,13}$", 0, 1))
FIELDS = "^([0-9]{1,2})[-./]([0-9]{1,2})[-./]"


def notations(
    sheet: Sheet, profiles: Mapping[str, Profile], in_all: Mapping[str, Profile], options: Options
) -> dict[str, "Notation"]:
    """What one column leaves in doubt, its file may tell, or else that column `in_all` files."""
    in_file = {form for each in profiles.values() if each.type() != "text" for form in each.counts}
    found = {}
    for name, profile in profiles.items():
        scopes = [set(profile.counts), in_file, set(in_all[name].counts)]
        order = _short_order(in_all[name]) if profile.has(*SHORT_YEARS) else _nearest(ORDERS, scopes)
        if sheet.has_floats:
            scopes = [] if profile.has(Form.POINT, Form.POINT_OR_THOUSANDS) else scopes[:1]
        decimal = sheet.decimal or options.decimal or _nearest(MARKS, scopes)
        # Beside text such as 2,5 the text 1.234 may well be thousands.
        example = profile.examples.get(Form.POINT_OR_THOUSANDS)
        usual = (
            None
            if example and example.value in sheet.pointed and Form.COMMA in in_file
            else sheet.usual_decimal
        )
        found[name] = Notation(name, profile, decimal, usual, options.date_order or order)
    return found


def _short_order(profile: Profile) -> DateOrder | None:
    """The only one that fits all dates with a year of two digits. No other date shows where that is."""
    short_dates = profile.short_dates
    # A few such as 1.13.10 may as well be versions.
    if not profile.has(Form.SHORT_YEAR) and len(short_dates) < 8:
        return None
    fields = [set(map(int, each)) for each in zip(*(re.split("[-./]", d) for d in short_dates), strict=True)]
    readings = {order: dict(zip(order, fields, strict=True)) for order in DateOrder}
    fitting = [
        order
        for order, field in readings.items()
        if field["m"] <= set(range(1, 13)) and field["d"] <= set(range(1, 32))
        # No export has the same few days of many years.
        if len(field["y"]) <= max(12, 3 * len(field["d"]))
    ]
    return fitting[0] if len(fitting) == 1 else None


def _nearest(meanings: Mapping[Form, T], scopes: Sequence[Set[Form]]) -> T | None:
    for forms in scopes:
        if found := [meaning for form, meaning in meanings.items() if form in forms]:
            return found[0] if len(found) == 1 else None
    return None


@dataclass(frozen=True)
class Notation:
    """One column of one file, with its conventions as far as they are known."""

    name: str
    profile: Profile
    decimal: str | None
    usual_decimal: str | None
    order: DateOrder | None

    def type(self) -> str | None:
        """The narrowest type that loses nothing, or None where there are no values."""
        only_words = set(self.profile.counts) == {Form.NOT_FINITE}
        codes = self.profile.has(Form.SHORT_YEAR_OR_CODE) and not self.order
        return "text" if only_words or codes or self._misfits() else self.profile.type()

    def surprise(self) -> str | None:
        """Why the type may not be the one that the user expects, and that a job would need."""
        profile = self.profile
        if self.type() == "text" and not profile.is_prose():
            rarest = min(profile.counts, key=profile.counts.__getitem__)
            example = profile.example(Form.TEXT, Form.NEARLY, *self._misfits(), rarest)
            return f"{self.name} is text, as {example} (see --null and --type)"
        if self.type() in NUMBERS and {"date", "day", "time"} & set(self.name.split("_")):
            example = profile.example(*profile.counts)
            if re.match(SERIAL, example.value):
                return (
                    f"{self.name} is a number, as {example}: if that is a spreadsheet's count of days, "
                    f"--type {self.name}=timestamp makes it a date"
                )
        return None

    def check(self, type: str) -> None:
        """Refuse to guess what a value means as that type."""
        if type in NUMBERS and not self.decimal:
            self._check_marks()
        # No date with four digits at its end has the year first.
        unordered = self.order is DateOrder.YMD and self.profile.has(Form.DAY_OR_MONTH_FIRST)
        if type in MOMENTS and (unordered or not self.order):
            self._check_order()

    def rewrite(self, values: Array, type: str) -> Array:
        """The values as input for that type, with DateStyle at DMY."""
        if type == "text":
            return values
        values = trimmed(values)
        values = pc.if_else(pc.binary_length(values).cast("bool"), values, None)
        if type in NUMBERS:
            return self._numbers(values, type)
        return self._moments(values) if type in MOMENTS else values

    def _misfits(self) -> list[Form]:
        mixed = list(MARKS) if not self.decimal and all(map(self.profile.has, MARKS)) else []
        return [form for form in (*MISFITS[self.decimal], *mixed) if self.profile.has(form)]

    def _check_marks(self) -> None:
        doubtful = [Form.COMMA_OR_THOUSANDS]
        if not self.usual_decimal or self.profile.has(Form.COMMA):
            doubtful.append(Form.POINT_OR_THOUSANDS)
        if self.profile.has(*doubtful):
            raise PgsluiceError(
                f"{self.profile.example(*doubtful)} in {self.name}, which may be a fraction or thousands: "
                f"give the decimal mark with --decimal . or --decimal , (or --type {self.name}=text)"
            )

    def _check_order(self) -> None:
        profile = self.profile
        if all(map(profile.has, ORDERS)):
            raise PgsluiceError(
                f"in {self.name}, {profile.example(Form.DAY_FIRST)} with the day first, but "
                f"{profile.example(Form.MONTH_FIRST)}: mend one, or give --type {self.name}=text"
            )
        # Dots are used where the day comes first, unless the file shows otherwise.
        if profile.has(Form.DAY_OR_MONTH_FIRST, *SHORT_YEARS):
            example = profile.example(*SHORT_YEARS, Form.DAY_OR_MONTH_FIRST)
            orders = "dmy, mdy or ymd" if profile.has(*SHORT_YEARS) else "dmy or mdy"
            raise PgsluiceError(
                f"{example} in {self.name}, which could be more than one date: "
                f"give --date-order {orders} (or --type {self.name}=text)"
            )

    def _numbers(self, values: Array, type: str) -> Array:
        digits = b"0123456789" + b"." * (self.decimal != ",")
        if bytes_of(values).translate(None, digits) and any_match(values, f"[^-{digits.decode()}]|.-"):
            values = _replace(values, ("−", "-"), (r"^\((.+)\)$", r"-\1"), ("^(.+)-$", r"-\1"))
            mark = self.decimal or "."
            plain = _replace(values, (f"[{'.' if mark == ',' else ','}{SPACERS}]", ""), (",", "."))
            # Anything else stays as it is, so that 2.55 never loses its point to become 255.
            values = pc.if_else(pc.match_substring_regex(values, f"^{number_pattern(mark)}$"), plain, values)
        if type != "numeric" and b"." in bytes_of(values):
            values = _replace(values, (r"^([-+]?[0-9]+)\.0*$", r"\1"))
        return values

    def _moments(self, values: Array) -> Array:
        for pattern, start, unit in COUNTS if self.profile.type() in NUMBERS else ():
            if pc.all(pc.match_substring_regex(numbers := self._numbers(values, "numeric"), pattern)).as_py():
                # A fraction of a day is good to the second.
                count = pc.multiply(pc.subtract(numbers.cast("float64"), start), unit)
                return pc.round(count, -3 if start else 0).cast("int64").cast("timestamp[ms]").cast("string")
        if not any_match(values, "^[0-9]{0,3}[^0-9]|^[0-9]{4}[./]"):
            return values
        if self.order is DateOrder.YMD:
            values = _replace(values, (FIELDS + "([0-9]{2})($|[^0-9])", r"\3/\2/\1\4"))
        return _replace(
            values,
            (FIELDS, r"\2/\1/" if self.order is DateOrder.MDY else r"\1/\2/"),
            ("^([0-9]{4})[./]([0-9]{1,2})[./]", r"\1-\2-"),
        )


def _replace(values: Array, *rules: tuple[str, str]) -> Array:
    for pattern, replacement in rules:
        values = pc.replace_substring_regex(values, pattern, replacement)
    return values
