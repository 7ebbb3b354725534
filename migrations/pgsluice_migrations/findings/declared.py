"""What a type of finding declares. All lie in the table `finding`, and each gets a view of its own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

from pgsluice_migrations import sentences

# The table has these as columns. Any other is in a row's JSON.
_IN_TABLE = ("segment", "items", "rank")
_SHARED = ("finding_id", "first_seen", "headline")
# Findings may lag behind the results, so a view loses the id of a row that has gone.
_IDS = {
    "rule_id": "rule",
    "pattern_id": "pattern",
    "antecedent_cluster": "cluster",
    "consequent_cluster": "cluster",
}


@dataclass(frozen=True)
class FindingType:
    name: str  # its view is the plural
    title: str  # above its list
    headline: Callable[[sentences.Found, str], str]  # from a finding, and the noun for what is counted
    columns: str  # of the view, between `job` and `finding_id`; `float8` unless a type follows
    comments: Mapping[str, str]  # under `view` the view's own, and those that its columns don't share
    later_columns: str = ""  # those after `headline`. A view may gain columns only at its end
    # The sentence for one that has ended. Without it, that takes back the last headline.
    ending: Callable[[sentences.Found, str], str] | None = None

    @cached_property
    def types(self) -> dict[str, str]:
        return _declared(self.columns) | _declared(self.later_columns)

    @cached_property
    def facts(self) -> list[str]:
        return [name for name in self.types if name not in _IN_TABLE]

    def view(self) -> str:
        shown = (
            f"(SELECT id FROM sluice_internal.{_IDS[name]} WHERE id = r.{name}) AS {name}"
            if name in _IDS
            else name
            for name in (*_declared(self.columns), *_SHARED, *_declared(self.later_columns))
        )
        return f"""
            CREATE OR REPLACE VIEW sluice.{self.name}s WITH (security_barrier = false) AS
            SELECT job, {", ".join(shown)}
            FROM sluice_internal.current_finding,
                json_to_record(facts) r({", ".join(f"{name} {self.types[name]}" for name in self.facts)})
            WHERE type = '{self.name}';"""


def _declared(columns: str) -> dict[str, str]:
    parts = (column.strip().partition(" ") for column in columns.split(",") if column)
    return {name: type_ or "float8" for name, _, type_ in parts}
