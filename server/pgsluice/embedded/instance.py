"""One PostgreSQL server in a home folder: making, starting and stopping it."""

import os
import secrets
import shlex
import shutil
import socket
import sys
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from pgsluice.embedded import account, programs
from pgsluice.errors import PgsluiceError

HOST = "127.0.0.1"
ROLE = "pgsluice"
# Where root's data goes when the server's account can't reach the home, as under /root.
SYSTEM_FOLDER = Path("/var/lib/pgsluice")
# Recovery after a crash can take minutes.
PATIENCE_SECONDS = 600


class Postmaster(NamedTuple):
    port: int
    ready: bool


class Instance:
    """A server on loopback that outlives the process which starts it.

    `settings` are PostgreSQL's own, such as `{"wal_level": "logical"}`, and apply from the next start.
    """

    def __init__(self, home: Path, settings: Mapping[str, str] | None = None) -> None:
        self.home = home.absolute()
        self.settings = dict(settings or {})
        self._folder = self.home / "postgres"
        self.data = self._folder / "data"
        self.log = self._folder / "server.log"
        self._password = self.home / "password"
        self._port = self.home / "port"

    def start(self) -> str:
        """Make and start the server as far as need be, and return its URL."""
        server = self._postmaster()
        if server and server.ready:
            return self._url(server.port)
        account.make_passable(self.home)
        with self._lock():
            server = self._await_steady()
            return self._url(server.port if server else self._launch())

    def stop(self, *, immediate: bool = False) -> bool:
        """Stop the server, and tell whether it was running. `immediate` is as abrupt as a crash."""
        if not self.data.exists():
            return False
        with self._lock():
            if not self._postmaster():
                return False
            if failure := self._control(self.binaries(), "stop", "-m", "immediate" if immediate else "fast"):
                raise PgsluiceError(f"the embedded PostgreSQL did not stop: {failure}")
            return True

    def restart(self, *, immediate: bool = False) -> str:
        """Stop and start. The URL stays, unless another program takes the port in between."""
        self.stop(immediate=immediate)
        return self.start()

    def destroy(self) -> None:
        """Stop the server and delete its data, wherever that is kept."""
        self.stop(immediate=True)
        if self._folder.exists():
            shutil.rmtree(self._folder.resolve())
        self._folder.unlink(missing_ok=True)

    def binaries(self) -> Path:
        """The folder of programs that suit the data: only the major version that made it can read it."""
        return programs.find(int((self.data / "PG_VERSION").read_text()) if self.data.exists() else None)

    def _lock(self) -> AbstractContextManager[object]:
        from filelock import FileLock

        return FileLock(self.home / "lock")

    def _url(self, port: int) -> str:
        return f"postgresql://{ROLE}:{self._password.read_text().strip()}@{HOST}:{port}/postgres"

    def _postmaster(self) -> Postmaster | None:
        """The running server, if any. Its file outlives a crash, and its process id may be reused."""
        try:
            lines = (self.data / "postmaster.pid").read_bytes().splitlines()
            process = psutil.Process(int(lines[0]))
            if process.name() != "postgres" or process.status() == psutil.STATUS_ZOMBIE:
                return None
            # Another server's process works in another folder. Root in a container may not be let to look.
            with suppress(psutil.AccessDenied):
                if not self.data.samefile(process.cwd()):
                    return None
            return Postmaster(int(lines[3]), ready=lines[-1].strip() == b"ready")
        except (FileNotFoundError, IndexError, ValueError, psutil.NoSuchProcess):
            return None

    def _await_steady(self) -> Postmaster | None:
        """As `_postmaster`, after any start or stop that an interrupted command left under way."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (server := self._postmaster()) and not server.ready:
            if time.monotonic() > deadline:
                raise PgsluiceError(f"the embedded PostgreSQL is stuck starting or stopping: see {self.log}")
            time.sleep(0.05)
        return server

    def _launch(self) -> int:
        binaries = self.binaries()
        if not self.data.exists():
            self._create(binaries)
        # PostgreSQL would take whatever process now has the old id for a rival.
        (self.data / "postmaster.pid").unlink(missing_ok=True)
        # BI tools remember the URL, so the port changes only when it must.
        port = _free_port(int(self._port.read_text() or 0) if self._port.exists() else 0)
        while failure := self._control(binaries, "start", "-l", self.log.name, "-o", self._options(port)):
            if (other := _free_port(port)) == port:
                lines = self.log.read_text(errors="replace").splitlines() if self.log.exists() else []
                cause = next((line for line in reversed(lines) if "FATAL" in line), failure)
                raise PgsluiceError(f"the embedded PostgreSQL did not start: {cause} (see {self.log})")
            port = other
        self._port.write_text(str(port))
        return port

    def _options(self, port: int) -> str:
        # With no Unix socket, no path can be too long for one.
        fixed = {"listen_addresses": HOST, "port": str(port), "unix_socket_directories": ""}
        return shlex.join(f"--{name}={value}" for name, value in {**self.settings, **fixed}.items())

    def _control(self, binaries: Path, *arguments: str) -> str | None:
        """Run pg_ctl, and return its complaint if it fails."""
        # It pastes its arguments into a shell command, so the user's paths go by other ways.
        done = account.run(
            [binaries / "pg_ctl", *arguments, "--silent", "--wait", f"--timeout={PATIENCE_SECONDS}"],
            self._folder,
            PGDATA=self.data.name,
        )
        return done.stdout.strip().partition("\n")[0] or "pg_ctl failed" if done.returncode else None

    def _create(self, binaries: Path) -> None:
        self._make_folder()
        password = secrets.token_urlsafe(24)
        _write_secret(self._password, password)
        # The data gets its name only when whole, so that an interrupted start leaves no half of it.
        draft = self._folder / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        handed = self._folder / "password"
        _write_secret(handed, password)
        account.hand_over(handed)
        options = [
            f"--username={ROLE}",
            f"--pwfile={handed.name}",
            "--auth=scram-sha-256",
            "--encoding=UTF8",
            # Code-point order can't change with the system's libraries; letter case should know accents.
            "--locale=C",
            f"--lc-ctype={'UTF-8' if sys.platform == 'darwin' else 'C.UTF-8'}",
            *(["--no-sync"] if self.settings.get("fsync") == "off" else []),
        ]
        done = account.run([binaries / "initdb", *options, draft.name], self._folder)
        handed.unlink()
        if done.returncode:
            lines = done.stdout.strip().splitlines()
            cause = [line for line in lines if "error" in line or "FATAL" in line] or lines
            raise PgsluiceError(f"can't make the embedded PostgreSQL in {self.home}: {' '.join(cause)}")
        draft.rename(self.data)

    def _make_folder(self) -> None:
        if self._folder.exists():
            return
        if self._folder.is_symlink():
            raise PgsluiceError(
                f"the embedded PostgreSQL's data is missing from {self._folder.readlink()}: "
                f"put it back, or delete {self._folder} to start afresh"
            )
        folder = self._folder
        if not account.can_reach(self.home):
            account.make_passable(SYSTEM_FOLDER)
            folder = SYSTEM_FOLDER / secrets.token_hex(8)
        folder.mkdir(mode=0o700)
        account.hand_over(folder)
        if folder != self._folder:
            self._folder.symlink_to(folder)


def _free_port(wanted: int) -> int:
    """That port if it is free, else any."""
    try:
        listener = socket.create_server((HOST, wanted))
    except OSError:
        listener = socket.create_server((HOST, 0))
    with listener:
        return int(listener.getsockname()[1])


def _write_secret(path: Path, text: str) -> None:
    path.unlink(missing_ok=True)
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        print(text, file=file, flush=True)
        os.fsync(file.fileno())
