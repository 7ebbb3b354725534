"""What identifies someone in raw text. It becomes a concept of its type alone, such as `[EMAIL]`."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spacy.tokens import Doc, Token

PERSON = "PERSON"
# The words that the parser gets in their place, with a capital.
STAND_INS = {f"zz{type.lower()}": type for type in ("EMAIL", "PHONE", "CARD", "ACCOUNT")}

_IDENTIFIER = re.compile(
    r"""
    (?P<email> (?<![\w.+%'-]) [\w.+%'-]+ @ \w[\w.-]*\w )
    | (?<![\w+]) (?:
        (?P<harmless> (?: \d{4}[-./]\d\d?[-./]\d\d? | \d\d?[-./]\d\d?[-./]\d{4}
                          | (?:19|20)\d\d\ ?-\ ?(?:19|20)\d\d | \d{1,3}(?:\.\d{3})*[.,]\d\d | \d+[.,]\d\d
                      ) (?![-.]?\d) )
        | (?P<iban> [A-Za-z]{2}\d\d (?:\ [A-Za-z\d]{4}) (?:\ (?=[A-Za-z]{0,3}\d)[A-Za-z\d]{1,4}){2,7} )
        | (?P<number> [+(]{0,2} \d (?:[ ()./-]{0,2}\d){6,30} )
        | (?P<code> (?=(?:[A-Za-z-]{0,8}\d){6}) [A-Za-z\d][A-Za-z\d-]{5,40} )
    ) (?!\w)
    """,
    re.VERBOSE,
)
_SAID_OF = re.compile(
    r"\b(?:(?P<account>account|acct|iban)|(?P<card>card)|(?P<phone>\w*phone|tel|mobile|call))\b",
    re.IGNORECASE,
)
_TITLES = {"mr", "mrs", "ms", "miss", "dr", "prof"}
_GREETINGS = {"dear", "hi", "hello", "regards", "sincerely", "thanks", "cheers"}
_NO_NAMES = {*_TITLES, *_GREETINGS, *STAND_INS}


def masked(text: str) -> str:
    """With a stand-in for each e-mail address and long number.

    >>> masked("ann_b@example.org, +44 20 7946 0958, 4111-1111-1111-1111, account 12345678").split()
    ['Zzemail', ',', 'Zzphone', ',', 'Zzcard', ',', 'account', 'Zzaccount']
    >>> masked("12000.50 on 2024-03-01")
    '12000.50 on 2024-03-01'
    """
    return _IDENTIFIER.sub(lambda found: found[0] if found["harmless"] else f" Zz{_type_of(found)} ", text)


def _type_of(found: re.Match[str]) -> str:
    if not (number := found["number"]):
        return "email" if found["email"] else "account"
    digits = sum(map(str.isdigit, number))
    if number[0] in "+(":
        return "phone"
    before = _SAID_OF.finditer(found.string, max(found.start() - 30, 0), found.start())
    if said := [each.lastgroup for each in before]:
        return str(said[-1])
    if 13 <= digits <= 19:
        return "card"
    return "phone" if digits < 13 and (digits >= 10 or not number.isdigit()) else "account"


def people(doc: "Doc") -> Iterator[range]:
    """The places of people's names. The small models miss many, so capitals count too."""
    for entity in doc.ents:
        is_acronym = len(entity) == 1 and entity.text.isupper()
        if entity.label_ in (PERSON, "PER") and not is_acronym and any(t.pos_ == "PROPN" for t in entity):
            yield range(entity.start, entity.end)
    # In a headline, they tell nothing.
    is_prose = sum(token.is_lower for token in doc) > sum(token.is_title for token in doc)
    for run in (list(tokens) for is_name, tokens in groupby(doc, _looks_like_a_name) if is_name):
        places = range(run[0].i, run[-1].i + 1)
        lead = ["", *(_plain(t) for t in doc[max(places.start - 3, 0) : places.start] if not t.is_punct)]
        is_named = lead[-1] in _TITLES or lead[-2:] == ["name", "is"]
        is_likely = lead[-1] in _GREETINGS or (is_prose and len(run) > 1)
        if is_named or (is_likely and not any(token.ent_type_ for token in run)):
            yield places


def _looks_like_a_name(token: "Token") -> bool:
    return token.is_title and token.pos_ == "PROPN" and _plain(token) not in _NO_NAMES


def _plain(token: "Token") -> str:
    return token.lower_.strip(".")
