"""`pgsluice serve --metrics-port`."""

import http.client
import json
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import psutil
from prometheus_client.parser import text_string_to_metric_families

from pgsluice import database
from pgsluice.service import metrics
from pgsluice.service.scheduler import Server
from tests.support import COMMAND, environment, pgsluice, wait_for

NAME = 'shop "north"\\\n'


def get(port, path):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()


def value(port, name, **labels):
    families = text_string_to_metric_families(get(port, "/metrics")[1])
    samples = (sample for family in families for sample in family.samples)
    return next((s.value for s in samples if (s.name, s.labels) == (f"pgsluice_{name}", labels)), None)


@contextmanager
def serving(url, *flags):
    """The process and its first log record. It must end cleanly, having logged nothing but JSON."""
    command = [*COMMAND, "serve", "--log-format", "json", *flags]
    with subprocess.Popen(command, env=environment(url), stderr=subprocess.PIPE, text=True) as process:
        try:
            yield (shown := psutil.Process(process.pid)), json.loads(process.stderr.readline())
        finally:
            process.terminate()
        shown.records = records = [json.loads(line) for line in process.stderr]
    assert (process.returncode, records[-1]["action"]) == (0, "server_stopped")


def listening(process):
    return [tuple(each.laddr) for each in process.net_connections() if each.status == psutil.CONN_LISTEN]


def test_metrics_follow_runs_and_failures(shop, url):
    shop.table()
    shop.fill("ab", "ab", "c")
    shop.create(NAME)
    with serving(url, "--metrics-port", "0") as (process, started):
        port = started["port"]
        assert listening(process) == [("127.0.0.1", port)]
        wait_for(lambda: value(port, "runs_total", sluice_job=NAME, status="ok"), timeout=300)
        wait_for(lambda: value(port, "run_duration_seconds_count", sluice_job=NAME, mode="rebuild") == 1)
        assert value(port, "changed_baskets_total", sluice_job=NAME) == 3
        assert value(port, "job_rules", sluice_job=NAME) == 2
        assert value(port, "job_state", sluice_job=NAME, state="ready") == 1
        checked = value(port, "job_checked_timestamp_seconds", sluice_job=NAME)
        assert checked == shop.job(NAME).checked_at.timestamp()

        assert value(port, "drifted_baskets_total", sluice_job=NAME) == 0
        shop.db.execute("BEGIN; DELETE FROM lines WHERE basket = 3; DELETE FROM sluice_internal.inbox; END")
        shop.db.execute("SELECT sluice.refresh(%s, rebuild => true)", [NAME])
        wait_for(lambda: value(port, "drifted_baskets_total", sluice_job=NAME) == 1)

        shop.db.execute("DROP TABLE lines")
        shop.db.execute("SELECT sluice.refresh(%s)", [NAME])
        wait_for(lambda: value(port, "runs_total", sluice_job=NAME, status="failed"))
        assert value(port, "job_state", sluice_job=NAME, state="failed") == 1
        assert get(port, "/health") == (200, "ok\n")
        assert get(port, "/other")[0] == 404


def test_nothing_listens_unless_asked(url):
    with serving(url) as (process, started):
        assert started["action"] == "server_started"
        assert listening(process) == []


def test_health_and_metrics_follow_the_database(url, db, server_url, monkeypatch, caplog):
    monkeypatch.setattr(metrics, "SILENCE", 1)
    caplog.set_level("INFO", "pgsluice.service.metrics")
    server, allow = Server(url), f"ALTER DATABASE {db.info.dbname} ALLOW_CONNECTIONS"
    with metrics.exposed(server, url, "127.0.0.1", 0), ThreadPoolExecutor() as threads:
        port = caplog.records[0].port
        assert get(port, "/health")[0] == 503
        threads.submit(server.serve)
        try:
            wait_for(lambda: get(port, "/health")[0] == 200)
            with database.connect(server_url) as admin:
                admin.execute(f"{allow} false")
                admin.execute(
                    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s",
                    [db.info.dbname],
                )
                wait_for(lambda: get(port, "/health")[0] == 503)
                assert (value(port, "database_up"), value(port, "healthy")) == (0, 0)
                admin.execute(f"{allow} true")
            wait_for(lambda: get(port, "/health")[0] == 200)
            assert value(port, "database_up") == 1
        finally:
            server.stop()


def test_a_taken_port_is_one_clear_error(url):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = pgsluice("serve", "--metrics-port", port, url=url, check=False)
    assert done.returncode == 1
    assert done.stderr.startswith(
        f"Error: can't serve metrics on 127.0.0.1, port {port}: Address already in use"
    )
    assert done.stderr.count("\n") == 1


def test_an_overdue_job_shows_in_status_the_log_and_the_metrics_until_it_has_run(shop, url):
    shop.table()
    shop.create(schedule="30 minutes")
    shop.run()
    shop.db.execute(
        "UPDATE sluice_internal.job_state SET next_run_at = now() - interval '1 hour';"
        "UPDATE sluice_internal.run SET started_at = now() - interval '2 hours', finished_at = NULL"
    )
    assert "overdue" not in pgsluice("status", url=url).stdout
    with database.connect(url) as holder:
        holder.execute("BEGIN; SELECT FROM sluice_internal.lease FOR UPDATE")
        with serving(url, "--metrics-port", "0") as (process, started):
            port = started["port"]
            assert 3600 <= wait_for(lambda: value(port, "job_overdue_seconds", sluice_job="shop")) < 3700
            assert "overdue_since" in pgsluice("status", url=url).stdout
            holder.execute("COMMIT")
            wait_for(lambda: value(port, "runs_total", sluice_job="shop", status="ok"))
            assert value(port, "job_overdue_seconds", sluice_job="shop") == 0
    assert [record["job"] for record in process.records if record["action"] == "job_overdue"] == ["shop"]
