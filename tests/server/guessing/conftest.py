"""A folder of files and a database, for `mine`."""

import shlex
from itertools import count

import pytest

from pgsluice import database
from pgsluice.cli import app
from pgsluice.guessing import proposal
from pgsluice.loading.options import Options, flags
from tests.support import disposable_database, with_database

_NUMBERS = count()


class Desk:
    """Each test has a job and a table under `name`, in a database that the tests share."""

    def __init__(self, url, db, folder, capsys):
        self.url, self.db, self.folder, self._capsys = url, db, folder, capsys
        self.name = f"job_{next(_NUMBERS)}"

    def file(self, content, name="sales.csv"):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def command(self, *words):
        """Run a command in this process, and return what it prints on both streams."""
        self._capsys.readouterr()
        assert not app([words[0], "--database", self.url, *map(str, words[1:])], standalone_mode=False)
        return "".join(reversed(self._capsys.readouterr()))

    def mine(self, *words, given=""):
        return self.command("mine", *words, "--name", self.name, *shlex.split(given))

    def load(self, path, given=""):
        return self.command("load", path, "--table", self.name, *shlex.split(given))

    def propose(self, path, job=None, **options):
        """Load a file into a new table as `mine` would, without making the job."""
        self.db.execute(f"DROP TABLE IF EXISTS {self.name}")
        return proposal.for_files(self.db, [path], Options(**options), job or {}, self.name)

    def chosen(self, path):
        return flags(self.propose(path).chosen)

    def counts(self):
        """The job's number of baskets, and each item's."""
        items = self.db.execute("SELECT item, count FROM sluice.items WHERE job = %s", [self.name])
        return self.job("baskets"), dict(items.fetchall())

    def job(self, column):
        return database.value(self.db, f"SELECT {column} FROM sluice.jobs WHERE job = %s", [self.name])


@pytest.fixture(scope="session")
def guessing_url(server_url, migrated_template):
    with disposable_database(server_url, migrated_template) as name:
        yield with_database(server_url, name)


@pytest.fixture
def desk(guessing_url, tmp_path, capsys):
    with database.connect(guessing_url) as db:
        yield Desk(guessing_url, db, tmp_path, capsys)
