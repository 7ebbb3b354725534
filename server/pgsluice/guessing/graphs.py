"""The shape with a graph or a text in each row."""

import re
from typing import Any

from pgsluice.guessing import names
from pgsluice.guessing.doubt import Doubt
from pgsluice.guessing.sample import Given, Sample, Series
from pgsluice_miners.options.kinds import GRAPH_KINDS

_STARTS = {
    "conllu": re.compile(r"(#.*\n)*1(-\d+)?(\t.*){9}"),
    "penman": re.compile(r"(#.*\n|\s)*\(\s*\w+\s*/"),
    "json": re.compile(r'\{.*"concepts"\s*:\s*\[.*"type"', re.DOTALL),
    "document": re.compile(r'\{\s*"[^"]*"\s*:'),
    "cgif": re.compile(r"(?=.*\[)(\[[^]]*\]\s*)*(\(\w+\s*[\[?]|\[\w+[^]]*\*\w)", re.DOTALL),
}


def wants_graphs(job: Given) -> bool:
    return job.get("kind") in GRAPH_KINDS or "graph_column" in job or "graph_format" in job


def format_of_text(text: str) -> str | None:
    return next((format for format, pattern in _STARTS.items() if pattern.match(text)), None)


def format_of(column: Series) -> str | None:
    formats = [format_of_text(text) for text in list(column.counts)[:50]]
    if formats and (commonest := max(formats, key=formats.count)):
        return commonest
    return "text" if is_text(column) else None


def is_text(column: Series) -> bool:
    """Whether it is prose that people wrote freely. A few set sentences are answers to tick, or titles."""
    is_named = column.named(names.TEXT)
    is_free = is_named or column.distinct > min(12, column.filled / 2)
    is_wordy = column.type == "text" and column.share(lambda text: text.count(" ") >= 2) > 0.5
    return is_free and (column.is_prose or (is_named and is_wordy)) and not column.named(names.ITEM)


def find_graphs(columns: Sample) -> Series | None:
    """A parse goes before the sentence beside it, and a text before its title or subject line."""
    found = [column for column in columns if format_of(column)]
    parsed = [column for column in found if format_of(column) not in ("text", "document")]
    found = parsed or [column for column in found if format_of(column) == "text"] or found
    found.sort(key=_length, reverse=True)
    if len(rivals := [column for column in found if _length(column) * 2 > _length(found[0])]) > 1:
        raise Doubt({f"{column.name} is what to mine": {"graph_column": column.name} for column in rivals})
    return found[0] if found else None


def roles(column: Series, job: Given) -> dict[str, Any]:
    return {
        "graph_column": column.name,
        "graph_format": job.get("graph_format") or format_of(column) or "text",
    }


def _length(column: Series) -> int:
    return sum(len(text) * count for text, count in column.counts.items())
