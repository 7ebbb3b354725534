"""Significance tests, their correction and the ranking of findings: numbers in, numbers out."""
