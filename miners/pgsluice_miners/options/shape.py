"""What a job's lines have besides an item, and so what each member's name stands for."""

import unicodedata
from typing import NamedTuple

# The roles of members. A measure is a number among a fuzzy kind's attributes.
ITEM, CATEGORY, MEASURE, ATTRIBUTE = range(4)
# Joins an item, its categories, its label and its state into the text of a line. PostgreSQL's text can't
# hold it.
JOINT = "\0"
# The state of a line that says its item is available: a boolean, as PostgreSQL writes it.
AVAILABLE = "true"
# The text of a line where there are only attributes.
NO_ITEM = "-"


class Shape(NamedTuple):
    """A member's role follows from its name alone, so it doesn't depend on which rows came first.

    >>> shape = Shape(categories=("class",), attributes=("gift", "age"), numbers=("age",))
    >>> [shape.role_of(name) for name in ("milk", "class=Dairy", "age", "age=[18, 30)", "gift")]
    [0, 1, 2, 3, 3]
    """

    has_items: bool = True
    categories: tuple[str, ...] = ()  # names of columns
    attributes: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()  # those of the attributes that are numbers
    has_values: bool = False
    has_segments: bool = False
    has_labels: bool = False
    has_customers: bool = False
    has_availability: bool = False

    def role_of(self, name: str) -> int:
        if name in self.numbers:
            return MEASURE
        if any(name == column or name.startswith((f"{column}=", f"{column}.")) for column in self.attributes):
            return ATTRIBUTE
        return CATEGORY if any(name.startswith(f"{column}=") for column in self.categories) else ITEM


def folded(name: str) -> str:
    """Equal for names that differ only in case, outer spaces or Unicode form.

    >>> folded(" CAFE\\u0301 ") == folded("café")
    True
    """
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold()).strip()
