"""`mine` on Online Retail against `load`, `job add` and `run`; and `load` on large files of each shape."""

import os
import random
import statistics
import subprocess
import tempfile
import time
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import RETAIL, own_cluster, parser, print_table
from pgsluice.database import connect
from pgsluice.loading.options import flags
from tests.support import COMMAND, environment

ITEMS = [f"item {number}" for number in range(30)]
# By shape: the header, a basket's text from its number and its items, and the flags of `load`.
SHAPES: dict[str, tuple[str, Callable[[int, list[str]], str], str]] = {
    "lines.csv": ("order,item\n", lambda n, items: "".join(f"{n},{item}\n" for item in items), ""),
    "ragged.csv": ("", lambda n, items: ",".join(items) + "\n", "--format baskets"),
    "one_hot.csv": (
        ",".join(ITEMS) + "\n",
        lambda n, items: ",".join("01"[item in items] for item in ITEMS) + "\n",
        "--one-hot",
    ),
    "lists.csv": ("order,items\n", lambda n, items: f"{n},{'|'.join(items)}\n", "--list-column items"),
    "nested.jsonl": (
        "",
        lambda n, items: str({"id": n, "lines": [{"sku": item} for item in items]}).replace("'", '"') + "\n",
        "--format records --list-column lines",
    ),
}


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def cost(url: str, *commands: Sequence[object], status: int = 0) -> Cost:
    start, usages = time.perf_counter(), []
    for words in commands:
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(
            [*COMMAND, *map(str, words)], env=environment(url), stdout=quiet, stderr=quiet
        )
        _, ending, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(ending)
        assert process.returncode == status, words
        usages.append(usage)
    cpu = sum(usage.ru_utime + usage.ru_stime for usage in usages)
    return Cost(time.perf_counter() - start, cpu, max(usage.ru_maxrss for usage in usages) / 1024)


def against_three_commands(url: str, data: Path, rounds: int) -> None:
    files = sorted((data / "online-retail").glob("*.csv.gz"))
    guessed = {"label_column": "description", "value_column": "quantity,unit_price", "fold_items": True}
    guessed["customer_column"] = "customer_id"
    job = flags(RETAIL | {"kind": "up_to_date", "exclude_items": ["POST", "DOT", "M"], **guessed}).split()
    ways = {
        "mine": [["mine", *files, "--name", "retail"]],
        "load, job add, run": [
            ["load", *files, "--table", "retail"],
            ["job", "add", "retail", *job],
            ["run"],
        ],
    }
    costs: dict[str, list[Cost]] = {way: [] for way in ways}
    for _ in range(rounds + 1):
        for way, commands in ways.items():
            costs[way].append(cost(url, *commands))
            with connect(url) as db:
                db.execute("SELECT sluice.drop_job('retail'); DROP TABLE retail")
                db.execute("VACUUM")
    # The first round may compile kernels.
    one, three = (Cost(*map(statistics.median, zip(*found[1:], strict=True))) for found in costs.values())
    rows = [
        [way, f"{c.seconds:.1f} s", f"{c.cpu_seconds:.1f} s"]
        for way, c in zip(ways, (one, three), strict=True)
    ]
    ratios = [f"{a / b:.2f}" for a, b in zip(one[:2], three[:2], strict=True)]
    print_table(["Online Retail", "Time", "CPU time"], [*rows, ["Ratio", *ratios]])


def by_size(url: str, folder: Path, sizes: Sequence[int]) -> None:
    rng, rows = random.Random(0), []
    for name, (header, write, given) in SHAPES.items():
        rows.append(row := [name])
        for lines in sizes:
            with (folder / name).open("w") as file:
                file.write(header)
                file.writelines(write(number, rng.sample(ITEMS, 5)) for number in range(lines // 5))
            spent = cost(
                url, ["load", folder / name, "--table", f"{Path(name).stem}_{lines}", *given.split()]
            )
            row.append(f"{spent.cpu_seconds:.0f} s, {spent.megabytes:.0f} MB")
    print_table(["File", *(f"CPU time and memory, {lines:,} lines" for lines in sizes)], rows)


def outsize_archive(url: str, folder: Path) -> None:
    with (
        zipfile.ZipFile(folder / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("a.csv", "w") as file,
    ):
        file.writelines(b"1,tea\n" * 1_000_000 for _ in range(170))
    spent = cost(url, ["mine", folder / "a.zip"], status=1)
    print(f"A zip that holds 1 GB is refused in {spent.seconds:.1f} s.")


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--rounds", type=int, default=5)
    options.add_argument("--lines", type=int, nargs="+", default=[1_000_000, 4_000_000])
    arguments = options.parse_args()
    with own_cluster() as (_, url), tempfile.TemporaryDirectory() as folder:
        against_three_commands(url, arguments.data, arguments.rounds)
        by_size(url, Path(folder), arguments.lines)
        outsize_archive(url, Path(folder))


if __name__ == "__main__":
    main()
