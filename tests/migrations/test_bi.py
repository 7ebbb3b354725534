"""The views as BI tools meet them: through SQLAlchemy and pandas, as a role that may only read."""

import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa

from tests import visits
from tests.reader import reader_of
from tests.shop import call


@pytest.fixture
def engine(url):
    with reader_of(url) as reader:
        made = sa.create_engine(sa.make_url(reader).set(drivername="postgresql+psycopg"))
        yield made
        made.dispose()


def test_every_view_and_column_is_reflected_with_a_comment_and_a_plain_type(engine):
    metadata = sa.MetaData()
    metadata.reflect(engine, schema="sluice", views=True)
    assert {"sluice.rules", "sluice.jobs", "sluice.clusters"} <= set(metadata.tables)
    assert not sa.inspect(engine).get_materialized_view_names("sluice")
    for view in metadata.tables.values():
        assert view.comment, view
        assert "job" in view.columns
        for column in view.columns:
            assert column.comment, column
            member = column.type.item_type if isinstance(column.type, sa.ARRAY) else column.type
            assert member.compile(engine.dialect) in (
                "TEXT", "INTEGER", "BIGINT", "DOUBLE PRECISION", "BOOLEAN", "TIMESTAMP WITH TIME ZONE",
            ), column  # fmt: skip


def test_pandas_reads_every_view(shop, engine):
    shop.table(at="timestamptz")
    baskets = ["ab", "cy", "dy", "e"] * 50 + ["ab", "cx", "dx", "ex"] * 25
    shop.insert(
        (key, item, 1 + key % 3, pd.Timestamp("2024-01-01", tz="UTC") + pd.Timedelta(hours=key))
        for key, basket in enumerate(baskets)
        for item in basket
    )
    shop.create("recent", kind="up_to_date")
    shop.db.execute("ALTER TABLE lines ADD late boolean GENERATED ALWAYS AS (basket >= 200) STORED")
    shop.create("fuzzy", kind="fuzzy", min_support="0.05", segment_column="late")
    shop.db.execute("CREATE TABLE graphs (id serial, graph text)")
    add = "INSERT INTO graphs (graph) VALUES (%(graph)s), (%(graph)s)"
    shop.db.execute(add, {"graph": '{"a": 1}'})
    graphs = {"source": "graphs", "basket_column": "id", "graph_column": "graph", "graph_format": "document"}
    call(shop.db, "create_job", "graphs", kind="graph", min_support="0.1", **graphs)
    shop.db.execute(visits.VISITS)
    call(shop.db, "create_job", "visits", **visits.JOB)
    said = ["My card has not arrived", "The app crashes on my phone"]
    shop.db.execute("CREATE TABLE texts (id integer, graph text)")
    shop.insert(((key, f"{said[key % 2]}, day {key}.") for key in range(60)), "texts")
    call(shop.db, "create_job", "texts", kind="graph", **graphs | {"source": "texts", "graph_format": "text"})
    for name in ("recent", "fuzzy", "graphs", "visits", "texts"):
        shop.run(name)
    shop.db.execute(add, {"graph": '{"a": 1, "b": 2}'})
    shop.db.execute(add, {"graph": "{"})
    shop.run("graphs")
    shop.insert((key, "z", 1, pd.Timestamp("2024-01-14", tz="UTC")) for key in range(300, 320))
    shop.run("recent")

    shop.db.execute(f"GRANT SELECT ON graphs, texts TO {engine.url.username}")
    views = sa.inspect(engine).get_view_names("sluice")
    assert "rule_items" in views
    for view in views:
        frame = pd.read_sql_table(view, engine, schema="sluice")
        assert 0 < len(frame) == shop.value(f"SELECT count(*) FROM sluice.{view}"), view
        assert not np.isinf(frame.select_dtypes("number").to_numpy(float)).any(), view
    rules = pd.read_sql_table("rules", engine, schema="sluice").query("job == 'recent' and antecedent == 'a'")
    assert rules[["consequent_items", "confidence", "lift"]].values.tolist() == [
        [["b"], 1.0, pytest.approx(320 / 75)]
    ]
