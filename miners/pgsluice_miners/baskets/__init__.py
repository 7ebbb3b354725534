"""How baskets are held: read from lines, stored in a prefix tree, and indexed by member."""
