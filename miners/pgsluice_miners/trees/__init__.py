"""Mining from a prefix tree, as the papers do. It shares no search with `itemsets`, and so can check that."""
