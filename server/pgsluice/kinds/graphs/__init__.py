"""The kind `graph`: from a source's rows to the miner, and from its results to the tables."""
