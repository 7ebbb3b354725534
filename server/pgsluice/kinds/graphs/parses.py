"""Raw texts as graphs. Parsing is most of a rebuild's cost, so each text's graph is kept in the database."""

import json
from collections.abc import Sequence
from functools import cached_property, partial
from hashlib import sha256
from typing import Any

from pgsluice import database
from pgsluice.capture.source import Source
from pgsluice.formats import content_words, language_models, text
from pgsluice.jobs import Job
from pgsluice.kinds.graphs.vectors import Vectors, digest_of
from pgsluice_miners.graphs.model import Graph

_SQL = database.queries("graphs")


def parser_of(job: Job) -> str:
    """All that a text's graph depends on, besides the text."""
    names = " with names" if job.options.keep_names else ""
    return f"{language_models.find(job.options.language).name} {content_words.VERSION}{names}"


def parse_digest(parser: str, text: str) -> bytes:
    return sha256(f"{parser}\n{text}".encode()).digest()[:16]


def as_graph(parts: Sequence[Any]) -> Graph:
    """A graph that has been through JSON."""
    concepts, relations, attributes, time, wordings, digest = parts
    concepts, relations, wordings = (list(map(tuple, each)) for each in (concepts, relations, wordings))
    return Graph(concepts, relations, attributes, time, wordings, digest)


class Parses:
    def __init__(self, source: Source) -> None:
        self._source, self._connection = source, source.connection
        self._set_id = database.value(self._connection, _SQL["result_set"], [source.job.id])
        self._seen: list[bytes] = []
        self._seen_texts: list[int] = []

    @cached_property
    def _vectors(self) -> Vectors:
        return Vectors(self._source, self._set_id, parser_of(self._source.job))

    def graphs_of(self, texts: Sequence[str]) -> list[Graph]:
        """Their vectors are stored too."""
        job = self._source.job
        parser = parser_of(job)
        digests = [parse_digest(parser, each) for each in texts]
        self._seen += digests
        by_digest = dict(zip(digests, texts, strict=True))
        rows = self._connection.execute(
            _SQL["parses"], [self._set_id, list(by_digest)], binary=True
        ).fetchall()
        own = {digest: graph for digest, is_own, graph in rows if is_own}
        stored = {digest: graph for digest, _, graph in rows} | own
        if missing := [digest for digest in by_digest if digest not in stored]:
            model = language_models.find(job.options.language)
            report = partial(self._source.report, "parsing the texts")
            graphs = text.read_all(
                [by_digest[digest] for digest in missing], model, report, job.options.keep_names
            )
            stored.update(zip(missing, map(json.dumps, graphs), strict=True))
        if new := [digest for digest in by_digest if digest not in own]:
            self._connection.execute(_SQL["add_parses"], [self._set_id, new, [stored[each] for each in new]])
        found = [
            as_graph(json.loads(stored[digest]))._replace(digest=digest_of(each))
            for digest, each in zip(digests, texts, strict=True)
        ]
        self._seen_texts += [graph.digest for graph in found]
        self._vectors.store(texts, found)
        return found

    def forget_others(self) -> None:
        """After the whole source is read: drop the graphs and vectors of texts that it no longer has."""
        kept = set(self._seen)
        stored = self._connection.execute(_SQL["digests"], [self._set_id], binary=True)
        if others := [digest for (digest,) in stored if digest not in kept]:
            self._connection.execute(_SQL["remove_parses"], [self._set_id, others])
        self._connection.execute(_SQL["keep_vectors"], {"set": self._set_id, "digests": self._seen_texts})
