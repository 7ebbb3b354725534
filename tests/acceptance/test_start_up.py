"""A command loads only the libraries that it needs."""

import re

import pytest

from tests.support import pgsluice

# Each would add half or more to the time that these commands take.
HEAVY = {"alembic", "apprise", "numba", "numpy", "pyarrow", "scipy", "sqlalchemy"}


@pytest.mark.parametrize("command", ["--help", "status", "rules shop", "news shop", "explain shop a"])
def test_reading_loads_no_heavy_library(shop, url, command):
    shop.table()
    shop.fill("ab", "ab", "bc")
    shop.create()
    shop.check()
    listed = pgsluice(*command.split(), url=url, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    loaded = set(re.findall(r"^import time:.*\| +(\w+)$", listed, re.MULTILINE))
    assert "psycopg" in loaded
    assert not loaded & HEAVY
