"""Finding PostgreSQL's programs, or fetching them where none are installed."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from platformdirs import site_cache_path, user_cache_path

from pgsluice.embedded import account, conda_forge
from pgsluice.errors import PgsluiceError

BIN_VARIABLE = "PGSLUICE_POSTGRES_BIN"
OLDEST_MAJOR = 14
FETCHED_MAJOR = 18
NEEDED = ("postgres", "initdb", "pg_ctl", "psql")

# Most packages keep the server's programs off the PATH.
INSTALL_FOLDERS = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "usr/libexec/postgresql*",
    "usr/local/pgsql/bin",
    "usr/local/opt/postgresql*/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "Applications/Postgres.app/Contents/Versions/*/bin",
)


def find(major: int | None) -> Path:
    """The folder of PostgreSQL's programs: of that major version, or with None the newest at hand."""
    if chosen := os.environ.get(BIN_VARIABLE):
        return _checked(Path(chosen).expanduser().resolve(), major)
    versions = {folder: _major_of(folder) for folder in dict.fromkeys(_installed())}
    if suitable := [folder for folder, version in versions.items() if _suits(version, major)]:
        return max(suitable, key=versions.__getitem__)
    return fetch(major or FETCHED_MAJOR)


def fetch(major: int) -> Path:
    """The programs of conda-forge's build, which is downloaded once."""
    # Root's own cache is closed to the account that runs the server.
    cache = site_cache_path("pgsluice") if account.unprivileged() else user_cache_path("pgsluice")
    folder, remedy = cache / f"postgresql-{major}", "install PostgreSQL, or name a database with --database"
    return conda_forge.fetch(f"PostgreSQL {major}", f"postgresql {major}.*", folder, remedy) / "bin"


def _checked(folder: Path, major: int | None) -> Path:
    version = _major_of(folder)
    if not version:
        runner = f"the account {other.pw_name}" if (other := account.unprivileged()) else "you"
        raise PgsluiceError(
            f"{BIN_VARIABLE} must name a folder with {', '.join(NEEDED)} that {runner} can run"
        )
    if not _suits(version, major):
        need = f"the data was made by {major}" if major else f"{OLDEST_MAJOR} or later is needed"
        raise PgsluiceError(f"{BIN_VARIABLE} names PostgreSQL {version}, but {need}")
    return folder


def _suits(version: int, major: int | None) -> bool:
    return version == major if major else version >= OLDEST_MAJOR


def _installed() -> Iterator[Path]:
    if on_path := shutil.which("pg_ctl"):
        yield Path(on_path).resolve().parent
    for pattern in INSTALL_FOLDERS:
        yield from sorted(Path("/").glob(pattern))


def _major_of(folder: Path) -> int:
    """The major version, or 0 unless all the programs are there and the server's account can run them."""
    if not all(os.access(folder / name, os.X_OK) for name in NEEDED) or not account.can_reach(folder):
        return 0
    found = re.search(r"\(PostgreSQL\) (\d+)", account.run([folder / "postgres", "--version"]).stdout)
    return int(found[1]) if found else 0
