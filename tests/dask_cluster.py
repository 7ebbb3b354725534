"""A real Dask scheduler and workers, as processes on loopback."""

import socket
import subprocess
import sys
from contextlib import contextmanager

from distributed import Client

from tests.support import environment

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class DaskCluster:
    def __init__(self, url):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.address, self.url, self.processes = f"tcp://127.0.0.1:{self.port}", url, {}

    def start_scheduler(self):
        self._start("scheduler", "dask_scheduler", "--port", str(self.port))

    def start_worker(self, name, url=None, **env):
        """Without a nanny, so that one that is killed stays away."""
        own = ["--name", name, "--no-nanny", "--nthreads", "1", "--memory-limit", "0"]
        self._start(name, "dask_worker", self.address, *own, url=url, **env)

    def _start(self, name, program, *arguments, url=None, **env):
        command = [sys.executable, "-m", f"distributed.cli.{program}", *arguments, *LOOPBACK]
        env = environment(url or self.url, {"PGSLUICE_THREADS": "1", **env})
        self.processes[name] = subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL)

    def await_workers(self, count):
        with Client(self.address, set_as_default=False, timeout=60) as client:
            client.wait_for_workers(count, timeout=60)

    def kill(self, name):
        process = self.processes.pop(name)
        process.kill()
        process.wait()


@contextmanager
def dask_cluster(url, *workers):
    cluster = DaskCluster(url)
    try:
        cluster.start_scheduler()
        for name in workers:
            cluster.start_worker(name)
        yield cluster
    finally:
        for name in list(cluster.processes):
            cluster.kill(name)
