"""The shape with a graph or a text in each row."""

import re
from typing import Any

from pgsluice.guessing.doubt import Doubt
from pgsluice.guessing.sample import Given
from pgsluice_miners.guessing.profile import Sample, Series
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
    return "text" if column.is_text else None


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


def other_language(column: Series, language: str) -> str | None:
    """The code of the texts' language, if that is plainly not this one."""
    import py3langid  # It takes half a second.

    texts = list(column.counts)[:200]
    is_foreign = sum(py3langid.classify(text)[0] != language for text in texts) > 0.7 * len(texts) > 3
    found: str = py3langid.classify(" ".join(texts))[0]
    return found if is_foreign and found != language else None


def _length(column: Series) -> int:
    return sum(len(text) * count for text, count in column.counts.items())
