"""Everything through a real pgbouncer in transaction mode."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from pgsluice import database
from tests import programs
from tests.serving import refreshed, serving
from tests.shop import Shop
from tests.support import pgsluice, wait_for


@pytest.fixture
def pooled_url(empty_url):
    program = programs.pgbouncer()
    given = conninfo_to_dict(empty_url)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "users").write_text(f'"{given["user"]}" "{given.get("password", "")}"\n')
        # Taking turns among the connections, and wiping each after use, exposes any reliance on a session.
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host={given['host']} port={given.get('port', 5432)}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = scram-sha-256\nauth_file = {folder / 'users'}\npool_mode = transaction\n"
            "default_pool_size = 6\nserver_round_robin = 1\nserver_reset_query_always = 1\n"
        )
        user = "nobody" if os.geteuid() == 0 else None
        if user:
            shutil.chown(folder, user)
        with subprocess.Popen(
            [program.path, "-q", folder / "pgbouncer.ini"], env=program.env, user=user
        ) as process:

            def listens():
                with socket.socket() as client:
                    return client.connect_ex(("127.0.0.1", port)) == 0

            try:
                wait_for(listens)
                yield make_conninfo(empty_url, host="127.0.0.1", port=port)
            finally:
                process.kill()


def test_through_pgbouncer(pooled_url, tmp_path):
    pgsluice("migrate", url=pooled_url)
    (tmp_path / "first.csv").write_text("basket,item,quantity,at\n1,a,1,1\n1,b,5,1\n2,a,2,2\n")
    pgsluice("load", tmp_path / "first.csv", "--table", "lines", url=pooled_url)
    with database.connect(pooled_url) as db, database.Pool(pooled_url) as pool:
        shop = Shop(db, pool)
        shop.create(kind="fuzzy_up_to_date", min_count=1)
        with serving(pooled_url) as first, serving(pooled_url) as second:
            wait_for(lambda: shop.value("SELECT count(*) FROM sluice_internal.server") == 2)
            refreshed(db)
            for key in range(3, 11):
                shop.fill("ab", first=key)
                assert refreshed(db) == ("ok", "update")
        assert {record["level"] for record in first.records + second.records} == {"info"}
        assert str(shop.check()) == "no change"
    assert "a, b" in pgsluice("patterns", "shop", url=pooled_url).stdout.replace(": Low (≤1)", "")
    pgsluice("verify", "shop", url=pooled_url)
    pgsluice("uninstall", "--yes", url=pooled_url)
