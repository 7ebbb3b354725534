"""How fast each way in is, as one table of ratios.

Each part checks that the results agree, and prints its times.
Run as `uv run --group bench python -m benchmarks.speed`.
"""

from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context

from benchmarks import common

PARTS = ["library", "first_use", "reads", "refresh", "graphs", "scaling", "commands"]
ON_REQUEST = ["one_basket", "mining", "replay"]


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS + ON_REQUEST, default=PARTS)
    options, rows = parser.parse_args(), []
    for part in options.parts:
        # In a process of its own, no part finds the memory or the threads of another.
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            rows += process.submit(import_module(f"benchmarks.{part}").doors, options.data).result()
    common.print_table(["What a user does", "Ratio"], rows)


if __name__ == "__main__":
    main()
