"""The error for data that could be read in more than one way."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pgsluice.errors import PgsluiceError
from pgsluice.loading.options import flags
from pgsluice_miners.errors import Ambiguous


class Doubt(PgsluiceError):
    """Names each reading, with the flags that choose it."""

    def __init__(self, readings: Mapping[str, Mapping[str, Any]]) -> None:
        self.readings = readings
        choices = (f"if {meaning}, give {flags(options)}" for meaning, options in readings.items())
        super().__init__(f"there is more than one way to read this: {'; or '.join(choices)}")


@contextmanager
def doubts_as_flags() -> Iterator[None]:
    try:
        yield
    except Ambiguous as error:
        raise Doubt(error.readings) from None
