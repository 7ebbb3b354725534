"""The error for data that could be read in more than one way."""

from collections.abc import Mapping
from typing import Any

from pgsluice.errors import PgsluiceError
from pgsluice.loading.options import flags


class Doubt(PgsluiceError):
    """Names each reading, with the flags that choose it."""

    def __init__(self, readings: Mapping[str, Mapping[str, Any]]) -> None:
        choices = "; or ".join(
            f"if {meaning}, give {flags(options)}" for meaning, options in readings.items()
        )
        super().__init__(f"there is more than one way to read this: {choices}")
