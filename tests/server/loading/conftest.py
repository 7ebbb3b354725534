"""A table to load into. The tests share a database, and each has a schema of its own."""

import secrets

import pytest

from pgsluice import database
from pgsluice.loading import loader
from pgsluice.loading.options import Options
from tests.support import disposable_database, with_database


class Sales:
    def __init__(self, url, db, folder):
        self.url, self.db, self.folder = url, db, folder

    def file(self, content, name="sales.csv"):
        path = self.folder / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def load(self, *contents, name="sales.csv", table="sales", **options):
        """Load a file for each of the contents, and return the notes."""
        paths = [self.file(content, f"{number}{name}") for number, content in enumerate(contents, 1)]
        return "\n".join(loader.load(self.db, paths, table, Options(**options)).notes)

    def types(self):
        query = (
            "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute "
            "WHERE attrelid = to_regclass('sales') AND attnum > 0 ORDER BY attnum"
        )
        return dict(self.db.execute(query).fetchall())

    def rows(self):
        """The rows in the order loaded, as PostgreSQL writes their values."""
        columns = ", ".join(f'"{name}"::text' for name in self.types())
        return self.db.execute(f"SELECT {columns} FROM sales ORDER BY ctid").fetchall()

    def column(self, name):
        position = list(self.types()).index(name)
        return self.types()[name], [row[position] for row in self.rows()]


@pytest.fixture(scope="session")
def loading_url(server_url, migrated_template):
    with disposable_database(server_url, migrated_template) as name:
        yield with_database(server_url, name)


@pytest.fixture
def sales(loading_url, tmp_path):
    schema = f"test_{secrets.token_hex(4)}"
    url = f"{loading_url}{'&' if '?' in loading_url else '?'}options=-csearch_path%3D{schema}"
    with database.connect(url) as db:
        db.execute(f"CREATE SCHEMA {schema}; SET TimeZone = 'UTC'; SET DateStyle = ISO")
        yield Sales(url, db, tmp_path)
