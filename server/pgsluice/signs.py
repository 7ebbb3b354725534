"""Text for a terminal or a database whose encoding lacks some of its characters."""

import codecs

# The name of an error handler for `str.encode`. It spells our own signs in ASCII, and escapes any other.
SPELL = "pgsluice.spell"

_SPELLINGS = {
    "⇒": "=>",
    "→": "->",
    "≤": "<=",
    "≥": ">=",
    "∞": "inf",
    "…": "...",
    "−": "-",
    "–": "-",
    "×": "x",
}
_SPELLINGS |= {"“": "'", "”": "'"}  # Double ones would end a string of JSON.
_SPELLINGS |= {"’": "'", "·": "-", "█": "#", "─": "-", "│": "|", "├": "|", "└": "`"}


def _spell(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    lacking = error.object[error.start : error.end]
    return "".join(_SPELLINGS.get(sign) or ascii(sign)[1:-1] for sign in lacking), error.end


codecs.register_error(SPELL, _spell)


def spelled(text: str, codec: str | None) -> str:
    """With None, any character will do.

    >>> spelled("café ⇒ ≤3 €", "latin1")
    'café => <=3 \\\\u20ac'
    """
    return text if codec is None or text.isascii() else text.encode(codec, SPELL).decode(codec)
