"""Who runs the server: the user, or an unprivileged account in place of root, which PostgreSQL refuses."""

import os
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pgsluice.errors import PgsluiceError

if TYPE_CHECKING:
    import pwd

UNPRIVILEGED = ("pgsluice", "postgres", "nobody")


def unprivileged() -> "pwd.struct_passwd | None":
    """The account that runs the server for root, or None for any other user."""
    if os.geteuid() != 0:
        return None
    import pwd  # Windows has none, and every command imports this module.

    for name in UNPRIVILEGED:
        with suppress(KeyError):
            return pwd.getpwnam(name)
    raise PgsluiceError(
        "PostgreSQL won't run as root, and there is no account to run it as: "
        "make one with `useradd --system pgsluice`"
    )


def run(
    command: Sequence[str | Path], folder: Path = Path("/"), **variables: str
) -> subprocess.CompletedProcess[str]:
    """Run a program as the server's account, with both its streams in `stdout`."""
    account = unprivileged()
    # PGPORT, PGDATA and the like describe the user's other servers.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
    return subprocess.run(
        command,
        cwd=folder,
        env={**inherited, "LC_ALL": "C", **variables},
        user=account.pw_uid if account else None,
        group=account.pw_gid if account else None,
        extra_groups=[] if account else None,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )


def can_reach(folder: Path) -> bool:
    """Whether the server's account may pass through a folder and all those above it."""
    return run(["/bin/sh", "-c", 'cd "$0"', folder]).returncode == 0


def hand_over(path: Path) -> None:
    """Make the server's account the owner."""
    if account := unprivileged():
        os.chown(path, account.pw_uid, account.pw_gid, follow_symlinks=False)


def make_passable(folder: Path) -> None:
    """Make a folder, and any missing above it, that the server's account can pass whatever root's umask.

    A folder that exists keeps its mode.
    """
    for missing in reversed([path for path in (folder, *folder.parents) if not path.exists()]):
        missing.mkdir(exist_ok=True)
        missing.chmod(0o711)
