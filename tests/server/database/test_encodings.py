"""Databases and terminals that are not UTF-8."""

import json
import subprocess

import pytest

from pgsluice import database
from pgsluice.database import schema
from pgsluice_migrations.definitions import scripts
from tests.shop import Shop
from tests.support import COMMAND, disposable_database, environment, with_database


def test_our_sql_fits_every_encoding():
    assert {sign for script in scripts() for sign in script if not sign.isascii()} == set()


@pytest.mark.parametrize(("encoding", "item"), [("LATIN1", "café"), ("WIN1251", "чай…"), ("EUC_KR", "차")])
def test_a_database_in_another_encoding(server_url, encoding, item):
    with disposable_database(server_url, options=f"ENCODING '{encoding}' LOCALE 'C'") as name:
        schema.migrate(url := with_database(server_url, name))
        with database.connect(url) as db, database.Pool(url) as pool:
            shop = Shop(db, pool)
            shop.table([(key, each, 1 + key % 3, key) for key in range(40) for each in (item, "b")])
            shop.create(kind="fuzzy", time_column=None, attribute_column=None)
            shop.create("ranges", time_column=None, attribute_column="at")
            # Its text is ASCII, and stands for what the encoding lacks.
            body = json.dumps({"sign": "ก"})
            db.execute(f"CREATE VIEW notes AS SELECT DISTINCT basket, '{body}' AS body FROM lines")
            graphs = {"source": "notes", "graph_column": "body", "graph_format": "document"}
            unset = dict.fromkeys(("item_column", "quantity_column", "time_column"))
            shop.create("graphs", kind="graph", **graphs, **unset)
            for key in (50, 51):
                for job in shop.options:
                    shop.run(job, verify=job != "graphs")
                shop.insert([(key, item, 1, key)])
                shop.restart()
            low, endless = ("≤", "∞") if encoding == "EUC_KR" else ("<=", "inf")
            assert f"{item}: Low ({low}1)" in {row.pattern for row in shop.rows("patterns")}
            assert {item, f"at=(-{endless}, 9)"} <= {row.item for row in shop.rows("items", "ranges")}
            assert "[\\u0e01]" in {row.pattern for row in shop.rows("patterns", "graphs")}


@pytest.mark.parametrize(("encoding", "shown"), [("cp1252", "thé"), ("ascii", "th\\xe9")])
def test_a_terminal_in_another_encoding(url, tmp_path, encoding, shown):
    (path := tmp_path / "shop.csv").write_text("thé,jam\nrye\nrye,egg\n" * 30, "utf-8")

    def printed(*arguments):
        env = environment(url, {"PYTHONIOENCODING": encoding})
        done = subprocess.run([*COMMAND, *arguments], env=env, capture_output=True, encoding=encoding)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    said = printed("mine", path) + printed("run", "--rebuild") + printed("tree", "shop")
    assert shown in said and "(rules +0 -0)" in said and "`- " in said
    assert "\\u" not in said
