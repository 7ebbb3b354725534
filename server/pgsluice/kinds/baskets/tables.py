"""A basket miner's results as rows of the result tables."""

from functools import cached_property

import numpy as np

from pgsluice import database
from pgsluice.database import wire
from pgsluice.kinds.baskets.lines import TimeColumn
from pgsluice.publishing import Difference, Publication, Table
from pgsluice.publishing.mirror import Columns
from pgsluice_miners.core import Array, Strings, sort_rows
from pgsluice_miners.counts.results import Results
from pgsluice_miners.incremental.miner import BasketMiner

ITEM = Table("item", {"count": "int8", "label": "text"}, {"item": "text"})
TERM = Table("term", {"position": "int8", "peak": "float8", "text": "text"}, {"item": "text", "term": "text"})
PATTERN = Table(
    "pattern",
    {
        "count": "int8",
        "baskets_before": "int8",
        "since": "timestamptz",
        "last_seen": "timestamptz",
        "since_number": "float8",
        "last_seen_number": "float8",
    },
    {"length": "int8", "pattern": "text", "items": "text[]", "terms": "text[]"},
)
RULE = Table(
    "rule",
    {"count_offset": "int8", "antecedent_offset": "int8", "consequent_offset": "int8", "overlap": "float8"},
    {"pattern_id": "int8", "antecedent_id": "int8", "consequent_id": "int8"},
)


class Wording:
    """What readable text says for each member. After the miner's own come its items in any quantity."""

    def __init__(self, miner: BasketMiner, labels: Array) -> None:
        self._miner, self.labels = miner, labels
        self.terms = miner.fuzzy.table() if miner.fuzzy else None

    @cached_property
    def _items(self) -> Array:
        return np.append(self._miner.member_items, np.arange(len(self._miner.reader.names)))

    @cached_property
    def _quantities(self) -> Array:
        texts = np.full(len(self._items), "", object)
        if self.terms:
            texts[self.terms.member] = self.terms.text
        return texts

    def of(self, members: Array) -> Array:
        labels, quantities = self.labels[self._items[members]], self._quantities[members]
        return np.where(quantities == "", labels, labels + ": " + quantities)

    def spell(self, rows: Array) -> Columns:
        """Itemsets' texts and arrays, with their members in code-point order of item."""
        miner, members = self._miner, np.unique(rows[rows >= 0])
        members = members[np.argsort(miner.reader.names[self._items[members]], kind="stable")]
        place = np.full(len(self._items) + 1, -1)
        place[members] = np.arange(len(members))
        places, terms = sort_rows(place[rows]), np.full(len(rows), None)
        if miner.fuzzy:
            # An itemset's members all have terms, or none has.
            with_terms, names = rows[:, 0] < len(miner.member_items), miner.fuzzy.member_terms
            terms[with_terms] = _array_literals(names.take(members, mode="clip"), places[with_terms])
        return {
            "length": (rows >= 0).sum(axis=1),
            "pattern": _joined(self.of(members), places, ", "),
            "items": _array_literals(miner.reader.names[self._items[members]], places),
            "terms": terms,
        }


