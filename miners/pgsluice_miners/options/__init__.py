"""What to mine: the kinds of job, their options, exact thresholds and self-tuning."""
