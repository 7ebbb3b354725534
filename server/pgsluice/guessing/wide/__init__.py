"""The shape with a basket per row, its items side by side."""

from pgsluice.guessing.wide.non_items import refuse_non_items
from pgsluice.guessing.wide.rows import PADDING, first_rows
from pgsluice.guessing.wide.rule import are_a_table, are_baskets, are_marks, is_prose

__all__ = ["PADDING", "are_a_table", "are_baskets", "are_marks", "first_rows", "is_prose", "refuse_non_items"]
