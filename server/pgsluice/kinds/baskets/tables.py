"""A basket miner's results as rows of the result tables."""

from typing import NamedTuple

import numpy as np

from pgsluice import database
from pgsluice.database import wire
from pgsluice.kinds.baskets.wording import Wording
from pgsluice.kinds.items import ITEM
from pgsluice.kinds.times import TimeColumn
from pgsluice.publishing import Difference, Publication, Table
from pgsluice_miners.baskets.values import as_floats
from pgsluice_miners.core import Array, Strings, sort_rows
from pgsluice_miners.counts.results import Results
from pgsluice_miners.incremental.miner import BasketMiner

TERM = Table("term", {"position": "int8", "peak": "float8", "text": "text"}, {"item": "text", "term": "text"})
PATTERN = Table(
    "pattern",
    {
        "count": "int8",
        "since": "timestamptz",
        "last_seen": "timestamptz",
        "since_number": "float8",
        "last_seen_number": "float8",
        "value": "float8",
        "is_closed": "bool",
        "is_maximal": "bool",
    },
    {"length": "int8", "pattern": "text", "items": "text[]", "terms": "text[]"},
    packed={"baskets_before": "int4"},
)
RULE = Table(
    "rule",
    {},
    {"pattern_id": "int8", "antecedent_id": "int8", "consequent_id": "int8"},
    packed={
        "baskets_before": "int4",
        "consequent_offset": "int8",
        "antecedent_offset": "int8",
        "overlap": "float8",
    },
)


class Published(NamedTuple):
    results: Results
    pattern_ids: Array
    rule_ids: Array


class BasketTables:
    """Sets the tables for a job's items and terms, and for the results of all its baskets."""

    def __init__(
        self,
        publication: Publication,
        miner: BasketMiner,
        results: Results,
        labels: Array,
        time_column: TimeColumn,
    ) -> None:
        self._publication, self._miner, self._time_column = publication, miner, time_column
        self.wording = Wording(miner, labels, miner.shown_items(results))
        if ITEM.name not in publication.memory:
            publication.clear("cluster_member", "cluster_link", "cluster", "graph_insight", "parse")
            publication.clear(*([] if miner.book else ["term"]))
        # By member: whether it now reads otherwise.
        self.reworded = np.append(self._set_items()[miner.member_items] | self._set_terms(), False)
        self.published = self.set_results(publication, results, len(miner))

    def set_results(self, publication: Publication, results: Results, baskets: int) -> Published:
        """Set the patterns and rules of a result set."""
        before = baskets - results.baskets
        patterns = self._set_patterns(publication, results, before)
        if self.reworded.any():
            holders = np.flatnonzero(self.reworded[results.patterns.rows].any(axis=1))
            patterns.redescribed = np.setdiff1d(holders, patterns.added)
        return Published(
            results, patterns.ids, self._set_rules(publication, results, patterns.ids, before).ids
        )

    def _set_items(self) -> Array:
        """Returns, for each item, whether its label changed."""
        members, tally = self._miner.members, self._miner.tally
        items = self.wording.items
        values = as_floats(tally.values[items]) if len(tally.values) else np.full(len(items), np.nan)
        difference = self._publication.set(
            self._publication.mirror(
                ITEM, ["item"], lambda names: Strings.of_rows(members.find_as_shown(names)[:, None])
            ),
            Strings.of_rows(items[:, None]),
            {"count": tally.items[items], "label": self.wording.labels[items], "value": values},
            lambda places: {"item": members.names[items[places]]},
        )
        relabelled = np.zeros(len(members), np.bool_)
        relabelled[items] = difference.changed["label"]
        return relabelled

    def _set_terms(self) -> Array:
        """Returns, for each member, whether its term now reads otherwise."""
        reworded = np.zeros(len(self._miner.member_items), np.bool_)
        # There are several for each item, and few runs change any.
        book, memory = self._miner.book, self._publication.memory
        state = book and (book.version, self.wording.items.tobytes())
        if state != memory.get("terms of") and (terms := self.wording.terms):
            memory["terms of"] = state
            mirror = self._publication.mirror(TERM, ["item", "term"], self._stored_keys)
            difference = self._publication.set(
                mirror,
                Strings.of_rows(terms.member[:, None]),
                {"position": terms.position + 1, "peak": terms.peak, "text": terms.text},
                lambda places: {
                    "item": self._miner.members.names[terms.item[places]],
                    "term": terms.term[places],
                },
            )
            reworded[terms.member] = difference.changed["text"]
        return reworded

    def _set_patterns(self, publication: Publication, results: Results, before: Array) -> Difference:
        """`before` has the baskets before each lifetime."""
        patterns, time_column = results.patterns, self._time_column
        table, width = publication.own(PATTERN), 1
        if table.name not in publication.memory:
            longest = f"SELECT pg_catalog.max(length) FROM sluice_internal.{table.name} WHERE set_id = %s"
            width = database.value(publication.connection, longest, [publication.set_id]) or 1
        key_sql = [f"{column}[{place}]" for place in range(1, width + 1) for column in ("items", "terms")]
        # Patterns from the time when the job was of the kind graph match none.
        key_sql[0] = "CASE WHEN cluster_id IS NULL THEN items[1] ELSE '' END"
        mirror, keys = publication.mirror(table, key_sql, self._stored_keys), Strings.of_rows(patterns.rows)
        values = {"count": patterns.counts, "baskets_before": before}
        values["value"] = np.full(len(patterns), np.nan) if results.values is None else results.values
        values["is_closed"], values["is_maximal"] = results.flags()
        values["since"], values["since_number"] = time_column.published(patterns.since)
        values["last_seen"], values["last_seen_number"] = time_column.published(patterns.last)
        return publication.set(mirror, keys, values, lambda places: self.wording.spell(patterns.rows[places]))

    def _set_rules(self, publication: Publication, results: Results, ids: Array, before: Array) -> Difference:
        rules, counts = results.rules, results.patterns.counts
        whole, left, right = ids[rules.pattern], ids[rules.antecedent], ids[rules.consequent]
        mirror = publication.mirror(
            publication.own(RULE),
            ["antecedent_id", "consequent_id"],
            lambda *sides: Strings.of_numbers(*(wire.values(side, "int8") for side in sides)),
        )
        values = {
            "baskets_before": before[rules.pattern],
            "antecedent_offset": rules.antecedent_count - counts[rules.antecedent],
            # Nearly every change touches the popular items on right sides, but leaves this as it is.
            "consequent_offset": rules.consequent_count - counts[rules.consequent],
            "overlap": np.where(np.isnan(rules.overlap), 0, rules.overlap / self._miner.unit),
        }
        return publication.set(
            mirror,
            Strings.of_numbers(left, right),
            values,
            lambda at: {"pattern_id": whole[at], "antecedent_id": left[at], "consequent_id": right[at]},
        )

    def _stored_keys(self, *columns: Strings) -> Strings:
        """Keys for stored rows, from alternating columns of items and terms. Unknown members give NULL."""
        fuzzy, rows = self._miner.book, []
        unknown = np.zeros(len(columns[0].starts), np.bool_)
        for items, terms in zip(columns[::2], columns[1::2], strict=True):
            members = self._miner.members.find_as_shown(items)
            members = (
                fuzzy.find_members(members, terms) if fuzzy else np.where(terms.lengths < 0, members, -1)
            )
            unknown |= (members < 0) & (items.lengths >= 0)
            rows.append(members)
        keys = Strings.of_rows(sort_rows(np.column_stack(rows)))
        return keys._replace(lengths=np.where(unknown, -1, keys.lengths))
