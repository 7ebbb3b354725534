"""Finding spaCy's model for a language, or fetching the English one where none is installed."""

import re
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from typing import NamedTuple

from platformdirs import user_cache_path

from pgsluice.embedded import conda_forge
from pgsluice.errors import PgsluiceError, shown

INSTALL = (
    "in pgsluice's folder, run `uv tool install '.[text]'`, `uv sync --extra text` or "
    "`pip install '.[text]'`, as you first installed it"
)
_ENGLISH = "en_core_web_sm"
# Of several installed models, the most accurate one that is quick without a GPU is taken.
_SIZES = ("lg", "md", "sm", "trf")


class LanguageModel(NamedTuple):
    name: str  # with its version
    place: str  # a package or a folder, for `spacy.load`


@cache
def find(language: str) -> LanguageModel:
    """This doesn't import spaCy, which takes a second."""
    if find_spec("spacy") is None:
        raise PgsluiceError(f"graph_format text needs spaCy: {INSTALL}")
    if not re.fullmatch("[a-z]{2,3}", language):
        raise PgsluiceError(f"language must be a code such as en or de, not {shown(language)}")
    installed = metadata.entry_points(group="spacy_models").names
    for size in _SIZES:
        for name in sorted(installed):
            # The other types of model have no parser.
            if re.fullmatch(rf"{language}_(core|dep)_\w+_{size}", name):
                return LanguageModel(f"{name}-{metadata.version(name)}", name)
    if language != "en":
        raise PgsluiceError(_missing(language))
    series = ".".join(metadata.version("spacy").split(".")[:2])
    folder = conda_forge.fetch(
        "spaCy's English model",
        f"spacy-model-{_ENGLISH} {series}.*",
        user_cache_path("pgsluice") / f"{_ENGLISH}-{series}",
        f"run `python -m spacy download {_ENGLISH}`",
        is_data=True,
    )
    (place,) = folder.glob(f"site-packages/{_ENGLISH}/{_ENGLISH}-*")
    return LanguageModel(place.name, str(place))


def _missing(language: str) -> str:
    name = f"{language}_core_{'web' if language == 'zh' else 'news'}_sm"
    return (
        f"no spaCy model is installed for the language {language}: run `python -m spacy download {name}`, "
        "or choose one at https://spacy.io/models"
    )
