"""A source table with a job on it, for tests that go through SQL."""

from collections import Counter, defaultdict
from datetime import datetime
from fractions import Fraction

from psycopg import sql
from psycopg.rows import namedtuple_row
from psycopg.types.json import Jsonb

from pgsluice import database, jobs
from pgsluice.runs import Request, Runner
from tests import reference, strategies

COLUMNS = {"source": "lines", "basket_column": "basket", "item_column": "item"}
CHOSEN = ("min_support", "min_count", "max_length")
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

    def wide_table(self):
        """With the other columns that options can name."""
        self.table()
        for name, (type_, _) in strategies.COLUMNS.items():
            self.db.execute(f"ALTER TABLE lines ADD {name} {type_}")

    def insert(self, lines, table="lines"):
        with self.db.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for line in lines:
                others = line[4] if isinstance(line[-1], dict) else None
                if others is not None:
                    cells = map(others.get, strategies.COLUMNS)
                    line = (*line[:4], *(Jsonb(cell) if isinstance(cell, dict) else cell for cell in cells))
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
        outcome = self.runner.run(job_id := jobs.named(self.db, name).id, Request(**request))
        if outcome and outcome.findings_due:
            self.runner.find(job_id)
        return outcome

    def run(self, name="shop", **request):
        outcome = self.attempt(name, **request)
        assert outcome.error is None, outcome.error
        assert not outcome.differences
        return outcome

    def rows(self, view, name="shop", order="1"):
        query = f"SELECT * FROM sluice.{view} WHERE job = %s ORDER BY {order}"
        return self.db.cursor(row_factory=namedtuple_row).execute(query, [name]).fetchall()

    def job(self, name="shop"):
        return self.rows("jobs", name)[0]

    def value(self, query, *parameters):
        return database.value(self.db, query, parameters or None)

    def versions(self, table):
        """By id, what tells whether a row of an internal table has been written again."""
        return dict(self.db.execute(f"SELECT id, xmin::text FROM sluice_internal.{table}").fetchall())

    def counts(self, name="shop"):
        return {"".join(row.items): row.count for row in self.rows("patterns", name)}

    def published(self, name="shop", segment=reference.ALL):
        """Patterns and rules in the reference's form."""
        return self._published(name, segment)[:2]

    def _published(self, name, segment):
        def rows(view):
            if segment is reference.ALL:
                return self.rows(view, name)
            return [row for row in self.rows(f"segment_{view}", name) if row.segment == segment]

        def members(items, terms):
            return tuple(zip(items, terms or [None] * len(items), strict=True))

        def moment(stamp, number):
            return stamp.timestamp() if isinstance(stamp, datetime) else number

        patterns = {
            members(p.items, p.terms): (
                p.count,
                p.baskets,
                moment(p.since, p.since_number),
                moment(p.last_seen, p.last_seen_number),
            )
            for p in rows("patterns")
        }
        rules = {
            (
                members(r.antecedent_items, r.antecedent_terms),
                members(r.consequent_items, r.consequent_terms),
            ): (r.count, r.antecedent_count, r.consequent_count, r.baskets, r.expected_count)
            for r in rows("rules")
        }
        summaries = {
            members(p.items, p.terms): (p.value, p.is_closed, p.is_maximal) for p in rows("patterns")
        }
        return patterns, rules, summaries

    def check(self, name="shop", query="SELECT basket, item, quantity, at FROM lines", mode=None):
        """Run, and compare what is published with the brute-force reference."""
        outcome = self.run(name)
        assert mode in (None, outcome.mode)
        lines, options, job = self.db.execute(query).fetchall(), self.options[name], self.job(name)
        if lines and len(lines[0]) > 4:
            lines = [(*line[:4], dict(zip(strategies.COLUMNS, line[4:], strict=True))) for line in lines]
        terms = defaultdict(list)
        for row in self.rows("terms", name, order="position"):
            terms[row.item].append((row.term, Fraction(str(row.peak))))
        if job.self_tuning:
            options = options | {name: getattr(job, name) for name in CHOSEN}

        def compare(options, segment):
            expected = reference.mine(lines, options, terms, segment)
            summaries = reference.summaries(lines, options, expected[0], segment)
            for found, wanted in zip(self._published(name, segment), (*expected, summaries), strict=True):
                reference.assert_same(found, wanted)
            return expected

        expected, segments = compare(options, reference.ALL), self.rows("segments", name)
        sizes = Counter(basket.segment for basket in reference.shaped_baskets(lines, options))
        assert {row.segment: row.baskets for row in segments} == {
            k: n for k, n in sizes.items() if k is not None
        }
        for row in segments:
            own = compare(
                options | {each: getattr(row, each) for each in CHOSEN if job.self_tuning}, row.segment
            )
            assert (row.patterns, row.rules) == tuple(map(len, own)) and row.min_count >= 5
        baskets = reference.baskets_of(lines, options)
        ignored = sum(reference.is_ignored(line, options) for line in lines)
        assert (job.baskets, job.ignored_lines, job.patterns, job.rules) == (
            len(baskets),
            ignored,
            *map(len, expected),
        )
        assert job.return_baskets == reference.return_baskets(lines, options)
        counts, items = Counter(item for _, held in baskets for item in held), self.rows("items", name)
        attributes, in_patterns = (
            tuple(reference.columns(options, "attribute")),
            {p[0][0] for p in expected[0]},
        )
        assert {row.item: row[3] for row in items} == {
            item: count
            for item, count in counts.items()
            if count >= (2 if len(baskets) < 100 else 5)
            or item in in_patterns
            or not item.startswith(attributes)
        }
        if options.get("value_column"):
            values = reference.net_values(lines, options)
            reference.assert_same(
                {row.item: [row.value] for row in items}, {row.item: [values[row.item]] for row in items}
            )
        if options.get("label_column") == "name":
            labels = {row.item: row.label.removesuffix(f" ({row.item})") for row in items}
            assert reference.labels(lines, options).items() <= labels.items()
            assert len({row.label for row in items}) == len(items)
        return outcome
