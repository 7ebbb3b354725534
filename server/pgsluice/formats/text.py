"""The format `text`: plain text of any number of sentences, parsed by spaCy into its content words."""

import html
import re
import threading
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from pgsluice.formats import personal
from pgsluice.formats.content_words import content_graph
from pgsluice.formats.language_models import LanguageModel
from pgsluice.formats.words import Word
from pgsluice_miners.graphs.model import Graph

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

# The parser's memory grows with what it is given at once. Both are in characters.
_PIECE, _BATCH = 5000, 10_000
# A process takes as long to start as this many batches take to parse.
_WORTH_A_PROCESS = 8
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "BLIS_NUM_THREADS"), "1")
# Numbers, dates and sums of money are entities too, but no names.
_NO_NAMES = {"DATE", "TIME", "PERCENT", "MONEY", "QUANTITY", "ORDINAL", "CARDINAL"}

_CLEANING = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (r"<(script|style)\b[^<>]*>[^<]*(<(?!/\1)[^<]*)*|<!--[^<>]*-->", " "),
        (r"</?(p|br|div|li|tr|td|h\d)\b[^<>]*>", "\n\n"),
        (r"</?[a-z!](?![\w.+-]*@)[^<>]*>", " "),
        (r"\b(https?://|www\.)\S*[^\s.,;:!?)]", " "),
        (r"(?<=\w)[’\u2018`](?=\w)", "'"),
        # The tokenizer takes quadratic time over a long run of signs, or of anything without a space.
        (r"([^\w\s])\1{3,}|([^\w\s]{3})[^\w\s]+", r"\1\2"),
        (r"\S{200}", r"\g<0> "),
    )
]
# A letter with an accent, whose UTF-8 was read as Latin-1 somewhere on its way.
_MISREAD = re.compile("[ÂÃ][\x80-\xbf]")
# A model is not safe to use from two threads at once.
_parsing = threading.Lock()


def cleaned(text: str) -> str:
    """Without markup, links and emoji, which the parser would take for nouns, and with identifiers masked.

    >>> cleaned("<p>IT WON&#39;T **WORK** 😀</p> www.example.com")
    "it won't work"
    """
    text = _MISREAD.sub(lambda found: found[0].encode("latin-1").decode(), text)
    text = unicodedata.normalize("NFKC", html.unescape(text).replace("\N{ACUTE ACCENT}", "'"))
    for pattern, replacement in _CLEANING:
        text = pattern.sub(replacement, text)
    text = personal.masked(text)
    signs = {ord(sign): " " for sign in set(text) if sign in "*_#|~<>[]{}\\" or _is_picture(sign)}
    paragraphs = (" ".join(part.split()) for part in re.split(r"\n[^\S\n]*\n", text.translate(signs)))
    return "\n".join(part.lower() if _is_shouted(part) else part for part in paragraphs if part)


def _is_shouted(paragraph: str) -> bool:
    return " ".join(word for word in paragraph.split() if word.lower() not in personal.STAND_INS).isupper()


def _is_picture(sign: str) -> bool:
    category = unicodedata.category(sign)
    return sign == "\ufe0f" or (category in ("So", "Sk", "Cc", "Cf", "Co", "Cn") and not sign.isspace())


def _pieces(text: str) -> Iterator[str]:
    """Each paragraph; a long one is cut after a sentence if it has any."""
    for rest in cleaned(text).splitlines():
        while len(rest) > _PIECE:
            end = rest.rfind(". ", _PIECE // 2, _PIECE) + 1 or rest.rfind(" ", 1, _PIECE)
            yield rest[:end]
            rest = rest[end + 1 :]
        yield rest


def read_all(
    texts: Sequence[str], model: LanguageModel, report: Callable[[float], None], keep_names: bool = False
) -> list[Graph]:
    """The texts' graphs. Many are parsed on all cores. `report` hears what share is done."""
    # Not at the top, or each helper would load Numba.
    from pgsluice_miners.core import workers
    from pgsluice_miners.core.arrays import batches

    parts = [texts[part] for part in batches(np.fromiter(map(len, texts), np.int64), _BATCH)] if texts else []
    helpers = min(workers.count, len(parts) // _WORTH_A_PROCESS) - 1
    futures: list[Future[list[Graph]]] = []
    own: dict[int, list[Graph]] = {}
    with ExitStack() as stack:
        if helpers > 0:
            from loky import ProcessPoolExecutor  # type: ignore[import-untyped]

            # The timeout ends a helper whose parent has been killed.
            pool = ProcessPoolExecutor(helpers, timeout=30, env=_ONE_THREAD)
            stack.callback(pool.shutdown, kill_workers=True)
            futures = [pool.submit(_read_batch, part, model, keep_names) for part in parts]
        # This process works from the other end, and so has the model at hand for the next few texts.
        for number in reversed(range(len(parts))):
            if futures and not futures[number].cancel():
                break
            own[number] = _read_batch(parts[number], model, keep_names)
            report((len(own) + sum(future.done() for future in futures[:number])) / len(parts))
        return [graph for n in range(len(parts)) for graph in (own[n] if n in own else futures[n].result())]


@cache
def _loaded(model: LanguageModel) -> "Language":
    import spacy

    nlp = spacy.load(model.place)
    if isinstance(nlp.tokenizer, spacy.tokenizer.Tokenizer):
        # It would read "my id" as "my I'd".
        nlp.tokenizer.rules = {
            text: rule for text, rule in nlp.tokenizer.rules.items() if text.lower() != "id"
        }
    return nlp


def _read_batch(texts: Sequence[str], model: LanguageModel, keep_names: bool) -> list[Graph]:
    pieces = [(piece, number) for number, text in enumerate(texts) for piece in _pieces(text)]
    parsed: list[list[list[Word]]] = [[] for _ in texts]
    with _parsing:
        nlp = _loaded(model)
        # Without the zone, a server would keep every word that it has ever met.
        with nlp.memory_zone():
            size = max(len(pieces) * _BATCH // (sum(map(len, texts)) + 1), 1)
            docs = list(nlp.pipe((piece for piece, _ in pieces), batch_size=size, disable=["ner"]))
            # Finding names takes as long as all the rest, and most short texts have none.
            named = [doc for doc in docs if any(token.pos_ == "PROPN" for token in doc)]
            if nlp.has_pipe("ner"):
                list(nlp.get_pipe("ner").pipe(named, batch_size=size))  # type: ignore[attr-defined]
            for doc, (_, number) in zip(docs, pieces, strict=True):
                parsed[number].append(_words(doc, keep_names))
    return [content_graph(parts) for parts in parsed]


def _words(doc: "Doc", keep_names: bool) -> list[Word]:
    words = [
        Word(t.text, t.lemma_ or t.text, t.pos_, t.dep_, str(t.morph), t.head.i, not t.whitespace_)
        for t in doc
    ]
    for entity in doc.ents:
        # The small models take ATM, PIN and any other acronym for an organisation.
        is_acronym = entity.text.isupper() and entity.label_ not in ("GPE", "LOC")
        if entity.root.pos_ == "PROPN" and entity.label_ not in _NO_NAMES and not is_acronym:
            _name(words[entity.start : entity.end], entity.label_)
    for places in personal.people(doc):
        _name(words[places.start : places.stop], personal.PERSON, is_secret=not keep_names)
    for word in words:
        if type := personal.STAND_INS.get(word.form.lower()):
            word.tag = "PROPN"
            _name([word], type, is_secret=True)
    return words


def _name(words: list[Word], type: str, is_secret: bool = False) -> None:
    words[0].starts_entity = True
    for word in words:
        word.entity, word.is_secret = type, is_secret
