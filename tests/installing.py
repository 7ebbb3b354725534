"""Installing the program as users do, far from the checkout."""

import os
import shutil
import subprocess
from contextlib import contextmanager

from tests.support import CHECKOUT

UV = os.environ.get("UV", "uv")
# Root writes anywhere, unless it gives up the right to.
MODES_OBEYED = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"] if os.geteuid() == 0 else []
COMPILING = "Compiling mining code"


def run(folder, *command, check=True, **variables):
    ours = ("PGSLUICE_HOME", "PGSLUICE_DATABASE_URL", "PGSLUICE_PRECOMPILE", "PYTHON", "VIRTUAL_ENV", "GIT_")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    env = inherited | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=900)
    assert not check or done.returncode == 0, done.stderr
    return done


def repository(folder):
    """A new git repository of the checkout's files as they are now, committed or not."""
    for name in run(CHECKOUT, "git", "ls-files", "-coz", "--exclude-standard").stdout.split("\0"):
        if (CHECKOUT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, folder / name)
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], [*author, "commit", "--no-verify", "--message", "All"]):
        run(folder, "git", *command)
    return folder


@contextmanager
def read_only(root):
    # Only the folders: the files are hard links into uv's cache.
    folders = [parent for parent, _, _ in os.walk(root)]
    subprocess.run(["chmod", "a-w", *folders], check=True)
    try:
        yield
    finally:
        subprocess.run(["chmod", "u+w", *folders], check=True)
