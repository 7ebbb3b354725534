"""Compiling kernels before their first use. `python -m tests.tour` writes the list of what to compile."""

import gc
import warnings
from collections import defaultdict
from pathlib import Path
from pkgutil import resolve_name

import loky  # type: ignore[import-untyped]

# A line has a kernel's module and name, and the types of its arguments.
CALLS = Path(__file__).with_name("calls.txt")
# Each takes up to 500 MB, and with more the largest kernel would still end last.
_MOST_PROCESSES = 6


def compile_all(out: Path | None = None) -> list[str]:
    """Fill the cache, and copy the listed kernels to `out`. Returns a message for each that failed."""
    by_module = defaultdict(list)
    for call in CALLS.read_text().splitlines():
        by_module[call.partition(":")[0]].append(call)
    # Kernels of one module share those that they call. The more they are passed, the longer they take.
    tasks = sorted(by_module.values(), key=lambda calls: -max(map(len, calls)))
    # loky replaces a helper that has grown by 300 MB, which bounds what `_compile` leaves uncollected.
    warnings.filterwarnings("ignore", category=UserWarning, module="loky")
    # The timeout ends a helper whose parent has been killed.
    with loky.ProcessPoolExecutor(min(loky.cpu_count(), _MOST_PROCESSES), timeout=30) as pool:
        return [failure for failures in pool.map(_compile, tasks, [out] * len(tasks)) for failure in failures]


def _compile(calls: list[str], out: Path | None) -> list[str]:
    # Searching the compiler's objects for garbage would take a sixth of the time.
    gc.disable()
    from pgsluice_miners.core.machine_code import export
    from pgsluice_miners.core.signatures import parsed

    failures = []
    for call in calls:
        name, types = call.split(" ", 1)
        try:
            kernel, signature = resolve_name(name), parsed(types)
            kernel.compile(signature)
            if out:
                export(kernel, signature, out)
        except Exception as error:
            failures.append(f"{name}: {' '.join(str(error).split())[:200]}")
    return failures
