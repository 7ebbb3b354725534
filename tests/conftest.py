"""Fixtures. Tests that need a database get a real PostgreSQL, and never skip for want of one."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import hypothesis
import pytest

from pgsluice import database
from pgsluice.embedded import Instance
from tests.support import CHECKOUT, NO_HOME, disposable_database, with_database

# Numba reads these when first imported. Kernels that check bounds stay out of the user's cache.
os.environ["NUMBA_BOUNDSCHECK"] = "1"
os.environ.setdefault("NUMBA_CACHE_DIR", str(CHECKOUT / ".numba_cache"))

os.environ["PGSLUICE_HOME"] = NO_HOME
os.environ.pop("PGSLUICE_DATABASE_URL", None)

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[hypothesis.HealthCheck.too_slow]
)
hypothesis.settings.load_profile("seeded")


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--postgres",
        choices=["embedded", "docker"],
        default="embedded",
        help="where the tests' PostgreSQL comes from, unless PGSLUICE_TEST_DATABASE_URL is set",
    )


def pytest_xdist_auto_num_workers() -> int:
    """One to spare, as many tests wait for a timeout or a lock."""
    return (os.cpu_count() or 1) + 1


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"in CI no test may be skipped: {report.longrepr}"
    return report


def pytest_runtest_setup() -> None:
    # Each new model collects garbage, which would search the libraries and all that earlier tests have left.
    gc.collect()
    gc.freeze()


@contextmanager
def disposable_cluster(home: Path, **settings: str) -> Iterator[Instance]:
    cluster = Instance(home, {"fsync": "off", **settings})
    try:
        yield cluster
    finally:
        cluster.destroy()


@pytest.fixture(scope="session")
def server_url(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    """An administrator's URL of the server that the tests share."""
    if given := os.environ.get("PGSLUICE_TEST_DATABASE_URL"):
        yield given
    elif request.config.getoption("--postgres") == "docker":
        from testcontainers.community.postgres import PostgresContainer

        with PostgresContainer("postgres:18", driver=None) as container:
            yield container.get_connection_url()
    else:
        with disposable_cluster(tmp_path_factory.mktemp("server")) as cluster:
            yield cluster.start()


@pytest.fixture(scope="session")
def migrated_template(server_url: str) -> Iterator[str]:
    from pgsluice.database import schema

    with disposable_database(server_url) as name:
        schema.migrate(with_database(server_url, name))
        yield name


@pytest.fixture
def empty_url(server_url: str) -> Iterator[str]:
    """A new database with nothing in it."""
    with disposable_database(server_url) as name:
        yield with_database(server_url, name)


@pytest.fixture
def url(server_url: str, migrated_template: str) -> Iterator[str]:
    """A new database with our schemas."""
    with disposable_database(server_url, migrated_template) as name:
        yield with_database(server_url, name)


@pytest.fixture
def db(url: str) -> Iterator[database.Connection]:
    """An autocommit connection to `url`."""
    with database.connect(url) as connection:
        yield connection


@pytest.fixture
def cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Instance]:
    """A running server of the test's own, to restart or replicate from. `start()` gives its URL."""
    with disposable_cluster(tmp_path_factory.mktemp("cluster"), wal_level="logical") as private:
        private.start()
        yield private


@pytest.fixture
def home(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Path]:
    """A new PGSLUICE_HOME. A server that the test starts there is removed afterwards."""
    with disposable_cluster(tmp_path_factory.mktemp("home")) as private:
        yield private.home


@pytest.fixture(scope="session")
def shared() -> Path:
    """The folder of public data and known answers beside the checkout."""
    folder = CHECKOUT.parent / "shared"
    if not folder.is_dir():
        pytest.skip(f"the public data is not at {folder}")
    return folder


@pytest.fixture
def shop(url, db):
    """Helpers for a source table and its jobs, run in this process."""
    from tests.shop import Shop

    with database.Pool(url) as pool:
        yield Shop(db, pool)
