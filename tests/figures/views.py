"""Recounting a job's views in plain SQL over its source. It shares nothing with the product.

The files `recount*.sql` give what each view's rows should hold. The database has one job.
"""

import re
from collections import Counter
from itertools import combinations
from math import isclose
from pathlib import Path

from psycopg import sql
from psycopg.rows import dict_row

from tests.graph_reference import parse

_FILES = sorted(Path(__file__).parent.glob("recount*.sql"))
_, *_PARTS = re.split(r"^-- (\w+).*\n", "".join(map(Path.read_text, _FILES)), flags=re.M)
_SQL = dict(zip(_PARTS[::2], _PARTS[1::2], strict=True))
_SQL["insights"] = _SQL["insights"].replace("{rules}", _SQL["rules"])
_ALIKE = {"declines": "trends", "segment_patterns": "patterns", "segment_rules": "rules"}
# Numbers that are no count, share or value: ids, places, times, options, and what a model estimates.
_NO_FIGURE = re.compile(
    r".*_(id|cluster|number)|rank|family|p_value|weight|(min|max)_.*|(term|theme)_count|alpha_cut|shards"
)
# A long side of a graph rule is cut short. Its count is that of its cluster.
_IN_FULL = """coalesce(
    (SELECT description FROM sluice.clusters WHERE cluster_id = {0}_cluster AND {0} LIKE '%…'), {0})"""
_NUMBERS = "int2|int4|int8|float4|float8|numeric"


def _source(job):
    """The job's rows under the names that the queries use."""
    if job["kind"] == "graph":
        return """
            SELECT graph AS basket, type AS item, 1.0 AS quantity, at::timestamptz, NULL::numeric AS value,
                NULL AS label, NULL AS segment, NULL AS category, NULL AS customer, false AS is_ignored
            FROM concept JOIN graphs ON graph = graphs.id::text"""
    value = job["value_column"].replace(",", "*") if job["value_column"] else "NULL"
    excluded = sql.Literal(job["exclude_items"] or []).as_string()
    commonest = "first_value(stock_code) OVER (PARTITION BY lower(stock_code) ORDER BY lines DESC)"
    return f"""
        WITH spelling AS (
            SELECT stock_code, {commonest if job["fold_items"] else "stock_code"} AS item
            FROM (SELECT stock_code, count(*) AS lines FROM {job["source"]} GROUP BY 1) s)
        SELECT invoice_no::text AS basket, item, quantity::numeric, description AS label,
            invoice_date::timestamptz AS at, ({value})::numeric AS value,
            {job["segment_column"] or "NULL"}::text AS segment,
            {job["customer_column"] or "NULL"}::text AS customer,
            'aisle=' || {job["category_column"] or "NULL"} AS category,
            stock_code IS NULL OR stock_code = ANY ({excluded}::text[]) AS is_ignored
        FROM {job["source"]} LEFT JOIN spelling USING (stock_code)
        WHERE {"status <> 'voided'" if job["filter"] else "true"}"""


def _patterns_in(text):
    """A graph job's readable text as patterns. A field that stands twice must be there twice."""
    if "[" in text:
        return [parse(part) for part in text.removesuffix("; …").split("; ")]
    fields = Counter(tuple(field.split("=")) for field in text.split(", "))
    return [
        parse(
            ", ".join([f"[document *d]->({name})->[{value}]"] + [f"[?d]->({name})->[{value}]"] * (times - 1))
        )
        for (name, value), times in fields.items()
    ]


def _covered(pattern):
    """SQL for the graphs that it covers."""
    concepts, relations = pattern
    tables = [f"concept c{n}" for n in range(len(concepts))]
    tests = [f"c{n}.graph = c0.graph AND c{n}.type = '{c[0]}'" for n, c in enumerate(concepts)]
    tests += [f"c{a}.id <> c{b}.id" for a, b in combinations(range(len(tables)), 2)]
    tests += [f"(c0.graph, c{a}.id, '{label}', c{b}.id) IN (TABLE relation)" for a, label, b in relations]
    return f"SELECT DISTINCT c0.graph FROM {', '.join(tables)} WHERE {' AND '.join(tests)}"


def _is_same(shown, true):
    if isinstance(shown, int | float) and isinstance(true, int | float):
        return isclose(shown, true, rel_tol=1e-7, abs_tol=1e-9)
    return shown == true


