"""Other systems, as far as they can be imitated here, and what is fetched."""

import hashlib
import io
import subprocess
import sys
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace

import pytest
import rattler

from pgsluice.embedded import conda_forge
from pgsluice.errors import PgsluiceError
from tests.support import environment

# The libraries are imported first, as they know for themselves which system they are on.
WINDOWS = """
import os, sys, psycopg, psutil, platformdirs, typer, numba, loky
for name in ("pwd", "grp", "fcntl", "resource", "termios"):
    sys.modules[name] = None
del os.geteuid, os.getuid, os.fork
from pgsluice import cli
if "--database" not in sys.argv:
    sys.platform = "win32"
cli.main()
"""
LIMITED = """
import builtins, io, os, sys
files = dict(argument.split("=") for argument in sys.argv[1:])
real_open, real_exists = open, os.path.exists
os.cpu_count, os.sched_getaffinity = lambda: 64, lambda pid: range(64)
os.path.exists = lambda path: path in files if str(path).startswith("/sys/fs/cgroup") else real_exists(path)
builtins.open = lambda path, *more, **named: (
    io.StringIO(files[path]) if path in files else real_open(path, *more, **named)
)
from pgsluice.shards import cluster
from pgsluice_miners.core import workers
cluster.LocalCluster = lambda n_workers, **others: sys.exit(f"{workers.count} threads, {n_workers} workers")
cluster.DaskCluster("local", "")._start_local()
"""


def python(script, *arguments):
    env = environment(env={"PGSLUICE_THREADS": ""})
    return subprocess.run([sys.executable, "-c", script, *arguments], env=env, capture_output=True, text=True)


def test_commands_need_no_module_that_windows_lacks(shop, url):
    shop.table()
    shop.fill("ab")
    shop.create()
    done = python(WINDOWS, "run", "--database", url)
    assert (done.returncode, shop.job().state) == (0, "ready"), done.stderr
    assert "no embedded PostgreSQL on Windows: name a database" in python(WINDOWS, "status").stderr


@pytest.mark.parametrize(
    "files",
    [["cpu.max=250000 100000"], ["cpu/cpu.cfs_quota_us=300000", "cpu/cpu.cfs_period_us=100000"]],
)
def test_threads_and_workers_fit_a_containers_limit(files):
    done = python(LIMITED, *(f"/sys/fs/cgroup/{file}" for file in files))
    assert done.stderr == "3 threads, 3 workers\n"


def test_a_fetched_model_must_have_the_hash_that_the_channel_lists(tmp_path, monkeypatch):
    with tarfile.open(package := tmp_path / "model-1-0.tar.bz2", "w:bz2") as archive:
        archive.addfile(tarfile.TarInfo("weights"), io.BytesIO())
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as channel:
        url = f"http://127.0.0.1:{channel.server_port}/{package.name}"
        listed = SimpleNamespace(version=1, build_number=0, url=url, file_name=package.name, sha256=bytes(32))

        async def query(*arguments, **options):
            return [[listed]]

        monkeypatch.setattr(rattler.Gateway, "query", query)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        fetch = partial(conda_forge.fetch, "a model", "model", tmp_path / "cache", "try later", is_data=True)
        threading.Thread(target=channel.serve_forever, args=[0.05]).start()
        try:
            with pytest.raises(PgsluiceError, match="does not have the SHA-256"):
                fetch()
            assert not (tmp_path / "cache").exists()
            listed.sha256 = hashlib.sha256(package.read_bytes()).digest()
            assert (fetch() / "weights").exists()
        finally:
            channel.shutdown()
