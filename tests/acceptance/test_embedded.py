"""The embedded PostgreSQL."""

import os
import socket
import stat
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

from pgsluice.database import connect
from pgsluice.embedded import Instance
from pgsluice.errors import PgsluiceError
from tests.support import pgsluice, with_database


def ask(url, query):
    with connect(url) as connection:
        return connection.execute(query).fetchone()[0]


def remember(url):
    with connect(url) as connection:
        connection.execute("CREATE TABLE kept AS SELECT 'Crème' AS word")


def test_racing_commands_share_one_server_that_stays_up_until_stopped(home):
    env = {"PGSLUICE_HOME": str(home), "PGPORT": "1", "PGDATA": "/nowhere"}
    assert "not running" in pgsluice("db", "stop", env=env).stderr
    with ThreadPoolExecutor() as pool:
        (printed,) = set(pool.map(lambda _: pgsluice("db", "url", env=env).stdout, range(3)))
    remember(printed.strip())
    assert pgsluice("db", "shell", "-XAtc", "SELECT upper(word) FROM kept", env=env).stdout == "CRÈME\n"

    assert "has stopped" in pgsluice("db", "stop", env=env).stderr
    with pytest.raises(PgsluiceError, match="can't connect"):
        connect(printed.strip())
    assert pgsluice("db", "start", env=env).stdout == ""
    assert ask(printed.strip(), "TABLE kept") == "Crème"


def test_only_the_owner_gets_in(cluster):
    url = cluster.start()
    parts = urlsplit(url)
    with pytest.raises(PgsluiceError, match="password authentication failed"):
        connect(with_database(url, "postgres", parts.username, "guess"))
    assert ask(url, "SHOW listen_addresses") == "127.0.0.1"
    assert ask(url, "SHOW unix_socket_directories") == ""
    assert stat.S_IMODE((cluster.home / "password").stat().st_mode) == 0o600

    server = psutil.Process(ask(url, "SELECT split_part(pg_read_file('postmaster.pid'), E'\\n', 1)::int"))
    assert server.uids().effective != 0
    assert parts.password not in " ".join(server.cmdline())


@pytest.mark.parametrize("mode", [0o700, 0o755], ids=["closed", "open"])
def test_an_awkward_path_works_and_no_folder_is_loosened(mode):
    with tempfile.TemporaryDirectory() as name:
        parent = Path(name)
        parent.chmod(mode)
        cluster = Instance(parent / 'Zoë\'s "shop" $HOME' / ("long " * 30), {"fsync": "off"})
        try:
            assert ask(cluster.start(), "SHOW server_encoding") == "UTF8"
            assert stat.S_IMODE(parent.stat().st_mode) == mode
            elsewhere = os.geteuid() == 0 and mode == 0o700
            data = cluster.data.resolve()
            assert data.is_relative_to(Path("/var/lib/pgsluice") if elsewhere else parent.resolve())
        finally:
            cluster.destroy()
        assert not data.exists()


def test_data_survives_a_crash_a_taken_port_and_a_reused_process_id(cluster):
    url = cluster.start()
    assert ask(url, "SHOW wal_level") == "logical"
    remember(url)
    stale = (cluster.data / "postmaster.pid").read_text().partition("\n")[2]
    assert cluster.restart(immediate=True) == url

    cluster.stop()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        (cluster.data / "postmaster.pid").write_text(f"{bystander.pid}\n{stale}")
        assert not cluster.stop()
        with socket.create_server(("127.0.0.1", urlsplit(url).port)):
            moved = cluster.start()
        assert bystander.poll() is None
    assert moved != url
    assert ask(moved, "TABLE kept") == "Crème"


def test_a_failed_start_gives_the_cause(cluster, monkeypatch):
    cluster.stop()
    with pytest.raises(PgsluiceError, match=r'did not start.*"wal_level"'):
        Instance(cluster.home, {"wal_level": "loud"}).start()

    monkeypatch.setenv("PGSLUICE_POSTGRES_BIN", str(cluster.binaries()))
    (cluster.data / "PG_VERSION").write_text("13\n")
    with pytest.raises(PgsluiceError, match="the data was made by 13"):
        cluster.start()


def test_a_wrong_folder_of_programs_is_one_message(home):
    done = pgsluice("db", "url", check=False, env={"PGSLUICE_HOME": str(home), "PGSLUICE_POSTGRES_BIN": "/"})
    assert (done.returncode, done.stdout) == (1, "")
    assert "PGSLUICE_POSTGRES_BIN must name a folder with postgres" in done.stderr
