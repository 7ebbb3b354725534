"""A source table with a job on it, for tests that go through SQL."""

from collections import defaultdict
from datetime import datetime
from fractions import Fraction

from psycopg import sql
from psycopg.rows import namedtuple_row

from pgsluice import database, jobs
from pgsluice.runs import Request, Runner
from tests import reference

COLUMNS = {"source": "lines", "basket_column": "basket", "item_column": "item"}
CHOSEN = ("min_support", "min_count", "max_length", "max_basket_size")
ALL_COLUMNS = COLUMNS | {"quantity_column": "quantity", "time_column": "at"}


def call(db, function, name, **options):
    """Call a function of schema `sluice` with untyped literals, as a user would write them."""
    arguments = [sql.Literal(name)]
    for option, value in options.items():
        text = "{" + ",".join(f'"{each}"' for each in value) + "}" if isinstance(value, list) else str(value)
        arguments.append(sql.SQL("{} => {}").format(sql.Identifier(option), None if value is None else text))
    query = sql.SQL("SELECT sluice.{}({})").format(sql.Identifier(function), sql.SQL(", ").join(arguments))
    return db.execute(query).fetchone()[0]


class Shop:
    def __init__(self, db, pool):
        self.db, self.pool, self.runner = db, pool, Runner(pool)
        self.options = {}

    def restart(self):
        self.runner = Runner(self.pool)

    def table(self, lines=(), basket="integer", at="integer"):
        self.db.execute(f"CREATE TABLE lines (basket {basket}, item text, quantity numeric, at {at})")
        self.insert(lines)

    def insert(self, lines, table="lines"):
        with self.db.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for line in lines:
                copy.write_row(line)

    def fill(self, *baskets, first=1, table="lines"):
        """Add baskets written as strings of one-letter items."""
        self.insert(
            [(key, item, 1, key) for key, basket in enumerate(baskets, first) for item in basket], table
        )

    def create(self, name="shop", **options):
        self.options[name] = {"kind": "frequent", "min_support": "0.1"} | ALL_COLUMNS | options
        call(self.db, "create_job", name, **self.options[name])

    def alter(self, name="shop", **options):
        call(self.db, "alter_job", name, **options)
        self.options[name] |= options

    def attempt(self, name="shop", **request):
        return self.runner.run(jobs.named(self.db, name).id, Request(**request))

    def run(self, name="shop", **request):
        outcome = self.attempt(name, **request)
        assert outcome.error is None
        assert not outcome.differences
        return outcome

    def rows(self, view, name="shop", order="1"):
        query = f"SELECT * FROM sluice.{view} WHERE job = %s ORDER BY {order}"
        return self.db.cursor(row_factory=namedtuple_row).execute(query, [name]).fetchall()

    def job(self, name="shop"):
        return self.rows("jobs", name)[0]

    def value(self, query, *parameters):
        return database.value(self.db, query, parameters or None)

    def counts(self, name="shop"):
        return {"".join(row.items): row.count for row in self.rows("patterns", name)}

    def published(self, name="shop"):
        """Patterns and rules in the reference's form."""

        def members(items, terms):
            return tuple(zip(items, terms or [None] * len(items), strict=True))

        def moment(stamp, number):
            return stamp.timestamp() if isinstance(stamp, datetime) else number

        patterns = {
            members(p.items, p.terms): (
                p[6],
                p.baskets,
                moment(p.since, p.since_number),
                moment(p.last_seen, p.last_seen_number),
            )
            for p in self.rows("patterns", name)
        }
        rules = {
            (
                members(r.antecedent_items, r.antecedent_terms),
                members(r.consequent_items, r.consequent_terms),
            ): r[10:15]
            for r in self.rows("rules", name)
        }
        return patterns, rules

    def check(self, name="shop", query="SELECT basket, item, quantity, at FROM lines", mode=None):
        """Run, and compare what is published with the brute-force reference."""
        outcome = self.run(name)
        assert mode in (None, outcome.mode)
        lines, options, job = self.db.execute(query).fetchall(), self.options[name], self.job(name)
        terms = defaultdict(list)
        for row in self.rows("terms", name, order="position"):
            terms[row.item].append((row.term, Fraction(str(row.peak))))
        if job.self_tuning:
            options = options | {name: getattr(job, name) for name in CHOSEN}
        expected = reference.mine(lines, options, terms)
        for found, wanted in zip(self.published(name), expected, strict=True):
            reference.assert_same(found, wanted)
        baskets = reference.baskets_of(lines, options)
        ignored = sum(reference.is_ignored(line, options) for line in lines)
        assert (job.baskets, job.ignored_lines, job.patterns, job.rules) == (
            len(baskets),
            ignored,
            *map(len, expected),
        )
        items = [item for _, held in baskets for item in held]
        assert {row.item: row[3] for row in self.rows("items", name)} == {
            item: items.count(item) for item in items
        }
        return outcome
