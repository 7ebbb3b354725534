"""The soak's writers, reader and DDL on sharded jobs, while workers, the scheduler and the server are killed.

Run as `uv run python -m benchmarks.soak_shards`. Exits with 1 on a wrong result, or if storage grows.
"""

import argparse
import random
import time
from typing import ClassVar

from benchmarks import common
from benchmarks.forked import Server
from benchmarks.soak import BASKET_KINDS, Soak
from pgsluice import database
from tests.dask_cluster import DaskCluster, dask_cluster
from tests.shop import call

SHARDS = 3
_PARTS = "SELECT count(DISTINCT (job_id, name)) FROM sluice_internal.snapshot_part"


class ShardSoak(Soak):
    options: ClassVar = {"shards": SHARDS}

    def run_on(self, dask: DaskCluster, kills: int) -> None:
        rng = random.Random(self._seed)
        with self._under_load(rng) as servers, database.connect(self._url) as db:

            def start() -> Server:
                # Workers then store a new base every few runs.
                return self._start_server("--dask", dask.address, most_entries=2)

            servers.append(start())
            for kill in range(1, kills + 1):
                # A failed job would wait before its next try.
                for name in BASKET_KINDS:
                    call(db, "refresh", name)
                self._await_work(servers[0], rng, BASKET_KINDS)
                (victim,) = rng.choices(["server", "scheduler", "one", "two"], [3, 1, 3, 3])
                if victim == "server":
                    self._kill(servers.pop())
                    servers.append(start())
                else:
                    # Workers stop when their scheduler does.
                    for name in list(dask.processes) if victim == "scheduler" else [victim]:
                        dask.kill(name)
                    time.sleep(rng.uniform(0, 0.5))
                    if victim == "scheduler":
                        dask.start_scheduler()
                    for name in {"one", "two"} - dask.processes.keys():
                        dask.start_worker(name)
                    dask.await_workers(2)
                    self.counts["schedulers killed" if victim == "scheduler" else "workers killed"] += 1
                self.counts["most parts"] = max(self.counts["most parts"], database.value(db, _PARTS))
                if kill % 10 == 0:
                    self._verify()
        if self.counts["most parts"] > 2 * SHARDS * len(BASKET_KINDS):
            self.faults.append(f"there were {self.counts['most parts']} parts of snapshots")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with common.own_cluster() as (cluster, url), dask_cluster(url, "one", "two") as dask:
        soak = ShardSoak(cluster, url, options.seed)
        soak.run_on(dask, options.kills)
    soak.report()


if __name__ == "__main__":
    main()
