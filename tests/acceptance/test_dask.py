"""Shards on a real Dask cluster."""

import json
import socket
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from pgsluice.runs import Request, Runner
from pgsluice.shards import cluster as clusters
from tests.dask_cluster import dask_cluster
from tests.server.runs.test_shards import VIEWS, stock
from tests.serving import refreshed, serving
from tests.support import environment, pgsluice, wait_for


@pytest.fixture
def on_dask(shop, url, monkeypatch):
    """A cluster with two workers, which `shop` runs its jobs on."""
    with dask_cluster(url, "one", "two") as dask, closing(clusters.DaskCluster(dask.address, url)) as cluster:
        dask.living = lambda: {each["name"] for each in cluster.workers(cluster._connected()).values()}
        wait_for(lambda: len(dask.living()) == 2)
        monkeypatch.setattr(clusters, "PATIENCE", 2)
        shop.runner = Runner(shop.pool, cluster)
        yield dask


def holders(shop):
    return shop.value("SELECT array_agg(worker ORDER BY worker) FROM sluice_internal.shard")


def test_results_survive_the_loss_of_a_worker_and_of_the_scheduler(shop, url, on_dask, caplog):
    stock(shop)
    for name, shards in (("shop", 4), ("plain", None)):
        shop.create(name, kind="fuzzy_up_to_date", min_support="0.05", shards=shards)

    def change_and_compare(key):
        shop.fill("abc", "cx", first=key)
        shop.db.execute("DELETE FROM lines WHERE basket = %s", [key // 100])
        modes = {shop.run(name, verify=True).mode for name in ("shop", "plain")}
        for view in VIEWS:
            own = "'{job,pattern_id,rule_id,finding_id,first_seen}'::text[]"
            query = f"SELECT array_agg(to_jsonb(v) - {own}) FROM sluice.{view} v"
            ours, plain = (shop.value(f"{query} WHERE job = %s", name) for name in ("shop", "plain"))
            assert sorted(map(json.dumps, ours)) == sorted(map(json.dumps, plain)), view
        return modes

    assert [change_and_compare(key) for key in (2000, 2100)] == [{"rebuild"}, {"update"}]
    assert holders(shop) == ["one", "one", "two", "two"]
    assert "two" in pgsluice("status", url=url).stdout

    on_dask.kill("two")
    assert change_and_compare(2200) == {"update"} and holders(shop) == ["one"] * 4
    assert [record.shards for record in caplog.records if hasattr(record, "shards")] == [2]

    before = shop.rows("patterns", order="pattern_id")
    shop.fill("ab", first=2250)
    on_dask.kill("one")
    assert "has no worker" in shop.attempt().error
    on_dask.kill("scheduler")
    assert "can't reach the Dask scheduler" in shop.attempt().error
    assert shop.rows("patterns", order="pattern_id") == before

    on_dask.start_scheduler()
    on_dask.start_worker("three")
    wait_for(lambda: shop.attempt().error is None)
    assert change_and_compare(2300) == {"update"}
    assert (
        "no difference" in pgsluice("verify", "shop", url=url, env={"PGSLUICE_DASK": on_dask.address}).stdout
    )
    # The workers' parts serve without a cluster too.
    assert "no change" in pgsluice("run", "shop", url=url).stdout
    assert "no difference" in pgsluice("verify", "shop", url=url).stdout


def test_a_worker_with_another_database_or_version_is_refused_by_name(shop, empty_url, on_dask, tmp_path):
    stock(shop)
    shop.create(shards=2)
    (tmp_path / "pgsluice-0.0.1.dist-info").mkdir()
    (tmp_path / "pgsluice-0.0.1.dist-info/METADATA").write_text("Name: pgsluice\nVersion: 0.0.1\n")
    for name, own, why in (
        ("astray", {"url": empty_url}, "it has the database pgsluice_test_"),
        ("stale", {"PYTHONPATH": str(tmp_path)}, "it has pgsluice 0.0.1"),
    ):
        on_dask.start_worker(name, **own)
        wait_for(lambda name=name: name in on_dask.living())
        assert f"worker {name} is refused: {why}" in shop.attempt().error
        on_dask.kill(name)
        wait_for(lambda name=name: name not in on_dask.living())
    shop.alter(max_results=3)
    assert "max_results" in shop.attempt().error


def test_workers_that_read_a_slow_source_give_way_to_ddl(shop, on_dask):
    stock(shop)
    shop.db.execute(
        "CREATE TABLE pace AS SELECT 600 AS seconds;"
        "CREATE VIEW slow AS SELECT * FROM lines WHERE (SELECT pg_sleep(seconds) FROM pace) IS NOT NULL"
    )
    shop.create(source="slow", shards=2)
    job_id = shop.value("SELECT id FROM sluice_internal.job")
    with ThreadPoolExecutor() as thread:
        running = thread.submit(shop.runner.run, job_id, Request())
        wait_for(
            lambda: shop.value(
                "SELECT count(*) = 2 FROM pg_stat_activity WHERE wait_event = 'PgSleep' "
                "AND datname = current_database()"
            )
        )
        shop.db.execute(
            "SET lock_timeout = '30s'; UPDATE pace SET seconds = 0; ALTER TABLE lines ADD spare int"
        )
        assert running.result().error is None
    assert shop.job().baskets == 420


def test_a_local_cluster_listens_on_loopback_with_tls_and_no_web_pages(shop, url):
    stock(shop)
    shop.create(shards=2)
    with serving(url, "--dask", "local") as server:
        assert refreshed(shop.db)[0] == "ok" and None not in holders(shop)
        family = [psutil.Process(server.pid), *psutil.Process(server.pid).children(recursive=True)]
        ports = [
            each.laddr for process in family for each in process.net_connections() if each.status == "LISTEN"
        ]
        assert len(ports) > 2 and {port.ip for port in ports} == {"127.0.0.1"}
        anyone = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        anyone.check_hostname, anyone.verify_mode = False, ssl.CERT_NONE
        anyone.maximum_version = ssl.TLSVersion.TLSv1_2
        for port in ports:
            with socket.create_connection(port, 10) as plain, pytest.raises(ssl.SSLError, match=r"ALERT|EOF"):
                anyone.wrap_socket(plain)
    assert url not in json.dumps(server.records)


def test_a_run_imports_no_large_library_that_it_does_not_use(shop, url):
    stock(shop)
    shop.create(shards=2)
    command = [sys.executable, "-X", "importtime", "-m", "pgsluice", "run"]
    done = subprocess.run(command, env=environment(url), capture_output=True, text=True, check=True)
    imported = {line.rpartition(" ")[2] for line in done.stderr.splitlines()}
    assert "numba" in imported
    assert not imported & {"dask", "distributed", "sqlalchemy", "alembic", "pyarrow", "narwhals", "jinja2"}
