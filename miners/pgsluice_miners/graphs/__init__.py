"""Patterns, clusters and rules over conceptual graphs. Start at `miner.GraphMiner`.

Nothing is imported here, so that a reader can use `model` and `notation` without loading Numba.
"""
