"""How baskets are held: read from lines, and indexed by member."""
