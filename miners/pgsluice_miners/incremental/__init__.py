"""The basket miner: it stores baskets, and keeps their patterns and rules current as they change."""
