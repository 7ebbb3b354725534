"""The released versions, run from this repository's history with today's libraries."""

import subprocess
from functools import partial

from tests.support import CHECKOUT, pgsluice

COMMITS = ("466f8b2", "af2de0a")
_PACKAGES = ("server", "miners", "migrations")


def variables(commit):
    """With these, the command is that release's. It stays beside our kernels, to be compiled once."""
    folder = CHECKOUT / ".numba_cache" / commit
    folder.mkdir(parents=True, exist_ok=True)
    archive = subprocess.check_output(["git", "-C", CHECKOUT, "archive", commit, *_PACKAGES])
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return {"PYTHONPATH": ":".join(str(folder / name) for name in _PACKAGES)}


def released(commit, url):
    """As `pgsluice`, for that release."""
    env = variables(commit) | {
        "NUMBA_CACHE_DIR": str(CHECKOUT / ".numba_cache" / commit / "kernels"),
        # The least at which Numba can cache every kernel.
        "NUMBA_OPT": "1",
        "NUMBA_BOUNDSCHECK": "0",
    }
    return partial(pgsluice, url=url, env=env)
