"""Fuzzy terms for quantities: fitting them to each item, and grading baskets by them."""
