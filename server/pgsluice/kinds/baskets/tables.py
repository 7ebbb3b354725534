"""What has changed in a basket miner's results, as keyed rows of the result tables."""

from dataclasses import replace

import numpy as np
from psycopg.types.json import Jsonb

from pgsluice.database import wire
from pgsluice.kinds.baskets.wording import Wording
from pgsluice.kinds.items import ITEM
from pgsluice.kinds.times import TimeColumn
from pgsluice.publishing import Publisher, Rows, Table, number_keys
from pgsluice_miners.baskets.values import as_floats
from pgsluice_miners.core import Array, Strings, sort_rows
from pgsluice_miners.core.arrays import resized
from pgsluice_miners.counts.results import ResultChanges
from pgsluice_miners.fuzzy.book import TermBook
from pgsluice_miners.incremental.miner import BasketMiner
from pgsluice_miners.incremental.set_miner import SetMiner

TERM = Table(
    "term",
    ["item", "term"],
    {"position": "int8", "peak": "float8", "text": "text"},
    {"item": "text", "term": "text"},
)
PATTERN = Table(
    "pattern",
    # Patterns from the time when the job was of the kind graph match none.
    ["pg_catalog.array_send(CASE WHEN is_closed IS NOT NULL THEN items END)", "pg_catalog.array_send(terms)"],
    {"count": "int8", "since": "timestamptz", "last_seen": "timestamptz"}
    | {"since_number": "float8", "last_seen_number": "float8", "value": "float8"}
    | {"is_closed": "bool", "is_maximal": "bool"},
    {"length": "int8", "pattern": "text", "items": "text[]", "terms": "text[]"},
    packed={"baskets_before": "int4"},
)
RULE = Table(
    "rule",
    ["antecedent_id", "consequent_id"],
    {},
    {"pattern_id": "int8", "antecedent_id": "int8", "consequent_id": "int8"},
    {"baskets_before": "int4", "consequent_offset": "int8", "antecedent_offset": "int8", "overlap": "float8"},
    number_keys,
)


