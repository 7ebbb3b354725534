"""What each format says of its graphs, for the order of findings."""

from collections.abc import Collection
from importlib import import_module

from pgsluice.jobs import Job
from pgsluice_miners.graphs.interest import Dialect

# By module of `formats`: the relations that join the words of a phrase. Among content words, all do.
_MODIFIERS: dict[str, set[str] | None] = {
    "content_words": None,
    "conllu": {"compound", "compound:prt", "flat", "fixed", "amod"},
    "penman": {"mod", "domain", "name", "unit"},
}


def dialect_of(job: Job, noise: Collection[str]) -> Dialect:
    options = job.options
    name = (
        "content_words" if options.graph_format == "text" or options.content_words else options.graph_format
    )
    if name not in _MODIFIERS:
        return Dialect(noise=noise)
    return Dialect(import_module(f"pgsluice.formats.{name}").says_little, _MODIFIERS[name])
