"""Algorithms on an index of baskets: growing patterns, counting itemsets and deriving rules."""
