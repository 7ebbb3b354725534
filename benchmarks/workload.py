"""FIMI retail, repeated to any size, as a table of lines; and the changes that are made to it."""

import io
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.common import fimi
from pgsluice.database import Connection
from pgsluice_miners.core import Array, offsets_of, spans

SUPPORT = "0.001"
QUANTITIES = np.array([1, 1, 1, 2, 2, 3, 4, 6, 12])
_COLUMNS = {"source": "lines", "basket_column": "basket", "item_column": "item", "min_support": SUPPORT}
_FUZZY = {"quantity_column": "quantity", "terms": ["Low", "Middle", "High"], "peaks": [1, 6, 12]}
# The basket's number is its time. No run comes unasked.
JOBS = {
    kind: {"kind": kind, "schedule": "1 day", **_COLUMNS, **(_FUZZY if kind.startswith("fuzzy") else {})}
    for kind in ("frequent", "up_to_date", "fuzzy", "fuzzy_up_to_date")
}
_WIDE = {
    "store": "integer GENERATED ALWAYS AS (basket % 50)",
    "class": "integer GENERATED ALWAYS AS (item::integer % 500)",
    "department": "integer GENERATED ALWAYS AS (item::integer % 25)",
    "price": "numeric GENERATED ALWAYS AS (item::integer % 700 * 0.01)",
    "weekday": "integer GENERATED ALWAYS AS (basket / 1000 % 7)",
}


class Workload:
    def __init__(self, db: Connection, data: Path, copies: int, is_wide: bool = False) -> None:
        """A wide table also has 50 stores, 500 classes in 25 departments, and prices."""
        baskets = fimi(data, "retail")
        self._db, self._rng, self._made = db, np.random.default_rng(copies), 0
        self._sizes = np.array(list(map(len, baskets)))
        self._starts, self._items = offsets_of(self._sizes), np.concatenate(baskets)
        db.execute(
            "DROP TABLE IF EXISTS lines; CREATE TABLE lines (basket integer, item text, quantity integer)"
        )
        if is_wide:
            added = (f"ADD {name} {how} STORED" for name, how in _WIDE.items())
            db.execute(f"ALTER TABLE lines {', '.join(added)}")
        self.lines = sum(self._append(np.arange(len(baskets))) for _ in range(copies))
        db.execute("CREATE INDEX ON lines (basket)")
        db.execute("VACUUM ANALYZE lines")
        db.execute("CHECKPOINT")

    def weigh(self) -> None:
        """Give the quantities three decimals, as weights have."""
        self._db.execute(
            "ALTER TABLE lines ALTER quantity TYPE numeric "
            "USING round((quantity + random() - 0.5)::numeric, 3)"
        )

    @property
    def baskets(self) -> int:
        return self._made

    def add_basket(self) -> None:
        self._append(self._rng.integers(len(self._sizes), size=1))

    def change(self) -> None:
        """100 new baskets, 10 deleted and 10 edited."""
        old = (1 + self._rng.choice(self._made, 20, replace=False)).tolist()
        with self._db.transaction():
            self._append(self._rng.integers(len(self._sizes), size=100))
            self._db.execute("DELETE FROM lines WHERE basket = ANY (%s::integer[])", [old[:10]])
            for basket, item in zip(old[10:], self._rng.choice(self._items, 10).tolist(), strict=True):
                self._db.execute(
                    "UPDATE lines SET item = %s, quantity = quantity + 1 "
                    "WHERE ctid = (SELECT min(ctid) FROM lines WHERE basket = %s)",
                    [str(item), basket],
                )

    def _append(self, picks: Array) -> int:
        """Add copies of these baskets, less a random tenth of their lines."""
        sizes = self._sizes[picks]
        keep = self._rng.random(sizes.sum()) >= 0.1
        numbers = np.repeat(self._made + 1 + np.arange(len(picks)), sizes)[keep]
        items = self._items[spans(self._starts[picks], sizes)][keep]
        self._made += len(picks)
        text = io.BytesIO()
        table = pa.table(
            {"basket": numbers, "item": items, "quantity": self._rng.choice(QUANTITIES, len(items))}
        )
        csv.write_csv(table, text, csv.WriteOptions(include_header=False))
        with self._db.cursor().copy("COPY lines FROM STDIN (FORMAT csv)") as copy:
            copy.write(text.getvalue())
        return len(items)
