"""The types of finding. All lie in the table `finding`, and each gets its view from its declaration."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from pgsluice_migrations import sentences

# The table has these as columns. Any other is in a row's JSON.
_IN_TABLE = ("segment", "items", "rank")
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

    @cached_property
    def types(self) -> dict[str, str]:
        parts = (column.strip().partition(" ") for column in self.columns.split(","))
        return {name: type_ or "float8" for name, _, type_ in parts}

    @cached_property
    def facts(self) -> list[str]:
        return [name for name in self.types if name not in _IN_TABLE]

    def view(self) -> str:
        shown = (
            f"(SELECT id FROM sluice_internal.{_IDS[name]} WHERE id = r.{name}) AS {name}"
            if name in _IDS
            else name
            for name in self.types
        )
        return f"""
            CREATE OR REPLACE VIEW sluice.{self.name}s WITH (security_barrier = false) AS
            SELECT job, {", ".join(shown)}, finding_id, first_seen, headline
            FROM sluice_internal.current_finding,
                json_to_record(facts) r({", ".join(f"{name} {self.types[name]}" for name in self.facts)})
            WHERE type = '{self.name}';"""


INSIGHT = FindingType(
    "insight",
    "What goes together",
    sentences.insight,
    """rule_id bigint, pattern_id bigint, antecedent text, consequent text, antecedent_items text[],
    antecedent_terms text[], consequent_items text[], consequent_terms text[], antecedent_length integer,
    count, antecedent_count, consequent_count, baskets bigint, expected_count, support, confidence, lift,
    leverage, conviction, since timestamptz, since_number, antecedent_cluster bigint,
    consequent_cluster bigint, p_value, rank, family integer, quantity_matters boolean, value""",
    {
        "view": "The rules worth reading: significantly above chance and every simpler rule, by more than "
        "basket size and seasons explain.",
        "rule_id": "The id of the published rule that says the same; NULL if there is none.",
        "pattern_id": "The published pattern that it splits, if that spans the whole history; else NULL.",
        "baskets": "All of the job's baskets: an insight is counted over the whole history.",
        "since": "NULL, for the whole history.",
        "since_number": "NULL, for the whole history.",
        "family": "The same number for insights about one group of related items: from 1, in the order of "
        "their best insights.",
        "quantity_matters": "Whether the rule's terms tell significantly more than its items alone. Only "
        "then does it have terms.",
    },
)
TREND = FindingType(
    "trend",
    "What has taken off",
    sentences.change,
    """pattern_id bigint, pattern text, items, terms text[], onset timestamptz, onset_number, support_before,
    support_after, p_value, rank, support_now""",
    {
        "view": "What has become significantly more common and still is, and not merely because a part of "
        "it has.",
        "pattern_id": "The published pattern with just these items and terms; NULL if there is none.",
        "terms": "The item's term, where its quantities have shifted; NULL for items in any quantity.",
        "onset": "When the change is estimated to have begun.",
        "onset_number": "The same as onset, where the order is given by a number.",
        "support_before": "Its support before the onset.",
        "support_after": "Its support from the onset on.",
        "support_now": "Its support in the newest twentieth of the baskets: more for a slight change, and at "
        "most half of those since the onset.",
    },
)
_FALLEN = "What has become significantly less common or has stopped, and not merely because a part of it has."
DECLINE = replace(
    TREND, name="decline", title="What has fallen", comments={**TREND.comments, "view": _FALLEN}
)
DIFFERENCE = FindingType(
    "difference",
    "What differs",
    sentences.difference,
    """segment, pattern text, items, terms text[], count, baskets bigint, rest_count, rest_baskets bigint,
    support, rest_support, p_value, rank""",
    {
        "view": "What is significantly more or less common in a segment than in all other baskets, and not "
        "merely because a part of it is.",
        "terms": "The item's term, where its quantities differ; NULL for items in any quantity.",
        "count": "The segment's baskets that hold the items; with a term, the sum of its degrees.",
        "baskets": "All the segment's baskets.",
        "rest_count": "The same as count, in all other baskets.",
        "rest_baskets": "All other baskets.",
        "rest_support": "rest_count / rest_baskets.",
    },
)

FINDING_TYPES = (INSIGHT, TREND, DECLINE, DIFFERENCE)
