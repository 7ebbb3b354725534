"""Standard output for results, and standard error for all else."""

import re

from rich.console import Console

# Users' text passes through both, so neither reads markup.
results = Console(markup=False, emoji=False, highlight=False)
messages = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def say(text: str) -> None:
    """One line on standard error."""
    messages.print(printable(text))


def printable(text: str) -> str:
    """Text with its control characters spelled out, so that it can't drive the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)
