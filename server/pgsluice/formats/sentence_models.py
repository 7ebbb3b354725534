"""Texts as vectors of their meaning, by a small pretrained model that runs on this machine."""

import hashlib
import os
import sys
from collections.abc import Callable, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pgsluice.errors import PgsluiceError
from pgsluice.formats.language_models import INSTALL
from pgsluice.formats.personal import STAND_INS
from pgsluice.formats.text import cleaned
from pgsluice_miners.core import Array, workers
from pgsluice_miners.graphs.model import Graph

if TYPE_CHECKING:
    from tokenizers import CompiledTokenizer

VARIABLE = "PGSLUICE_SENTENCE_MODEL"
_REPOSITORY, _REVISION = "Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"
_FILES = {
    "onnx/model.onnx": "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
    "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
}
# A text's start stands for it: so many tokens, which lie within so many characters.
_TOKENS, _CHARACTERS = 256, 20_000
# The network is given about so many tokens at once, and progress is reported after so many texts.
_BATCH, _LOT = 1024, 2000
_WORD_WIDTH = 384


class NoModel(PgsluiceError):
    """The message says what to do. It names no path or address, as every reader of a job may see it."""


class SentenceModel(NamedTuple):
    files: tuple[Path, ...]  # the network and the tokenizer
    hashes: tuple[str, ...]

    @property
    def is_default(self) -> bool:
        """That one knows only English."""
        return self.hashes == tuple(_FILES.values())


def find(language: str) -> SentenceModel | None:
    """The one in the user's own folder, or else the default. None if that would not know the language."""
    model = None
    if folder := os.environ.get(VARIABLE):
        try:
            model = _read(*(Path(folder, name) for name in _FILES))
        except OSError:
            raise NoModel(f"the folder in {VARIABLE} needs the files {' and '.join(_FILES)}") from None
    if language != "en" and (model is None or model.is_default):
        return None
    if missing := [name for name in ("huggingface_hub", "onnxruntime", "tokenizers") if not find_spec(name)]:
        raise NoModel(f"the sentence model needs {', '.join(missing)}: {INSTALL}")
    return model or _default()


@cache
def _default() -> SentenceModel:
    """From Hugging Face's cache, into which it is fetched once."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if not all(try_to_load_from_cache(_REPOSITORY, name, revision=_REVISION) for name in _FILES):
        print(
            f"Fetching the sentence model {_REPOSITORY} from Hugging Face (90 MB, once)...", file=sys.stderr
        )
    remedy = f"put its {' and '.join(_FILES)} in a folder, and name that in {VARIABLE}"
    try:
        paths = [hf_hub_download(_REPOSITORY, name, revision=_REVISION, token=False) for name in _FILES]
    except Exception as error:  # The client's errors share no base class with those of its transport.
        cause = f"{_REPOSITORY} can't be fetched from Hugging Face ({type(error).__name__})"
        raise NoModel(f"the sentence model {cause}: let this machine reach it, or {remedy}") from None
    if not (model := _read(*map(Path, paths))).is_default:
        _read.cache_clear()
        raise NoModel(f"the cached {_REPOSITORY} has the wrong SHA-256: delete it from Hugging Face's cache")
    return model


@cache
def _read(*files: Path) -> SentenceModel:
    return SentenceModel(files, tuple(map(_sha256, files)))


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def embed(texts: Sequence[str], model: SentenceModel, report: Callable[[float], None]) -> Array:
    """A row for each of some texts, on all cores. `report` hears what share is done."""
    tokenizer, session = _loaded(model)

    def task(ids: Array) -> Array:
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        by_token = session.run(None, {each.name: given[each.name] for each in session.get_inputs()})[0]
        means: Array = by_token.mean(axis=1)
        return means

    lots = []
    for first in range(0, len(texts), _LOT):
        tokens = [tokenizer.encode(_as_given(text)).ids for text in texts[first : first + _LOT]]
        # Texts of one length need no padding, so a vector doesn't depend on the texts beside it.
        lengths = np.fromiter(map(len, tokens), np.int64)
        order = np.argsort(lengths, kind="stable")
        alike = np.split(order, np.flatnonzero(np.diff(lengths[order])) + 1)
        parts = [part for at in alike for part in np.array_split(at, lengths[at].sum() // _BATCH + 1)]
        found = workers.map(task, [np.array([tokens[at] for at in part], np.int64) for part in parts])
        lots.append(np.vstack(found)[np.argsort(order)])
        report((first + len(tokens)) / len(texts))
    return np.vstack(lots)


def _as_given(text: str) -> str:
    """The odd stand-ins for addresses and numbers would make all texts that have one seem alike."""
    return " ".join(STAND_INS.get(word.lower(), word) for word in cleaned(text[:_CHARACTERS]).split())


def embed_words(graphs: Sequence[Graph]) -> Array:
    """For a language without a model: each word is a random direction, and a text is the sum of its words."""
    vectors = np.zeros((len(graphs), _WORD_WIDTH), np.float32)
    for vector, graph in zip(vectors, graphs, strict=True):
        for word in {(referent or type).lower() for type, referent in graph.concepts}:
            bits = hashlib.shake_128(word.encode()).digest(_WORD_WIDTH // 8)
            vector += np.unpackbits(np.frombuffer(bits, np.uint8)) - 0.5
    return vectors


@cache
def _loaded(model: SentenceModel) -> tuple["CompiledTokenizer", Any]:
    # Else the runtime would report on its use to its maker.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime
    from tokenizers import Tokenizer, Truncation

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    try:
        session = onnxruntime.InferenceSession(model.files[0], options, ["CPUExecutionProvider"])
        tokenizer = Tokenizer.from_file(model.files[1])
    except Exception as error:  # The runtime's errors share no base class.
        raise PgsluiceError(f"the sentence model can't be loaded: {error}") from None
    tokenizer.padding, tokenizer.truncation = None, Truncation(_TOKENS)
    return tokenizer.compile(), session
