"""Baskets and graphs that are left out for a value that can't be used, until their rows are mended."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pgsluice.capture.source import LONGEST, Source, is_no_text, literal
from pgsluice.errors import PgsluiceError, shown
from pgsluice.publishing import Publisher, Rows, Table
from pgsluice_miners.core import Array, Strings
from pgsluice_miners.core.checksums import hashes
from pgsluice_miners.core.packing import Arrays, pack_json, unpack_json

REJECTED = Table("rejected", ["identity"], {"key": "text", "error": "text"}, {"identity": "text"})
# In place of the identity of a key that is NULL. Any other is hexadecimal.
NO_KEY = "-"


def identities(keys: Strings) -> list[str]:
    """Texts that are equal just where the keys are. The keys' own texts need not be: 1.0 is 1.00."""
    places = zip(keys.starts.tolist(), keys.lengths.tolist(), strict=True)
    return [
        NO_KEY if length < 0 else keys.data.data[start : start + length].hex() for start, length in places
    ]


class Fault(NamedTuple):
    """Something that can be wrong with a source's row."""

    test: str  # SQL
    option: str
    value: str  # SQL for the text to show
    why: str


def too_long(option: str, text: str) -> Fault:
    return Fault(
        f"pg_catalog.octet_length({text}) > {LONGEST}", option, text, f"is longer than {LONGEST:,} bytes"
    )


def no_text(source: Source, option: str, text: str) -> Fault:
    return Fault(is_no_text(source.connection, text), option, text, "has bytes that are no text")


def first_fault(faults: Iterable[Fault]) -> str:
    """SQL for the message of the first fault that a row has, or NULL."""
    cases = (
        f"WHEN {test} THEN '{option} holds ' || sluice_internal.excerpt({value}, 60) || "
        + literal(f", which {why}")
        for test, option, value, why in faults
    )
    return f"CASE {' '.join(cases)} END"


class Rejection(NamedTuple):
    key: str  # as text
    error: str


class Rejections(dict[str, Rejection]):
    """A model's rejected baskets or graphs, by identity."""

    def replace(self, changed: Iterable[str], found: Mapping[str, Sequence[str]]) -> None:
        for identity in changed:
            self.pop(identity, None)
        self.update((identity, Rejection(*parts)) for identity, parts in found.items())

    def checksums(self, ignored_lines: int) -> Array:
        """For all that the model leaves out."""
        return hashes([ignored_lines, *self])

    def require_few(self, accepted: int, noun: str) -> None:
        """With over half rejected, it is the job that is wrong, and its results would mislead."""
        if len(self) > accepted:
            key, error = min(self.values())
            failure = PgsluiceError(f"{len(self):,} of {len(self) + accepted:,} {noun}s are rejected")
            failure.add_note(f"for key {shown(key, 200)}, {error}")
            raise failure

    def publish(self, publisher: Publisher) -> None:
        names = np.array(list(self), object)
        keys, errors = np.array(list(self.values()), object).reshape(-1, 2).T
        columns = {"identity": names, "key": keys, "error": errors}
        publisher.set(REJECTED, Rows.of(REJECTED, Strings.of(names), columns))

    def save(self) -> Arrays:
        return {"rejected": pack_json(self)} if self else {}

    def restore(self, arrays: Arrays) -> None:
        self.replace([], unpack_json(arrays["rejected"]) if "rejected" in arrays else {})
