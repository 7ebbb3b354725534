"""The database schema: Alembic revisions for the tables, and SQL files for the functions and views.

The SQL files hold today's definitions and run after every upgrade, so a change to one needs a new revision.
"""

from pathlib import Path

FOLDER = Path(__file__).parent
# The newest revision. They are numbered, so that a schema from a later program can be told from an earlier.
HEAD = "0015"
# How many rows' numbers are stored together, in one pack.
PACK_SIZE = 32
# The first half of the key of the advisory lock that is held while the schemas change. Our others follow it.
LOCK_BASE = 1936487780
