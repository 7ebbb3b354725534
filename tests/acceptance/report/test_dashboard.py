"""The Superset dashboard's queries. `deploy/superset/check.py` tries the dashboard itself."""

import runpy

import pytest
import yaml
from psycopg.rows import dict_row

from tests.support import CHECKOUT

pytestmark = pytest.mark.xdist_group("report")

FOLDER = CHECKOUT / "deploy" / "superset"


def test_every_chart_has_its_columns_and_the_item_filter_finds_its_rows(store, grocer):
    design = yaml.safe_load((FOLDER / "dashboard.yaml").read_text())
    files = runpy.run_path(FOLDER / "import_dashboard.py")["bundle"](design, "postgresql://")
    rows = {}
    for chart in (chart for row in design["rows"] for chart in row["charts"]):
        name, params = chart["dataset"], chart["params"]
        query = files[f"datasets/{name}.yaml"]["sql"] or f"SELECT * FROM sluice.{name}"
        found = (grocer if name == "item_news" else store).db.cursor(row_factory=dict_row).execute(query)
        rows[name] = found.fetchall()
        used = {
            "job",
            params.get("x_axis", "job"),
            *params.get("groupby", []),
            *params.get("all_columns", []),
        }
        assert used <= {column.name for column in found.description}, chart["name"]
        assert rows[name] or name == "themes"

    def patterns(name, label):
        return {row["pattern"] for row in rows[name] if row["label"] == label}

    for change, label in (("trend", "HEDGEHOG NIGHT LIGHT"), ("decline", "GARDEN FLAGS")):
        assert patterns(f"item_{change}s", label) == patterns(f"{change}_timelines", label) == {label}
    assert not patterns("trend_timelines", "GARDEN FLAGS")
    assert patterns("item_differences", "BUTTER DISH") == {"BUTTER DISH"}
    assert patterns("item_bundles", "GAS REFILL") == {"CRÈME BRÛLÉE TORCH, GAS REFILL"}
    news = [(row["label"], row["news"]) for row in sorted(rows["item_news"], key=lambda row: row["place"])]
    assert news[:3] == [("yo-yo", "appeared"), ("kite", "new"), ("roses", "seasonal")]
