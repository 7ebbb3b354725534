"""A job's options: those given, those that it has, and guesses for the rest.

Here an option that the user wants none of is empty or false, and one that is open is missing.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from pgsluice.errors import PgsluiceError
from pgsluice.guessing import graphs, identifying, sales
from pgsluice.guessing.doubt import doubts_as_flags
from pgsluice.guessing.roles import about_rounding, with_details, with_roles
from pgsluice.guessing.sample import Given, Source, named_in, taken_by
from pgsluice.loading.options import Options, Say
from pgsluice_migrations.options import OPTIONS
from pgsluice_miners.guessing.profile import Sample, own_columns
from pgsluice_miners.options.kinds import GRAPH_KINDS, KINDS

ROLES = [o.name for o in OPTIONS if o.name.endswith("_column") or o.name in ("kind", "graph_format")]
# These are guessed at every run, as new rows may call for more.
OMISSIONS = ["filter", "exclude_items", "fold_items", "ignore_fields"]
GUESSED = [*ROLES, *OMISSIONS]
_KINDS_OF = {option.name: option.kinds for option in OPTIONS}
# A guess of these is made again when one of those changes.
_RESTS_ON = {
    "label_column": ("item_column",),
    "value_column": ("quantity_column", "kind"),
    "customer_column": ("shards",),
    "graph_format": ("graph_column",),
}


class Choices(NamedTuple):
    options: dict[str, Any]
    guessed: dict[str, Any]
    """Those that `mine` chose, with None where it found nothing."""

    def of_user(self) -> dict[str, Any]:
        changed = (o for o in GUESSED if o not in self.guessed or self.guessed[o] != self.options.get(o))
        others = {option: value for option, value in self.options.items() if option not in GUESSED}
        return {
            option: self.options.get(option, False if option == "fold_items" else "") for option in changed
        } | others


@doubts_as_flags()
def choose(
    source: Source, given: Given, earlier: Choices | None, read_with: Options | None, say: Say
) -> Choices:
    """`read_with` read the table's files, if any."""
    sample = source.sample
    users = _for_kind(earlier.of_user() if earlier else {}, given.get("kind")) | dict(given)
    if earlier is None or _changes_subject(earlier.options, given):
        users = {option: value for option, value in users.items() if value or option in given}
        if earlier and "kind" not in given:
            users = {o: value for o, value in users.items() if o in given or o not in ROLES}
        job = with_roles(sample, users, read_with)
        if "attribute_column" in job and "attribute_column" not in users:
            job["attribute_column"] = _without_identifying(source, job, say)
    else:
        job = with_details(sample, _roles_that_hold(sample, earlier.options, given, users) | users)
    job = _for_kind(job, job["kind"]) | dict(given)
    _warn(sample, job, say)
    job = _omissions(source, job, earlier.guessed if earlier else {}, say) | job
    guessed = {option: job.get(option) or None for option in GUESSED if option not in users}
    return Choices(job, guessed)


def _warn(sample: Sample, job: Given, say: Say) -> None:
    for column in (column for column in own_columns(sample) if column.is_rounded and job.get("item_column")):
        say(f"Passed over, as {about_rounding(column)}. To use that column, export it again as text.")
    for column in named_in(sample, job["graph_column"]) if job.get("graph_format") == "text" else ():
        if other := graphs.other_language(column, language := job.get("language", "en")):
            say(f"{column.name} is parsed as {language}, but seems to be in {other}: give --language {other}")


def _for_kind(options: Given, kind: str | None) -> dict[str, Any]:
    """Less those that the kind can't take."""
    return {o: value for o, value in options.items() if kind not in KINDS or kind in _KINDS_OF[o]}


def _changes_subject(earlier: Given, given: Given) -> bool:
    """Whether the flags ask about another sort of thing, for which the earlier roles make no sense."""
    is_graph = earlier["kind"] in GRAPH_KINDS
    return (
        (given.get("kind", earlier["kind"]) in GRAPH_KINDS) != is_graph
        or ("graph_column" in given and not is_graph)
        or bool(given.get("item_column", earlier.get("item_column"))) != bool(earlier.get("item_column"))
    )


def _roles_that_hold(sample: Sample, earlier: Given, given: Given, users: Given) -> dict[str, Any]:
    """The roles that were guessed before, and still hold."""
    changed = {option for option in given if given[option] != earlier.get(option)}
    roles = {
        role: earlier[role]
        for role in ROLES
        if role in earlier and role not in users and changed.isdisjoint(_RESTS_ON.get(role, ()))
    }
    if roles.get("attribute_column", "*") != "*":
        taken = taken_by(sample, {option: given[option] for option in changed - {"value_column"}})
        kept = (c.name for c in named_in(sample, roles["attribute_column"]) if c not in taken)
        roles["attribute_column"] = ", ".join(kept)
    return roles


def _without_identifying(source: Source, job: Given, say: Say) -> str:
    connection, sample = source.connection, source.sample
    taken = taken_by(sample, {option: text for option, text in job.items() if option != "attribute_column"})
    names = [column.name for column in own_columns(sample) if column not in taken]
    reasons = identifying.identifying_columns(connection, source.name, job["basket_column"], names)
    sentence = identifying.passed_over(connection, reasons)
    kept = [column.name for column in named_in(sample, job["attribute_column"]) if column.name not in reasons]
    if not kept and "graph_column" not in job:
        raise PgsluiceError(f"no column is left to mine: name some with --attribute-column. {sentence}")
    if sentence:
        say(sentence)
    return ", ".join(kept)


def _omissions(source: Source, job: Given, earlier: Mapping[str, Any], say: Say) -> dict[str, Any]:
    found: dict[str, Any] = {}
    if "filter" not in job:
        found["filter"] = sales.find_filter(source, job)
    if job.get("item_column") and not job.keys() >= {"exclude_items", "fold_items"}:
        found["exclude_items"], found["fold_items"] = sales.find_items(source, job)
    if job.get("graph_format") == "document" and "ignore_fields" not in job:
        noise, reasons = identifying.fields_to_ignore(source.connection, source.name, job)
        if sentence := identifying.passed_over(source.connection, reasons):
            say(sentence)
        # They are judged by a sample, so without the earlier ones they might come and go.
        paths = (path for path in reasons if path.rpartition(".")[2] not in noise)
        found["ignore_fields"] = sorted({*noise, *paths, *(earlier.get("ignore_fields") or ())})
    return {option: value for option, value in found.items() if value}
