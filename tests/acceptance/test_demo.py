import re

from tests.support import pgsluice


def test_the_demo_runs_twice_on_the_embedded_database(home):
    for _ in range(2):
        told = pgsluice("demo", env={"PGSLUICE_HOME": str(home)}).stdout
        assert re.findall(r"News: (.*) went from", told) in (["oat milk"], ["oat milk", "granola"])
        assert re.search(r"Old Town +green tea", told)
        assert "beer: High (12+)" in told
        assert "->(place)->" in told
        assert "oat milk" in told.partition("what has taken off")[2].partition("what to offer")[0]
        assert "rhubarb" in told.partition("what has fallen")[2]
        assert "FROM sluice.rules" in told and "pgsluice db url" in told
        assert "postgresql://" not in told


def test_the_demo_leaves_a_users_schema_of_its_name_alone(url, db):
    db.execute("CREATE SCHEMA sluice_demo; CREATE TABLE sluice_demo.order_lines AS SELECT 1")
    assert "did not make" in pgsluice("demo", url=url, check=False).stderr
    assert db.execute("TABLE sluice_demo.order_lines").fetchall() == [(1,)]