class BasketTables:
    """Keys are the numbers of items and members. So it serves until those, or the stored rows, get others."""

    wording: Wording

    def __init__(self, publisher: Publisher, miner: BasketMiner, time_column: TimeColumn) -> None:
        self._miner, self._time_column, self._numbering = miner, time_column, miner.numbering
        self._item = replace(ITEM, values={**ITEM.values, "is_available": "bool"}, to_keys=self._item_keys)
        self._term = replace(TERM, to_keys=self._term_keys)
        self._pattern = replace(PATTERN, to_keys=self._pattern_keys)
        # As they were last set: by item, its count (0 unless it is shown), label and value; and so on.
        self._counts, self._labels, self._values = (
            np.zeros(0, np.int64),
            np.zeros(0, object),
            miner.tally.values[:0],
        )
        self._available: Array | None = None
        self._book_version, self._spellings = -1, dict[str, str]()
        publisher.forget()
        publisher.clear("theme_member", "theme", "text_vector", "embedding")
        publisher.clear("cluster_member", "cluster_link", "cluster", "parse", *["term"] * (not miner.book))
        publisher.note({"spellings": None})

    def serves(self, publisher: Publisher) -> bool:
        return publisher.knows(ITEM) and self._numbering == self._miner.numbering

    def set_items(self, publisher: Publisher, labels: Array, available: Array | None) -> None:
        """And their terms. Call it first in a run."""
        miner, is_all = self._miner, not publisher.knows(ITEM)
        self.wording, shown = Wording(miner, labels), miner.shown_items(miner.whole.members())
        size = len(miner.members)
        counts, old, values = np.zeros(size, np.int64), resized(self._counts, size), miner.tally.values
        counts[shown] = miner.tally.items[shown]
        is_news = counts != old
        if labels is not self._labels:
            is_news[: len(self._labels)] |= labels[: len(self._labels)] != self._labels
        if len(values):
            is_news[: len(values)] |= (values != resized(self._values, len(values))).any(axis=1)
        if available is not None and self._available is not None:
            is_news |= available != resized(self._available, size)
        self._counts, self._labels, self._values, self._available = counts, labels, values.copy(), available

        items = np.flatnonzero(counts if is_all else is_news)
        sums = as_floats(values[items]) if len(values) else np.full(len(items), np.nan)
        is_available = np.ones(len(items), np.bool_) if available is None else available[items]
        rows = Rows(
            Strings.of_numbers(items),
            {"count": counts[items], "label": labels[items], "value": sums, "is_available": is_available},
            lambda at: {"item": miner.members.names[items[at]]},
            None if is_all else counts[items] > 0,
        )
        relabelled = items[publisher.set(self._item, rows).changed["label"]]
        # The members that now read otherwise.
        self._reworded = (
            np.flatnonzero(np.isin(miner.member_items, relabelled)) if len(relabelled) else relabelled
        )
        if book := miner.book:
            is_news = ((counts > 0) != (old > 0)) | (book.version_of[:size] > self._book_version)
            self._book_version = book.version
            if is_all or is_news.any():
                self._reworded = np.append(self._reworded, self._set_terms(publisher, book, is_news, is_all))
        if self._spellings != (spellings := miner.members.spellings):
            self._spellings = spellings
            publisher.note({"spellings": Jsonb(spellings) if spellings else None})

    def set_results(self, publisher: Publisher, own: SetMiner, segment: int | None = None) -> bool:
        """Set the patterns and rules of the job or a segment. Returns whether any may have changed."""
        is_reworded = bool(len(self._reworded) and np.isin(self._reworded, own.members()).any())
        if changes := own.take_changes(everything=is_reworded or not publisher.knows(PATTERN, segment)):
            before = len(own) - changes.results.baskets
            ids = self._set_patterns(publisher, changes, before, segment)
            publisher.set(RULE, self._rule_rows(changes, ids, before), segment)
        return changes is not None

    def item_ids(self, publisher: Publisher, items: Array) -> Array:
        """These three give NULL for what is not published."""
        return publisher.ids(self._item, Strings.of_numbers(items))

    def pattern_ids(self, publisher: Publisher, rows: Array) -> Array:
        return publisher.ids(self._pattern, Strings.of_rows(rows))

    def rule_ids(self, publisher: Publisher, antecedent_ids: Array, consequent_ids: Array) -> Array:
        return publisher.ids(RULE, Strings.of_numbers(antecedent_ids, consequent_ids))

    def _set_terms(self, publisher: Publisher, book: TermBook, is_news: Array, is_all: bool) -> Array:
        """Those of the items that are marked. Returns the members whose terms now read otherwise."""
        table = book.table(np.flatnonzero(is_news & (self._counts > 0)))
        gone = np.setdiff1d(np.flatnonzero(is_news[book.member_items]), table.member)[: 0 if is_all else None]
        members = np.append(table.member, gone)
        values = {"position": table.position + 1, "peak": table.peak, "text": table.text}
        rows = Rows(
            Strings.of_numbers(members),
            {name: resized(column, len(members)) for name, column in values.items()},
            lambda at: {"item": self._miner.members.names[table.item[at]], "term": table.term[at]},
            None if is_all else np.arange(len(members)) < len(table.member),
        )
        return members[publisher.set(self._term, rows).changed["text"]]

    def _set_patterns(
        self, publisher: Publisher, changes: ResultChanges, before: Array, segment: int | None
    ) -> Array:
        """`before` has the baskets before each lifetime. Returns their ids."""
        results, patterns = changes.results, changes.results.patterns
        values = {"count": patterns.counts, "baskets_before": before}
        values["value"] = np.full(len(patterns), np.nan) if results.values is None else results.values
        values["is_closed"], values["is_maximal"] = results.flags()
        values["since"], values["since_number"] = self._time_column.published(patterns.since)
        values["last_seen"], values["last_seen_number"] = self._time_column.published(patterns.last)
        stays, words = None if changes.is_rule is None else patterns.counts > 0, self.wording.columns
        rows = Rows(Strings.of_rows(patterns.rows), values, lambda at: words(patterns.rows[at]), stays)
        difference = publisher.set(self._pattern, rows, segment)
        if len(self._reworded):
            difference.redescribed = np.isin(patterns.rows, self._reworded).max(axis=1)
        return difference.ids

    def _rule_rows(self, changes: ResultChanges, ids: Array, before: Array) -> Rows:
        rules, counts = changes.results.rules, changes.results.patterns.counts
        whole, left, right = ids[rules.pattern], ids[rules.antecedent], ids[rules.consequent]
        columns = {
            "pattern_id": whole,
            "antecedent_id": left,
            "consequent_id": right,
            "baskets_before": before[rules.pattern],
            "antecedent_offset": rules.antecedent_count - counts[rules.antecedent],
            # Nearly every change touches the popular items on right sides, but leaves this as it is.
            "consequent_offset": rules.consequent_count - counts[rules.consequent],
            "overlap": np.where(np.isnan(rules.overlap), 0, rules.overlap / self._miner.unit),
        }
        return Rows.of(RULE, Strings.of_numbers(left, right), columns)._replace(stays=changes.is_rule)

    def _members(self, items: Strings, terms: Strings) -> Array:
        """Of stored rows; -1 for any that is unknown, or is of another kind."""
        book, found = self._miner.book, self._miner.members.find_as_shown(items)
        if len(terms.starts) != (len(found) if book else 0):
            return np.full(len(found), -1)
        return book.find_members(found, terms) if book else found

    def _item_keys(self, names: Strings) -> Strings:
        return Strings.of_numbers(self._miner.members.find_as_shown(names))

    def _term_keys(self, items: Strings, terms: Strings) -> Strings:
        return Strings.of_numbers(self._members(items, terms))

    def _pattern_keys(self, item_arrays: Strings, term_arrays: Strings) -> Strings:
        lengths, items = wire.unpack_each(item_arrays)
        rows = np.full((len(lengths), lengths.max(initial=1)), -1, np.int32)
        rows[np.arange(rows.shape[1]) < lengths[:, None]] = self._members(
            items, wire.unpack_each(term_arrays)[1]
        )
        keys = Strings.of_rows(sort_rows(rows))
        return keys._replace(lengths=np.where(keys.lengths == 4 * lengths, keys.lengths, -1))