class Recount:
    """The true figures for the source as it is now, in a schema of their own.

    `only` can name the views to recount, each with a condition on its rows.
    """

    def __init__(self, db, only=None):
        self.db = db
        db.execute("DROP SCHEMA IF EXISTS recount CASCADE; CREATE SCHEMA recount")
        db.execute("SET search_path = recount, public; SET TimeZone = 'UTC'; SET jit = off")
        db.execute("SET check_function_bodies = off")
        (self.job,) = self.rows("TABLE sluice.jobs")
        self.is_graph = self.job["kind"] == "graph"
        self.columns = dict(
            db.execute(
                "SELECT table_name::text, json_object_agg(column_name, udt_name) "
                "FROM information_schema.columns WHERE table_schema = 'sluice' GROUP BY 1"
            ).fetchall()
        )
        only = only or dict.fromkeys(self.columns, "true")
        self._shown = {view: f"sluice.{view} WHERE {condition}" for view, condition in only.items()}
        db.execute(f"CREATE TABLE source AS {_source(self.job)}")
        for step in ("functions", "baskets", "degrees") + ("fuzzy",) * ("fuzzy" in self.job["kind"]):
            db.execute(_SQL[step])
        asked = [
            f"SELECT {arrays} FROM {shown}"
            for view, shown in self._shown.items()
            for arrays in self._itemsets(view).values()
        ]
        db.execute(f"CREATE TABLE asked (items, terms) AS {' UNION '.join(asked)}")
        if self.is_graph:
            db.execute(_SQL["graphs"])
            for (text,) in db.execute("SELECT DISTINCT unnest(items) FROM asked").fetchall():
                db.execute(
                    f"INSERT INTO degree SELECT graph, %s, '', 1 FROM ({self.covered(text)}) g", [text]
                )
        db.execute(_SQL["itemsets"])
        db.execute("SET search_path = public, recount")

    def rows(self, query, *parameters):
        return self.db.cursor(row_factory=dict_row).execute(query, parameters or None).fetchall()

    def covered(self, text):
        return " INTERSECT ".join(map(_covered, _patterns_in(text)))

    def _itemsets(self, view):
        """The items and terms that a row speaks of. A graph job's readable text is taken as one item."""
        columns = self.columns[view]

        def of(*sides):
            if self.is_graph:
                texts = (_IN_FULL.format(side) if side else "pattern" for side in sides)
                return (
                    f"ARRAY[{'consequent' if sides == ('consequent',) else ', '.join(texts)}], NULL::text[]"
                )
            items, terms = (
                " || ".join(f"{s}_{name}".lstrip("_") for s in sides) for name in ("items", "terms")
            )
            return f"{items}, {terms}"

        if "antecedent_items" in columns:
            return {"x": of("antecedent"), "y": of("consequent"), "whole": of("antecedent", "consequent")}
        if "description" in columns:
            return {"whole": "ARRAY[description], NULL::text[]"}
        return {"whole": of("")} if "pattern" in columns and "terms" in columns else {}

    def check(self, view):
        """Compare each row of the view with what it should hold. Returns how many there are."""
        columns, query = self.columns[view], _SQL.get(_ALIKE.get(view, view))
        assert query, f"recount.sql has no query for sluice.{view}"
        if not self.db.execute(f"SELECT true FROM sluice.{view} LIMIT 1").fetchone():
            return 0
        extras = [f"named({arrays}) AS {name}" for name, arrays in self._itemsets(view).items()]
        extras += [f"{self.is_graph} AS is_graph"] + ["NULL::text AS segment"] * ("segment" not in columns)
        for length, items in (("length", "items"), ("antecedent_length", "antecedent_items")):
            if length in columns:
                extras.append(f"{length if self.is_graph else f'cardinality({items})'} AS size")

        found = self.db.execute(
            f"WITH v AS MATERIALIZED (SELECT *, {', '.join(extras)} FROM {self._shown[view]}) "
            f"SELECT to_jsonb(v), to_jsonb(t) FROM v LEFT JOIN LATERAL ({query} OFFSET 0) t ON true"
        ).fetchall()
        figures = {
            c for c, type in columns.items() if re.fullmatch(_NUMBERS, type) and not _NO_FIGURE.fullmatch(c)
        }
        for shown, true in found:
            assert true, f"sluice.{view} should not have {shown}"
            assert not figures - true.keys(), f"these columns of sluice.{view} are not recounted"
            wrong = {name: figure for name, figure in true.items() if not _is_same(shown[name], figure)}
            assert not wrong, f"sluice.{view} should have {wrong} in {shown}"
        return len(found)

    def check_next_items(self):
        for customer in self.rows("SELECT customer FROM basket GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 5"):
            offers = self.rows(
                "SELECT * FROM sluice.next_items(%s, %s)", self.job["job"], customer["customer"]
            )
            assert len(offers) == 10 and any(offer["due_at"] for offer in offers)
            for offer in offers:
                (true,) = self.db.cursor(row_factory=dict_row).execute(_SQL["next_items"], offer | customer)
                assert {name: offer[name] for name in true} == true
