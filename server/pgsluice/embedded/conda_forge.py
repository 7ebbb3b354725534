"""Fetching a package from conda-forge into a cache, once."""

import os
import shutil
import sys
from pathlib import Path

from pgsluice.embedded import account
from pgsluice.errors import PgsluiceError


def fetch(name: str, spec: str, folder: Path, remedy: str, is_data: bool = False) -> Path:
    """Fill `folder` with the package `spec`, unless that has been done. `name` is for messages.

    A program is installed with all that it needs. Data is only unpacked.
    """
    from filelock import FileLock

    # Programs have their folder built in, so it can't be filled elsewhere and renamed when whole.
    complete = folder / ".complete"
    if not complete.exists():
        account.make_passable(folder.parent)
        with FileLock(folder.parent / "fetch.lock"):
            if not complete.exists():
                print(f"Fetching {name} from conda-forge into {folder} (once)...", file=sys.stderr)
                shutil.rmtree(folder, ignore_errors=True)
                try:
                    _download(spec, folder, is_data)
                except Exception as error:  # Rattler's errors share no base class.
                    shutil.rmtree(folder, ignore_errors=True)
                    reason = str(error).strip().partition("\n")[0]
                    raise PgsluiceError(f"can't fetch {name} from conda-forge ({reason}): {remedy}") from None
                complete.touch()
    return folder


def _download(spec: str, folder: Path, is_data: bool) -> None:
    import asyncio
    from tempfile import TemporaryDirectory

    import rattler
    from rattler.package_streaming import download_and_extract

    async def download(downloads: Path) -> None:
        gateway = rattler.Gateway(cache_dir=downloads / "index")
        if is_data:
            (records,) = await gateway.query(["conda-forge"], ["noarch"], [spec], recursive=False)
            if not records:
                raise LookupError(f"it has no {spec}")
            newest = max(records, key=lambda record: (record.version, record.build_number))
            # It takes a hash, but doesn't check it.
            found, _ = await download_and_extract(rattler.Client(), newest.url, folder)
            if found != newest.sha256:
                raise ValueError(f"{newest.file_name} does not have the SHA-256 that the channel lists")
        else:
            machine = rattler.VirtualPackage.detect()
            records = await rattler.solve(["conda-forge"], [spec], gateway=gateway, virtual_packages=machine)
            await rattler.install(records, folder, cache_dir=downloads / "packages", show_progress=False)

    # Under a strict umask, the server's account could not run what root fetched.
    umask = os.umask(0o022)
    try:
        with TemporaryDirectory(dir=folder.parent) as downloads:
            asyncio.run(download(Path(downloads)))
    finally:
        os.umask(umask)
