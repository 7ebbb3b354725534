"""Publishing: a model hands over keyed rows, and only those that differ are written."""

from pgsluice.publishing.publisher import Mirrors, Publisher
from pgsluice.publishing.tables import Columns, Difference, Rows, Table, number_keys

__all__ = ["Columns", "Difference", "Mirrors", "Publisher", "Rows", "Table", "number_keys"]
