"""The table of items, which every kind of job fills."""

from pgsluice.publishing import Table

ITEM = Table(
    "item", ["item"], {"label": "text", "value": "float8"}, {"item": "text"}, packed={"count": "int4"}
)
