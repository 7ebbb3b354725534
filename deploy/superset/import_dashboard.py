"""Import dashboard.yaml into Superset. Run it with Superset's Python and settings.

    PGSLUICE_READER_URL=postgresql://reader:...@host/database python import_dashboard.py OWNER

OWNER is a Superset user. A connection, dataset or chart that an earlier import made is left as it is.
"""

import os
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from uuid import NAMESPACE_OID, uuid5

import yaml

Config = dict[str, Any]


def key(*names: str) -> str:
    """The same for each import, so that Superset knows what it already has."""
    return str(uuid5(NAMESPACE_OID, "/".join(["pgsluice", *names])))


def chart_key(chart: Config) -> str:
    return key("chart", chart["name"], chart["dataset"])


def by_item(query: str) -> str:
    """The query's rows, once for each of their items, with that item's label."""
    label = "SELECT i.label FROM sluice.items i WHERE i.job = q.job AND i.item = u.item"
    return f"SELECT q.*, ({label}) AS label FROM ({query}) q LEFT JOIN unnest(q.items) u (item) ON true"


def native_filters(filters: list[Config]) -> list[Config]:
    """The first is the job: it always has one value, and the others offer only what that job has."""
    first = f"NATIVE_FILTER-{filters[0]['name'].lower()}"
    return [
        {
            "id": f"NATIVE_FILTER-{each['name'].lower()}",
            "type": "NATIVE_FILTER",
            "name": each["name"],
            "filterType": "filter_select",
            "targets": [{"datasetUuid": key("view", each["dataset"]), "column": {"name": each["column"]}}],
            # Without searchAllOptions, only the first 1,000 items could be chosen.
            "controlValues": {"multiSelect": True, "searchAllOptions": True}
            if place
            else {"multiSelect": False, "enableEmptyFilter": True, "defaultToFirstItem": True},
            "requiredFirst": not place,
            "defaultDataMask": {"extraFormData": {}, "filterState": {}, "ownState": {}},
            "cascadeParentIds": [first] if place else [],
            "scope": {"rootPath": ["ROOT_ID"], "excluded": []},
        }
        for place, each in enumerate(filters)
    ]


def layout(rows: list[Config]) -> Config:
    row_ids = [f"ROW-{number}" for number in range(len(rows))]
    position: Config = {
        "DASHBOARD_VERSION_KEY": "v2",
        "ROOT_ID": {"id": "ROOT_ID", "type": "ROOT", "children": ["GRID_ID"]},
        "GRID_ID": {"id": "GRID_ID", "type": "GRID", "children": row_ids, "parents": ["ROOT_ID"]},
    }
    for row_id, row in zip(row_ids, rows, strict=True):
        above = ["ROOT_ID", "GRID_ID"]
        charts = {f"CHART-{chart_key(chart)}": chart for chart in row["charts"]}
        meta: Config = {"background": "BACKGROUND_TRANSPARENT"}
        position[row_id] = {"id": row_id, "type": "ROW", "children": list(charts), "parents": above}
        position[row_id]["meta"] = meta
        for name, chart in charts.items():
            meta = {"uuid": chart_key(chart), "width": chart["width"], "height": row["height"]}
            position[name] = {"id": name, "type": "CHART", "children": [], "parents": [*above, row_id]}
            # The import replaces this number with the chart's real one.
            position[name]["meta"] = meta | {"chartId": len(position)}
    return position


def bundle(design: Config, url: str) -> dict[str, Config]:
    """The files of a Superset export, by name."""
    charts = [chart for row in design["rows"] for chart in row["charts"]]
    files: dict[str, Config] = {
        "metadata.yaml": {"type": "Dashboard", "timestamp": datetime.now(UTC).isoformat()},
        "databases/pgsluice.yaml": {
            "uuid": key("database"),
            "database_name": "pgsluice",
            "sqlalchemy_uri": url,
            "expose_in_sqllab": True,
            "extra": {},
        },
        "dashboards/pgsluice.yaml": {
            "uuid": key("dashboard"),
            "dashboard_title": design["title"],
            "slug": "pgsluice",
            "published": True,
            "position": layout(design["rows"]),
            "metadata": {
                "native_filter_configuration": native_filters(design["filters"]),
                "filter_bar_orientation": "HORIZONTAL",
            },
        },
    }
    for name in {user["dataset"] for user in (*charts, *design["filters"])}:
        files[f"datasets/{name}.yaml"] = {
            "uuid": key("view", name),
            "database_uuid": key("database"),
            "schema": "sluice",
            "table_name": name,
            "sql": by_item(design["datasets"][name]) if name in design["datasets"] else None,
        }
    for chart in charts:
        params = chart["params"]
        files[f"charts/{chart['name']}.yaml"] = {
            "uuid": chart_key(chart),
            "dataset_uuid": key("view", chart["dataset"]),
            "slice_name": chart["name"],
            "viz_type": params["viz_type"],
            "params": (design["tables"] if params["viz_type"] == "table" else {}) | params,
        }
    return {name: config | {"version": "1.0.0"} for name, config in files.items()}


def main(owner: str, url: str) -> None:
    from superset.app import create_app

    with create_app().app_context():
        # Superset's models can be imported only once there is an application.
        from flask import g
        from sqlalchemy import create_engine
        from sqlalchemy.exc import SQLAlchemyError
        from superset import db, security_manager
        from superset.commands.dashboard.importers.v1 import ImportDashboardsCommand
        from superset.connectors.sqla.models import SqlaTable

        g.user = security_manager.find_user(username=owner)
        if g.user is None:
            sys.exit(f"Error: Superset has no user {owner}")
        try:
            with create_engine(url).connect() as connection:
                connection.exec_driver_sql("SELECT FROM sluice.jobs")
        except SQLAlchemyError as error:
            cause = str(getattr(error, "orig", "it is no postgresql:// URL")).splitlines()[0]
            sys.exit(f"Error: can't read sluice.jobs with PGSLUICE_READER_URL: {cause}")
        files = bundle(yaml.safe_load(Path(__file__).with_name("dashboard.yaml").read_text("utf-8")), url)
        ImportDashboardsCommand({name: yaml.safe_dump(files[name]) for name in files}, overwrite=True).run()
        # Columns and their comments come from the views, so they can't fall out of step.
        for name, config in files.items():
            if name.startswith("datasets/"):
                db.session.query(SqlaTable).filter_by(uuid=config["uuid"]).one().fetch_metadata()
        db.session.commit()
    print("Imported the dashboard, at /superset/dashboard/pgsluice/")


if __name__ == "__main__":
    if len(sys.argv) != 2 or not os.environ.get("PGSLUICE_READER_URL"):
        sys.exit(__doc__)
    main(sys.argv[1], os.environ["PGSLUICE_READER_URL"])
