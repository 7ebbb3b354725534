"""Where a basket job's shards are held and stored. Only `cluster` imports Dask."""
