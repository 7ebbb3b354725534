"""The shape with a basket per row, its items side by side."""

from pgsluice.guessing.wide.rows import PADDING, first_rows
from pgsluice.guessing.wide.rule import are_a_table, are_baskets, are_marks, is_prose
from pgsluice.guessing.wide.strays import refuse_strays

__all__ = ["PADDING", "are_a_table", "are_baskets", "are_marks", "first_rows", "is_prose", "refuse_strays"]
