"""Standard output for results, and standard error for all else."""

import codecs
import io
import re
import sys

from rich.console import Console

from pgsluice.signs import SPELL

# Users' text passes through both, so neither reads markup.
results = Console(markup=False, emoji=False, highlight=False)
messages = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def spell_signs() -> None:
    """Have both streams spell out what their encoding lacks, where they would fail."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and codecs.lookup(stream.encoding).name != "utf-8":
            stream.reconfigure(errors=SPELL)


def say(text: str) -> None:
    """One line on standard error."""
    messages.print(printable(text))


def printable(text: str) -> str:
    """Text with its control characters spelled out, so that it can't drive the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)
