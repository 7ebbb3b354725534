"""The vectors of a job's raw texts. A text is embedded once, and its vector is kept in the database.

All of a job's vectors are by one model. Where that can't be had, the job runs on, and its notice says why new
texts get no theme. The model is then not looked for again until the next rebuild.
"""

from collections.abc import Sequence
from functools import cached_property, partial
from hashlib import sha256

import numpy as np

from pgsluice import database
from pgsluice.capture.source import Source
from pgsluice.database import Connection, wire
from pgsluice.formats import sentence_models
from pgsluice.formats.sentence_models import VARIABLE, NoModel, SentenceModel
from pgsluice.kinds.base import Outgrown
from pgsluice_miners.core import Array
from pgsluice_miners.core.ordering import ranks_of
from pgsluice_miners.graphs.model import Graph
from pgsluice_miners.graphs.themes.neighbours import unit

_SQL = database.queries("graphs")
# Vectors that are read at a time.
_BATCH = 100_000
_BY_WORDS = (
    "Themes go by shared words, as the default sentence model knows only English. To group by meaning, name "
    f"a model for this language in {VARIABLE}, and rebuild the job."
)


def digest_of(text: str) -> int:
    """Of 62 bits, so that none is taken for NULL."""
    return int.from_bytes(sha256(text.encode()).digest()[:8]) >> 2


class Vectors:
    """For one reading of the source. `parser` names all that the texts' graphs depend on."""

    def __init__(self, source: Source, set_id: int, parser: str) -> None:
        self._source, self._connection, self._set_id, self._parser = source, source.connection, set_id, parser
        self._model: SentenceModel | None = None

    def store(self, texts: Sequence[str], graphs: Sequence[Graph]) -> None:
        """Give the job these texts' vectors, which another may have already. May raise `Outgrown`."""
        if self._model_digest is None:
            return
        places = {graph.digest: at for at, graph in enumerate(graphs) if graph.concepts}
        asked = {"set": self._set_id, "model": self._model_digest, "digests": list(places)}
        missing = [digest for (digest,) in self._connection.execute(_SQL["share_vectors"], asked)]
        if not missing:
            return
        if self._model:
            report = partial(self._source.report, "embedding the texts")
            vectors = sentence_models.embed([texts[places[each]] for each in missing], self._model, report)
        else:
            vectors = sentence_models.embed_words([graphs[places[each]] for each in missing])
        # Only a vector's direction counts, and a byte for each number keeps that.
        scaled = 127 * vectors / np.abs(vectors).max(axis=1, keepdims=True).clip(1e-9)
        packed = [row.tobytes() for row in scaled.round().astype(np.int8)]
        self._connection.execute(_SQL["add_vectors"], asked | {"digests": missing, "vectors": packed})

    @cached_property
    def _model_digest(self) -> int | None:
        is_update = self._source.changed is not None
        stored = self._connection.execute(_SQL["embedding"], [self._set_id]).fetchone()
        if is_update and stored and stored[0] is None:
            return None
        try:
            self._model = sentence_models.find(self._source.job.options.language)
            digest = digest_of(repr(self._model.hashes) if self._model else self._parser)
            notice = None if self._model else _BY_WORDS
        except NoModel as error:
            digest, notice = None, f"New texts get no theme, as {error}. Then rebuild the job."
        if stored != (digest, notice):
            if is_update and stored and digest is not None:
                raise Outgrown("the sentence model has changed")
            self._connection.execute(
                _SQL["embed_by"], {"set": self._set_id, "model": digest, "notice": notice}
            )
        return digest


def read_vectors(connection: Connection, set_id: int, digests: Array) -> Array | None:
    """Of unit length, in the order of some digests. None unless all are there."""
    parts = []
    for asked in np.split(digests, range(_BATCH, len(digests), _BATCH)):
        rows = connection.execute(_SQL["vectors"], [set_id, wire.pack(asked, "int8")], binary=True)
        sent, packed = rows.fetchall()[0]
        if len(found := wire.values(wire.unpack(sent), "int8")) < len(asked):
            return None
        places = np.argsort(found)[ranks_of(np.argsort(asked))]
        parts.append(np.frombuffer(packed, np.int8).reshape(len(asked), -1)[places])
    return unit(np.vstack(parts))


def embedding_notice(connection: Connection, set_id: int) -> str | None:
    stored = connection.execute(_SQL["embedding"], [set_id]).fetchone()
    return stored[1] if stored else None
