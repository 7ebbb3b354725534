"""What passes from a miner to the findings: its patterns and rules, and one way to count itemsets."""
