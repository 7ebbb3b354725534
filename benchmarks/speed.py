"""What a refresh costs, beside mining again. Checks that all results agree, and prints the docs' tables.

Run as `uv run --group bench python -m benchmarks.speed`. Exits with 1 if a target is missed.
"""

from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean, median

from benchmarks import common, mining, one_basket, refresh, replay, workload
from benchmarks.common import Target

_AGAINST_RELEASE = {
    "idle": "An idle run",
    "upkeep": "The upkeep",
    "cold": "A cold run",
    "rebuild": "A rebuild",
    "memory": "Peak memory",
    "refresh_wal": "A refresh's WAL",
    "rebuild_wal": "That of a rebuild that changes nothing",
}


def refreshing(data: Path, count: int, kinds: list[str]) -> list[Target]:
    measured, rows = refresh.measure(data, count, kinds), []
    for kind, sizes in measured.items():
        for size in sizes:
            costs = size.ours
            times = (median(costs.refreshes), max(costs.refreshes), costs.idle)
            longer = (costs.upkeep, costs.cold, costs.rebuild)
            rows.append(
                [
                    f"`{kind}`",
                    f"{size.lines / 1e6:.1f} M",
                    *(f"{1000 * each:,.0f} ms" for each in times),
                    *(f"{each:.1f} s" for each in longer),
                    f"{costs.memory:,.0f} MB",
                    f"{costs.refresh_wal / 1e3:,.0f} kB",
                    f"{size.yardstick:.1f} s, {size.yardstick_memory:,.0f} MB",
                ]
            )
    names = ["Median refresh", f"Slowest of {count}", "Idle run", "Upkeep", "Cold `run`", "Rebuild"]
    common.print_table(["Kind", "Lines", *names, "Peak memory", "WAL", "Yardstick"], rows)
    return [target for kind, sizes in measured.items() for target in _targets(kind, *sizes)]


def _targets(kind: str, small: refresh.Measured, large: refresh.Measured) -> Iterator[Target]:
    ours, released = large.ours, large.released
    typical, least = median(ours.refreshes), 250 if kind == "frequent" else 150
    yield (
        f"`{kind}`: median refresh, times faster than the yardstick",
        large.yardstick / typical,
        "at least",
        least,
    )
    yield "The same at ten times the history", typical / median(small.ours.refreshes), "at most", 1.2
    yield "The slowest against the median", max(ours.refreshes) / typical, "at most", 5
    yield "The median against the last release's", typical / median(released.refreshes), "at most", 1
    yield "The slowest, likewise", max(ours.refreshes) / max(released.refreshes), "at most", 1
    for name, what in _AGAINST_RELEASE.items():
        yield f"{what}, likewise", getattr(ours, name) / getattr(released, name), "at most", 1
    if kind == "frequent":
        yield "Rebuild, times faster than the yardstick", large.yardstick / ours.rebuild, "at least", 2.5
    most = 0.8 if kind.startswith("fuzzy") else 1
    yield "Peak memory against the yardstick's", ours.memory / large.yardstick_memory, "at most", most
    if kind == "fuzzy":
        weighed = large.memory_with_weights
        yield "Its memory with weights, against whole quantities", weighed / ours.memory, "at most", 1.5
        yield "And against a tenth of the lines", weighed / small.memory_with_weights, "at most", 10


def mining_alone(data: Path) -> list[Target]:
    supports = mining.SPARSE | mining.DENSE
    measured = {name: mining.frequent(data, name, support) for name, support in supports.items()}
    rows, leads, threads = [], [], []
    for name, result in measured.items():
        took = result.seconds
        leads.append(min(took["pyfim"], took["rusket"]) / took["pgsluice"])
        times = (f"{1000 * took[miner]:,.0f} ms" for miner in ("pgsluice", "tree", "pyfim", "rusket"))
        gains = [
            took[f"{part} on 1"] / took[f"{part} on 2"] for part in ("search", "all") if name in mining.SPARSE
        ]
        threads += [gains] if gains else []
        shown = [f"{gain:.2f}×" for gain in gains] or ["", ""]
        rows.append([f"{name} {supports[name]}", f"{result.itemsets:,}", *times, f"{leads[-1]:.2f}×", *shown])
    names = [
        "Set and support",
        "Itemsets",
        "Eclat",
        "FP-growth",
        "pyfim",
        "rusket",
        "Lead",
        "Two threads: search",
        "With the tid lists",
    ]
    common.print_table(names, rows)
    searches = "Eclat", "UDP-growth", "Level-wise"
    common.print_table(
        ["Set and support", "Patterns", *searches, *(f"Examined: {name}" for name in searches)],
        [mining.up_to_date(data, name, "0.001") for name in mining.SPARSE],
    )
    growth, whole = map(geometric_mean, zip(*threads, strict=True))
    return [
        (
            "Mining alone, times faster than the faster peer: geometric mean",
            geometric_mean(leads),
            "at least",
            2.2,
        ),
        ("The same on the worst set", min(leads), "at least", 1.1),
        ("Two threads against one on the sparse sets, the search", growth, "at least", 1.6),
        ("The same, with making the tid lists", whole, "at least", 1.7),
    ]


def main() -> None:
    parser = common.parser(__doc__)
    parts = ["refresh", "basket", "mining", "replay"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--kinds", nargs="+", choices=list(workload.JOBS), default=list(workload.JOBS))
    parser.add_argument("--refreshes", type=int, default=200, help="how many, one straight after another")
    options = parser.parse_args()
    targets = refreshing(options.data, options.refreshes, options.kinds) if "refresh" in options.parts else []
    if "basket" in options.parts:
        targets += one_basket.measure(options.data, options.refreshes, options.kinds)
    targets += mining_alone(options.data) if "mining" in options.parts else []
    if "replay" in options.parts:
        with common.own_cluster() as (_, url):
            common.print_table(
                ["Job and support", "Days", "Median", "Mean", "Slowest", "Most rules"],
                replay.measure(url, options.data),
            )
    common.judge(targets)


if __name__ == "__main__":
    main()
