"""Errors that users are meant to read: one message, and no traceback."""


class PgsluiceError(Exception):
    """Something failed for a cause that the message names. Exit status 1."""


class UsageError(PgsluiceError):
    """A command was called wrongly. Exit status 2."""


class Unreachable(PgsluiceError):
    """No connection to the database could be made."""


def shown(text: str, longest: int = 60) -> str:
    """A user's text as a message quotes it: short, and with no control characters."""
    return repr(text if len(text) <= longest else text[:longest] + "…")


def many(count: int, noun: str) -> str:
    """A count as a message gives it: `1 row`, or `2,000 rows`."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
