"""What the tests need beyond Python's packages. What is not installed is fetched into a cache, once."""

import os
import shutil
import subprocess
from collections.abc import Callable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from filelock import FileLock
from platformdirs import site_cache_path, user_cache_path

from pgsluice.embedded import account, conda_forge

_AXE_VERSION = "4.14.1"
_BROWSERS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)


class Program(NamedTuple):
    path: str
    env: dict[str, str]


@cache
def chromium() -> Program:
    if path := next(filter(None, map(shutil.which, _BROWSERS)), None):
        return Program(path, dict(os.environ))
    folder = _from_debian("chromium", "chromium-common", "fonts-dejavu-core")
    fonts = {"FONTCONFIG_FILE": str(folder / "fonts.conf")}
    return Program(str(folder / "usr/lib/chromium/chromium"), _with_libraries(folder) | fonts)


@cache
def pgbouncer() -> Program:
    if path := shutil.which("pgbouncer"):
        return Program(path, dict(os.environ))
    folder = _from_debian("pgbouncer")
    return Program(str(folder / "usr/sbin/pgbouncer"), _with_libraries(folder))


@cache
def pdftotext() -> Program:
    if path := shutil.which("pdftotext"):
        return Program(path, dict(os.environ))
    folder = _from_debian("poppler-utils")
    return Program(str(folder / "usr/bin/pdftotext"), _with_libraries(folder))


@cache
def axe() -> str:
    """The script of axe-core."""

    def fill(folder: Path) -> None:
        path = os.environ["PATH"]
        if not shutil.which("npm"):
            node = conda_forge.fetch("Node.js", "nodejs", _cache() / "nodejs", "install npm")
            path = f"{node / 'bin'}{os.pathsep}{path}"
        install = ["npm", "install", "--no-audit", "--no-fund", "--ignore-scripts", "--prefix", folder]
        subprocess.run([*install, f"axe-core@{_AXE_VERSION}"], env=os.environ | {"PATH": path}, check=True)

    return (_once(f"axe-{_AXE_VERSION}", fill) / "node_modules/axe-core/axe.min.js").read_text()


def _cache() -> Path:
    # Root's own cache is closed to the account that runs pgbouncer.
    folder = (site_cache_path if account.unprivileged() else user_cache_path)("pgsluice") / "tests"
    account.make_passable(folder)
    return folder


def _once(name: str, fill: Callable[[Path], None]) -> Path:
    """A folder of the cache. The first of several workers fills it, and it appears only when whole."""
    folder = _cache() / name
    with FileLock(folder.with_name(f"{name}.lock")):
        if not folder.exists():
            with TemporaryDirectory(dir=folder.parent) as work:
                (filling := Path(work, name)).mkdir(0o755)
                fill(filling)
                filling.rename(folder)
    return folder


def _from_debian(*packages: str) -> Path:
    """They are only unpacked, with the libraries that the system lacks, which needs no root."""
    assert shutil.which("apt-get"), f"install {packages[0]}: the tests can fetch it only with apt"

    def fill(folder: Path) -> None:
        state = folder.with_name("apt")
        for part in ("lists", "archives"):
            (state / part / "partial").mkdir(parents=True)
        apt = ["apt-get", "-qq", f"-oDir::State::Lists={state / 'lists'}", f"-oDir::Cache={state}"]
        apt.append("-oDebug::NoLocking=true")
        subprocess.run([*apt, "update"], check=False)  # An unrelated source may be down.
        install = ["install", "--download-only", "--reinstall", "--no-install-recommends"]
        subprocess.run([*apt, *install, *packages], check=True)
        for archive in (state / "archives").glob("*.deb"):
            subprocess.run(["dpkg-deb", "--extract", archive, folder], check=True)
        (folder / "fonts.conf").write_text(
            '<fontconfig><dir prefix="relative">usr/share/fonts</dir>'
            '<cachedir prefix="xdg">fontconfig</cachedir>'
            '<include ignore_missing="yes">/etc/fonts/fonts.conf</include></fontconfig>'
        )

    return _once(packages[0], fill)


def _with_libraries(folder: Path) -> dict[str, str]:
    found = sorted({str(library.parent) for library in folder.rglob("lib*.so*")})
    return os.environ | {"LD_LIBRARY_PATH": os.pathsep.join(found)}