class BasketTables:
    """Sets the tables for one mining's results. Afterwards it has their ids, and the job's `clock`."""

    def __init__(
        self,
        publication: Publication,
        miner: BasketMiner,
        results: Results,
        labels: Array,
        time_column: TimeColumn,
    ) -> None:
        self._publication, self._miner, self.results = publication, miner, results
        self.wording = Wording(miner, labels)
        if ITEM.name not in publication.memory:
            publication.clear("cluster_member", "cluster_link", "cluster", *([] if miner.fuzzy else ["term"]))
        reworded = np.append(self._set_items()[miner.member_items] | self._set_terms(), False)
        patterns = self._set_patterns(time_column)
        if reworded.any():
            holders = np.flatnonzero(reworded[results.patterns.rows].any(axis=1))
            patterns.redescribed = np.setdiff1d(holders, patterns.added)
        self.pattern_ids = patterns.ids
        self.rule_ids = self._set_rules().ids

    def _set_items(self) -> Array:
        """Returns, for each item, whether its label changed."""
        reader, counts = self._miner.reader, self._miner.item_counts
        items = np.flatnonzero(counts)
        difference = self._publication.set(
            self._publication.mirror(ITEM, ["item"]),
            reader.items.strings().take(items),
            {"count": counts[items], "label": self.wording.labels[items]},
            lambda places: {"item": reader.names[items[places]]},
        )
        relabelled = np.zeros(len(reader.items), np.bool_)
        relabelled[items] = difference.changed["label"]
        return relabelled

    def _set_terms(self) -> Array:
        """Returns, for each member, whether its term now reads otherwise."""
        reworded = np.zeros(len(self._miner.member_items), np.bool_)
        if terms := self.wording.terms:
            mirror = self._publication.mirror(TERM, ["item", "term"], self._stored_keys)
            difference = self._publication.set(
                mirror,
                Strings.of_rows(terms.member[:, None]),
                {"position": terms.position + 1, "peak": terms.peak, "text": terms.text},
                lambda places: {
                    "item": self._miner.reader.names[terms.item[places]],
                    "term": terms.term[places],
                },
            )
            reworded[terms.member] = difference.changed["text"]
        return reworded

    def _set_patterns(self, time_column: TimeColumn) -> Difference:
        publication, patterns, baskets = self._publication, self.results.patterns, self.results.baskets
        width = 1
        if PATTERN.name not in publication.memory:
            longest = "SELECT pg_catalog.max(length) FROM sluice_internal.pattern WHERE set_id = %s"
            width = database.value(publication.connection, longest, [publication.set_id]) or 1
        key_sql = [f"{column}[{place}]" for place in range(1, width + 1) for column in ("items", "terms")]
        mirror, keys = publication.mirror(PATTERN, key_sql, self._stored_keys), Strings.of_rows(patterns.rows)
        # Any clock gives the right lifetimes. The one that most stored rows agree with rewrites the fewest.
        places, before = mirror.stored(keys, "baskets_before")
        clocks, votes = np.unique(baskets[places] + before, return_counts=True)
        self.clock = int(clocks[votes.argmax()]) if len(clocks) else self._miner.tree.baskets
        values = {"count": patterns.counts, "baskets_before": self.clock - baskets}
        values["since"], values["since_number"] = time_column.published(patterns.since)
        values["last_seen"], values["last_seen_number"] = time_column.published(patterns.last)
        return publication.set(mirror, keys, values, lambda places: self.wording.spell(patterns.rows[places]))

    def _set_rules(self) -> Difference:
        rules, counts, ids = self.results.rules, self.results.patterns.counts, self.pattern_ids
        whole, left, right = ids[rules.pattern], ids[rules.antecedent], ids[rules.consequent]
        mirror = self._publication.mirror(
            RULE,
            ["antecedent_id", "consequent_id"],
            lambda *sides: Strings.of_numbers(*(wire.values(side, "int8") for side in sides)),
        )
        values = {
            "count_offset": np.zeros(len(rules), np.int64),
            "antecedent_offset": rules.antecedent_count - counts[rules.antecedent],
            # Nearly every change touches the popular items on right sides, but leaves this as it is.
            "consequent_offset": rules.consequent_count - counts[rules.consequent],
            "overlap": rules.overlap / self._miner.unit,
        }
        return self._publication.set(
            mirror,
            Strings.of_numbers(left, right),
            values,
            lambda at: {"pattern_id": whole[at], "antecedent_id": left[at], "consequent_id": right[at]},
        )

    def _stored_keys(self, *columns: Strings) -> Strings:
        """Keys for stored rows, from alternating columns of items and terms. Unknown members give NULL."""
        fuzzy, rows = self._miner.fuzzy, []
        unknown = np.zeros(len(columns[0].starts), np.bool_)
        for items, terms in zip(columns[::2], columns[1::2], strict=True):
            members = self._miner.reader.items.find(items)
            members = (
                fuzzy.find_members(members, terms) if fuzzy else np.where(terms.lengths < 0, members, -1)
            )
            unknown |= (members < 0) & (items.lengths >= 0)
            rows.append(members)
        keys = Strings.of_rows(sort_rows(np.column_stack(rows)))
        return keys._replace(lengths=np.where(unknown, -1, keys.lengths))


def _joined(words: Array, rows: Array, separator: str) -> Array:
    texts: Array = words[rows[:, 0]]
    later = np.append(separator + words, "")
    for column in rows.T[1:]:
        texts = texts + later[column]
    return texts


def _array_literals(words: Array, rows: Array) -> Array:
    quoted = np.array(['"' + word.replace("\\", "\\\\").replace('"', '\\"') + '"' for word in words], object)
    literals: Array = "{" + _joined(quoted, rows, ",") + "}"
    return literals
