"""Writers, a reader and DDL on all five kinds, while servers are killed or frozen and PostgreSQL crashes.

Partitions come and go, a crash empties an unlogged source, the servers' role has short timeouts, and one
writer's role sets our settings and takes our advisory locks.

Run as `uv run python -m benchmarks.soak`. Exits with 1 on a wrong result, a failed write, a mixed state, a
run that timed out, or a lock that a server kept too long.
"""

import argparse
import itertools
import json
import logging
import random
import re
import signal
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from typing import ClassVar, NoReturn

import psycopg

from benchmarks import common
from benchmarks.forked import Server
from pgsluice import database, jobs
from pgsluice.database import Connection
from pgsluice.embedded import Instance
from pgsluice.errors import Unreachable
from pgsluice.runs import Request, Runner, leases
from pgsluice.runs.runner import KEPT_GIVING_WAY
from pgsluice_migrations import LOCK_BASE
from tests.serving import crash_a_backend
from tests.shop import ALL_COLUMNS, call
from tests.support import with_database

BASKET_KINDS = ("frequent", "up_to_date", "fuzzy", "fuzzy_up_to_date")
# Nothing gives these jobs cause to rebuild, which would hide a change that was lost or counted twice.
STEADY_JOBS = (*BASKET_KINDS, "graph")
# The options of those that do rebuild. Each read of the last outlasts the timeouts of the servers' role.
OTHER_JOBS = {
    "partitions": {"source": "parts"},
    "unlogged": {"source": "unlogged"},
    "slow": {"source": "unlogged", "filter": "(SELECT pg_sleep(0.7)) IS NOT NULL", "schedule": "3 seconds"},
}
WRITERS = ("plain", "meddling", "late", "serializable", "serializable")
_KEYS = 300  # for each writer, so that none waits for another
_PARTITIONS = 33  # that stay; too many to get their triggers in one transaction
_TIMEOUT = "500ms"

_TABLES = """
    CREATE TABLE lines (basket integer, item text, quantity integer, at integer);
    CREATE INDEX ON lines (basket);
    CREATE TABLE documents (id bigint PRIMARY KEY, body jsonb);
    CREATE TABLE parts (LIKE lines) PARTITION BY RANGE (basket);
    CREATE UNLOGGED TABLE unlogged (LIKE lines);
    CREATE ROLE meddler LOGIN PASSWORD 'meddler';
    GRANT ALL ON lines, documents TO meddler;
    CREATE ROLE hurried SUPERUSER LOGIN PASSWORD 'hurried'
"""
# It claims that every table has queued a marker in this transaction.
_MEDDLING = f"""
    SELECT set_config('pgsluice.marked', string_agg('<' || n || '>', '') || ' ' || txid_current(), true)
    FROM generate_series(1, 20) n;
    SELECT pg_try_advisory_lock({LOCK_BASE} + space, job)
    FROM generate_series(1, 20) space, generate_series(0, 8) job
"""
_BOUNDS = f"FOR VALUES FROM ({10 * _PARTITIONS}) TO (MAXVALUE)"
_COMING = [
    f"CREATE TABLE visitor PARTITION OF parts {_BOUNDS}",
    f"CREATE TABLE visitor (LIKE parts); INSERT INTO visitor VALUES ({10 * _PARTITIONS}, 'guest', 1, 1); "
    f"ALTER TABLE parts ATTACH PARTITION visitor {_BOUNDS}",
]
_GOING = ["DROP TABLE visitor", "ALTER TABLE parts DETACH PARTITION visitor; DROP TABLE visitor"]
# Jobs whose views don't add up, in one snapshot and over several statements.
_MIXED = [
    "SELECT job FROM sluice.jobs j WHERE ((patterns > 0 OR source ~ 'unlogged') "
    "AND patterns = (SELECT count(*) FROM sluice.patterns WHERE job = j.job)) IS NOT TRUE",
    "SELECT job FROM sluice.jobs j WHERE rules <> (SELECT count(*) FROM sluice.rules WHERE job = j.job)",
    "SELECT r.job FROM sluice.rules r LEFT JOIN sluice.patterns p USING (pattern_id) "
    "WHERE r.job <> 'graph' AND r.count IS DISTINCT FROM p.count",
    "SELECT job FROM sluice.patterns p JOIN sluice.items i USING (job) "
    "WHERE job = 'frequent' AND p.items = ARRAY[i.item] AND p.count <> i.count",
    "SELECT job FROM sluice.clusters c WHERE size <> (SELECT count(*) FROM sluice.cluster_members "
    "WHERE cluster_id = c.cluster_id)",
]

