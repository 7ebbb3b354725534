"""The first call or command after installing, against the second.

Each first use finds an empty cache of kernels. It also finds no bytecode, as uv leaves that to the first
import, unless it is told to make it as pip does. Each use is a process of its own, with a new database.
Language models are fetched beforehand.
"""

import gzip
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import own_cluster, print_table
from tests.installing import MODES_OBEYED, UV, read_only, repository, run
from tests.support import disposable_database, pgsluice, with_database

LIBRARY = """
import gzip, sys
from pgsluice_miners import mine
print(mine([line.split() for line in gzip.open(sys.argv[1], "rt")], min_support=0.001).rules)
"""
ANOTHER_PROCESSOR = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}


class Way(NamedTuple):
    name: str
    place: str  # the folder of its environment
    uses: tuple[str, ...] = ("library", "mine FILE")
    writable: bool = True
    foreign: bool = False  # whether it runs on another processor than it was built for


WAYS = (
    Way("a wheel", "wheel", ("library", "mine FILE", "demo", "graph job", "text job")),
    Way("a wheel, with bytecode", "bytecode", ("graph job", "library")),
    Way("a wheel, read-only", "wheel", writable=False),
    Way("a git URL", "git"),
    Way("a clone", "clone"),
    Way("a wheel for another processor", "wheel", foreign=True),
)


def _uses(data: Path, folder: Path) -> dict[str, list[object]]:
    with gzip.open(data / "graphs/banking77-train.csv.gz", "rt") as texts:
        (folder / "texts.csv").write_text("".join(islice(texts, 500)))
    return {
        "library": ["python", "-c", LIBRARY, data / "fimi/retail.dat.gz"],
        "mine FILE": ["pgsluice", "mine", data / "online-retail-2010.csv.gz"],
        "demo": ["pgsluice", "demo"],
        "graph job": ["pgsluice", "mine", data / "graphs/little-prince.amr"],
        "text job": ["pgsluice", "mine", folder / "texts.csv"],
    }


def _install(folder: Path) -> None:
    """Make an environment in `folder` for each way. Only the first build compiles: they share a cache."""
    clone, cache = repository(folder / "clone"), {"NUMBA_CACHE_DIR": folder / "built"}
    start = time.perf_counter()
    run(folder, UV, "build", "--python", sys.executable, "--out-dir", "dist", clone, **cache)
    print(f"Building the wheel took {time.perf_counter() - start:.0f} s.\n", flush=True)
    [wheel] = folder.glob("dist/*.whl")
    for place, requirement in {
        "wheel": [f"{wheel}[text]"],
        "bytecode": [wheel, "--compile-bytecode"],
        "git": [f"git+{clone.as_uri()}"],
    }.items():
        run(folder, UV, "venv", "--python", sys.executable, f"{place}/.venv")
        run(folder, UV, "pip", "install", "--python", f"{place}/.venv", *requirement, **cache)
    run(clone, UV, "sync", "--no-dev", "--python", sys.executable, **cache)


@contextmanager
def _new_database(url: str) -> Iterator[str]:
    with disposable_database(with_database(url, "template1"), url.rpartition("/")[2]) as name:
        yield with_database(url, name)


def _twice(folder: Path, way: Way, use: list[object], url: str) -> tuple[float, float]:
    root = folder / way.place
    for bytecode in [] if way.place == "bytecode" else list(root.rglob("__pycache__")):
        shutil.rmtree(bytecode)
    command = [*MODES_OBEYED, root / ".venv/bin" / str(use[0]), *use[1:]]
    took, printed = [], set()
    with tempfile.TemporaryDirectory() as cache, nullcontext() if way.writable else read_only(root):
        variables = {"NUMBA_CACHE_DIR": cache} | (ANOTHER_PROCESSOR if way.foreign else {})
        for _ in range(2):
            with _new_database(url) as own:
                start = time.perf_counter()
                done = run(folder, *command, PGSLUICE_DATABASE_URL=own, **variables)
                took.append(time.perf_counter() - start)
            printed.add(re.sub(r"\d[\d:. -]*(ms|s)\b|\d\d:\d\d(:\d\d)?", "", done.stdout))
    assert len(printed) == 1, f"{way.name}: the two uses printed different results"
    return took[0], took[1]


def doors(data: Path) -> list[tuple[str, str]]:
    """Prints the times. The ratios are of the uses on the processor that they were built for."""
    rows, ratios = [], []
    with tempfile.TemporaryDirectory() as scratch, own_cluster() as (_, url):
        uses = _uses(data.resolve(), folder := Path(scratch))
        _install(folder)
        with _new_database(url) as own:
            pgsluice(*uses["text job"][1:], url=own)
        for way in WAYS:
            for name in way.uses:
                first, second = _twice(folder, way, uses[name], url)
                rows.append([way.name, name, f"{first:.1f} s", f"{second:.1f} s", f"{first / second:.1f}×"])
                if not way.foreign:
                    ratios.append(first / second)
    print_table(["Installed from", "Use", "First", "Second", "Ratio"], rows)
    what = "The first call or command after installing, against the second"
    return [(what, f"{min(ratios):.1f}× to {max(ratios):.1f}×")]
