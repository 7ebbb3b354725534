"""A PostgreSQL of our own, for users who name no database."""

import os
import sys
from pathlib import Path

from platformdirs import user_data_path

from pgsluice.embedded.instance import Instance
from pgsluice.errors import PgsluiceError

__all__ = ["HOME_VARIABLE", "Instance", "binaries", "home", "start", "stop"]

HOME_VARIABLE = "PGSLUICE_HOME"


def home() -> Path:
    """The folder that the embedded PostgreSQL lives in."""
    return Path(os.environ.get(HOME_VARIABLE) or user_data_path("pgsluice")).expanduser()


def start() -> str:
    """Start the server unless it runs, and return its URL."""
    return _instance().start()


def stop() -> bool:
    """Stop the server, and tell whether it was running."""
    return _instance().stop()


def binaries() -> Path:
    """The folder of the server's programs, such as psql and pg_dump."""
    return _instance().binaries()


def _instance() -> Instance:
    if sys.platform == "win32":
        raise PgsluiceError(
            "there is no embedded PostgreSQL on Windows: "
            "name a database with --database or PGSLUICE_DATABASE_URL"
        )
    return Instance(home())