# None of it gives a job cause to rebuild.
_DDL = [
    "ALTER TABLE lines ADD spare text; ALTER TABLE lines DROP spare",
    "ALTER TABLE documents ADD spare integer DEFAULT 1; ALTER TABLE documents DROP spare",
    "CREATE INDEX spare ON lines (item); DROP INDEX spare",
    "VACUUM FULL lines",
]
_BLOCKERS = (
    "SELECT pid, xact_start FROM pg_stat_activity "
    "WHERE pid = ANY (pg_blocking_pids(%s)) AND application_name ~ '^server' AND NOT EXISTS "
    "(SELECT FROM pg_locks l WHERE l.pid = pg_stat_activity.pid AND NOT granted)"
)
_REBUILT = (
    "SELECT job FROM sluice.runs WHERE mode = 'rebuild' AND status = 'ok' AND job = ANY (%s) AND run_id > %s"
)
_LOCKS = (
    "SELECT DISTINCT locktype, state, query FROM pg_locks JOIN pg_stat_activity USING (pid) "
    "WHERE application_name = %s"
)
_FAULT = re.compile(
    "internal|snapshot_unusable|key_unreadable|drift_found|session_not_ended"
    "|due to (statement|transaction) timeout.*(run_failed|guard_lost)"
)


class Soak:
    options: ClassVar[dict[str, int]] = {}  # more, for the basket jobs

    def __init__(self, cluster: Instance, url: str, seed: int, silence: float = leases.SILENCE) -> None:
        self._cluster, self._url, self._seed, self._silence = cluster, url, seed, silence
        self._servers_url = with_database(url, "postgres", "hurried", "hurried")
        self._over, self._numbers = threading.Event(), itertools.count()
        self._new_keys = itertools.count(10**6)
        self._crashes = 0  # odd while the database is down
        self.counts: Counter[str] = Counter()
        self.faults: list[str] = []
        self._died: set[tuple[int, ...]] = set()

    def run(self, kills: int, crashes: int, freezes: int) -> None:
        rng = random.Random(self._seed)
        with self._under_load(rng) as servers:
            servers += self._start_server(), self._start_server()
            frozen = None
            for kill in range(1, kills + 1):
                self._await_work(servers[0], rng)
                if self.counts["freezes"] * kills < freezes * (kill - 1) and not frozen:
                    frozen = self._freeze(servers.pop(0))
                    servers += self._start_server(), frozen
                    self._await_work(servers[0], rng)
                self._kill(servers.pop(0))
                servers.insert(1, self._start_server())
                if frozen and (kill == kills or time.monotonic() > frozen.frozen_at + self._silence + 5):
                    self._thaw(frozen, rng)
                    servers.remove(frozen)
                    frozen = None
                while self._crashes // 2 * kills < crashes * (kill - 1) and not frozen:
                    self._crash()
                if kill % 10 == 0 and not frozen:
                    self._verify()
                if kill % 50 == 0:
                    print(f"{kill:,} kills; faults: {self.faults or 'none'}", file=sys.stderr, flush=True)

    def report(self) -> NoReturn:
        counts = [f"{n:,}" for n in self.counts.values()]
        common.print_table([*self.counts, "faults"], [[*counts, len(self.faults)]])
        sys.exit("\n".join(dict.fromkeys(self.faults)) or None)

    @contextmanager
    def _under_load(self, rng: random.Random) -> Iterator[list[Server]]:
        """The clients work meanwhile.

        Afterwards the servers in the list are killed, and the jobs verified.
        """
        self._set_up(rng)
        urls = {"meddling": with_database(self._url, "postgres", "meddler", "meddler")}
        clients = [
            (urls.get(style, self._url), partial(self._write, n, style, random.Random(rng.random())))
            for n, style in enumerate(WRITERS)
        ]
        for step in (self._alter, self._write_others, self._move_partition):
            clients.append((self._url, partial(step, random.Random(rng.random()))))
        clients.append((self._url, self._read))
        servers: list[Server] = []
        with ThreadPoolExecutor(len(clients)) as threads:
            running = [threads.submit(self._keep_at, url, step) for url, step in clients]
            try:
                yield servers
            finally:
                self._over.set()
                for server in servers:
                    for line in server.kill():
                        self._note(line)
            for client in running:
                client.result()
        self._verify()

    def _set_up(self, rng: random.Random) -> None:
        with database.connect(self._url) as db:
            db.execute(_TABLES)
            for key in range(_KEYS * len(WRITERS)):
                self._insert(db, rng, key)
            for first in range(0, 10 * _PARTITIONS, 10):
                bounds = f"FOR VALUES FROM ({first}) TO ({first + 10})"
                db.execute(f"CREATE TABLE part_{first} PARTITION OF parts {bounds}")
            for table in ("parts", "unlogged"):
                db.execute(f"INSERT INTO {table} SELECT * FROM lines WHERE basket < {10 * _PARTITIONS}")
            timeouts = "SELECT name FROM pg_settings WHERE name ~ '^(statement|lock|.*transaction.*)_timeout'"
            for (name,) in db.execute(timeouts):
                db.execute(f"ALTER ROLE hurried SET {name} = '{_TIMEOUT}'")
            common_options = {"min_support": "0.03", "schedule": "50 milliseconds"}
            for kind in BASKET_KINDS:
                call(db, "create_job", kind, kind=kind, **ALL_COLUMNS, **common_options, **self.options)
            graphs = {
                "source": "documents",
                "basket_column": "id",
                "graph_column": "body",
                "graph_format": "document",
            }
            call(db, "create_job", "graph", kind="graph", **graphs, **common_options)
            for name, own in OTHER_JOBS.items():
                call(db, "create_job", name, kind="frequent", **ALL_COLUMNS | common_options | own)
        self._verify()

    def _insert(self, db: Connection, rng: random.Random, key: int, document: bool = True) -> None:
        items = [f"item {int(rng.paretovariate(0.7)) % 25}" for _ in range(rng.randint(1, 5))]
        quantities = [rng.choice([1, 2, 3, 8, -1]) for _ in items]
        at = self.counts["commits"] - rng.choice([0, 0, rng.randrange(2000)])
        db.execute(
            "INSERT INTO lines SELECT %s, unnest(%s::text[]), unnest(%s::int[]), %s",
            [key, items, quantities, at],
        )
        if document:
            db.execute("INSERT INTO documents VALUES (%s, %s)", [key, json.dumps({"bought": items[:2]})])

    def _write(self, number: int, style: str, rng: random.Random, db: Connection) -> None:
        key, roll_back = number * _KEYS + rng.randrange(_KEYS), rng.random() < 0.15
        with db.transaction(force_rollback=roll_back):
            if style == "meddling":
                db.execute(_MEDDLING)
            if style == "serializable":
                # It reads nothing, so a serialization failure could only come from our triggers.
                db.execute("SET TRANSACTION ISOLATION LEVEL SERIALIZABLE")
                self._insert(db, rng, key, document=False)
                self._insert(db, rng, next(self._new_keys))
            elif rng.random() < 0.3:
                db.execute("UPDATE lines SET quantity = 4 - quantity, at = at - 1 WHERE basket = %s", [key])
                db.execute("""UPDATE documents SET body = body || '{"edited": true}' WHERE id = %s""", [key])
            else:
                db.execute("DELETE FROM lines WHERE basket = %s", [key])
                db.execute("DELETE FROM documents WHERE id = %s", [key])
                if rng.random() < 0.8:
                    self._insert(db, rng, key)
            self._over.wait(rng.uniform(0, 3) if style == "late" else rng.uniform(0, 0.05))
        self.counts["rollbacks" if roll_back else "commits"] += 1
        self._over.wait(0.1)

    def _write_others(self, rng: random.Random, db: Connection) -> None:
        self._rewrite(db, rng, rng.choice(["parts", "unlogged"]), rng.randrange(10 * _PARTITIONS))
        self._over.wait(0.3)

    def _rewrite(self, db: Connection, rng: random.Random, table: str, key: int) -> None:
        db.execute(
            f"DELETE FROM {table} WHERE basket = {key}; INSERT INTO {table} "
            f"SELECT {key}, item, quantity, at FROM lines WHERE basket = {rng.randrange(_KEYS)}"
        )
        self.counts["commits"] += 1

    def _move_partition(self, rng: random.Random, db: Connection) -> None:
        """A new one is written to while it gets its triggers, and then left for a verification to see."""
        is_there = database.value(db, "SELECT to_regclass('visitor')")
        self._execute_ddl(db, rng.choice(_GOING if is_there else _COMING))
        self.counts["partitions gone" if is_there else "partitions added"] += 1
        for key in range(0 if is_there else 20):
            self._rewrite(db, rng, rng.choice(["parts", "visitor"]), 10 * _PARTITIONS + key)
            self._over.wait(0.1)
        self._over.wait(rng.uniform(0, 3 if is_there else 20))

    def _read(self, db: Connection) -> None:
        with db.transaction():
            db.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            self.faults += [
                f"a mixed state of {job}: {query}" for query in _MIXED for (job,) in db.execute(query)
            ]
        self.counts["consistent reads"] += 1
        self._over.wait(0.2)

    def _alter(self, rng: random.Random, db: Connection) -> None:
        self._execute_ddl(db, rng.choice(_DDL))
        self.counts["DDL statements"] += 1
        self._over.wait(rng.uniform(1, 9))

    def _execute_ddl(self, db: Connection, ddl: str) -> None:
        """It waits for every lock on a source. No run may hold it up for over 2 seconds."""
        since: dict[tuple[object, ...], float] = {}
        with ThreadPoolExecutor(1) as thread, database.connect(self._url) as observer:
            statement = thread.submit(db.execute, ddl)
            while not wait([statement], 0.1).done:
                asked = time.monotonic()
                for blocker in observer.execute(_BLOCKERS, [db.info.backend_pid]):
                    if asked - since.setdefault(blocker, time.monotonic()) > 2:
                        self.faults.append(f"a run held up DDL for over 2 seconds: {blocker}")
            statement.result()

    def _keep_at(self, url: str, step: Callable[[Connection], None]) -> None:
        """Repeat a client's step. Only a crash of the database excuses an error."""
        while not self._over.is_set():
            crashes = self._crashes
            try:
                with database.connect(url) as db:
                    while not self._over.is_set():
                        step(db)
            except (psycopg.Error, Unreachable) as error:
                if (
                    not isinstance(error, psycopg.OperationalError | Unreachable)
                    or crashes == self._crashes == crashes // 2 * 2
                ):
                    self.faults.append(f"a client failed: {error}")
                self._over.wait(0.2)

    def _start_server(self, *arguments: str, most_entries: int = 5) -> Server:
        """With so short a log, kills also fall on the writing of a base, and a server starts sooner."""
        name = f"server{next(self._numbers)}"
        return Server(self._servers_url, name, self._silence, most_entries, arguments)

    def _await_work(self, server: Server, rng: random.Random, jobs: Collection[str] = ()) -> None:
        """Return at a random moment once a server is at work, on any job or one of these."""
        since = datetime.now(UTC).isoformat()
        for line in server.log:
            self._note(line)
            if '"run_finished"' in line:
                record = json.loads(line)
                if not jobs or (record["job"] in jobs and record["time"] > since):
                    break
        time.sleep(rng.uniform(0, 0.4))

    def _note(self, line: str) -> None:
        if _FAULT.search(line):
            self.faults.append(line)
        self.counts["runs that gave way"] += "run_gave_way" in line

    def _kill(self, server: Server) -> None:
        for line in server.kill():
            self._note(line)
        self.counts["kills"] += 1

    def _crash(self) -> None:
        """Of all PostgreSQL and of one backend, in turn. After the second, its start time is the same."""
        is_whole = self._crashes % 4 == 0
        self._crashes += 1
        if is_whole:
            self._cluster.restart(immediate=True)
        else:
            crash_a_backend(self._url)
        self._crashes += 1
        self.counts["database crashes" if is_whole else "backend crashes"] += 1

    def _freeze(self, server: Server) -> Server:
        server.send_signal(signal.SIGSTOP)
        server.frozen_at = time.monotonic()
        self.counts["freezes"] += 1
        return server

    def _thaw(self, server: Server, rng: random.Random) -> None:
        """By now it must have been cut loose. Woken, it must go back to work."""
        time.sleep(max(server.frozen_at + self._silence + 5 - time.monotonic(), 0))
        with database.connect(self._url) as db:
            if locks := db.execute(_LOCKS, [server.name]).fetchall():
                self.faults.append(f"a frozen server still held a lock: {locks}")
        server.send_signal(signal.SIGCONT)
        self._await_work(server, rng)
        self._kill(server)

    def _verify(self) -> None:
        is_first = not self.counts["verifications"]
        with database.Pool(self._url) as pool, pool.connection() as db:
            for name in (*STEADY_JOBS, *OTHER_JOBS):
                # Kills that fall on one job three times in a row look like the job's own doing.
                call(db, "refresh", name)
                verify = partial(Runner(pool).run, jobs.named(db, name).id, Request(verify=True))
                while (outcome := verify()) and outcome.error == KEPT_GIVING_WAY:
                    self.counts["verifications put off"] += 1
                if (
                    not outcome
                    or outcome.error
                    or outcome.differences
                    or (name in STEADY_JOBS and (outcome.mode == "rebuild") != is_first)
                ):
                    self.faults.append(f"verifying {name}: {outcome!r}")
                self.counts["verifications"] += 1
            for (name,) in db.execute(_REBUILT, [list(STEADY_JOBS), len(STEADY_JOBS)]):
                self.faults.append(f"{name} was rebuilt")
            died = db.execute("SELECT run_id FROM sluice.runs WHERE error LIKE '%died%'")
            self._died.update(died.fetchall())
            self.counts["runs cut short"] = len(self._died)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--freezes", type=int, default=10)
    parser.add_argument("--crashes", type=int, default=10)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    # It warns of each verification that gives way.
    logging.getLogger("psycopg").setLevel(logging.ERROR)
    with common.own_cluster() as (cluster, url):
        soak = Soak(cluster, url, options.seed)
        soak.run(options.kills, options.crashes, options.freezes)
    soak.report()


if __name__ == "__main__":
    main()
