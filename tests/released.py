"""The released versions, run from this repository's history with today's libraries."""

import subprocess
from functools import partial

from tests.support import CHECKOUT, pgsluice

COMMITS = ("466f8b2", "af2de0a")
_PACKAGES = ("server", "miners", "migrations")


def released(commit, url):
    """As `pgsluice`, for that release. It stays beside our kernels, so that its own are compiled once."""
    folder = CHECKOUT / ".numba_cache" / commit
    folder.mkdir(parents=True, exist_ok=True)
    archive = subprocess.check_output(["git", "-C", CHECKOUT, "archive", commit, *_PACKAGES])
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    env = {
        "PYTHONPATH": ":".join(str(folder / name) for name in _PACKAGES),
        "NUMBA_CACHE_DIR": str(folder / "kernels"),
        # The least at which Numba can cache every kernel.
        "NUMBA_OPT": "1",
        "NUMBA_BOUNDSCHECK": "0",
    }
    return partial(pgsluice, url=url, env=env)
