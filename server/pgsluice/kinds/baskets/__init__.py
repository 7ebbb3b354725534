"""The four basket kinds: from a source's lines to the miner, and from its results to the tables."""
