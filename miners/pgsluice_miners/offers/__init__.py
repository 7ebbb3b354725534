"""What to offer: with a basket, instead of an item, or to a customer; and how many."""
