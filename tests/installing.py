"""Installing a version of the program in an environment of its own."""

import os
import subprocess
import sys

UV = os.environ.get("UV", "uv")


def run(folder, *command, check=True, **variables):
    ours = ("NUMBA_", "PGSLUICE_HOME", "PGSLUICE_DATABASE_URL", "PYTHONPATH", "VIRTUAL_ENV", "GIT_")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    # An install compiles kernels of its own, for a few rows. Optimising them would take longer than it saves.
    # Its bytecode is kept outside it, as it may be read-only.
    usual = {"NUMBA_OPT": "0", "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
    env = inherited | usual | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=900)
    assert not check or done.returncode == 0, done.stderr
    return done


def install(folder, requirement):
    """The folder of commands in a new environment, which has none of the tests' libraries."""
    run(folder, UV, "venv", "--clear", "--python", sys.executable, "venv")
    run(folder, UV, "pip", "install", "--python", "venv", requirement)
    return folder / "venv" / "bin"
