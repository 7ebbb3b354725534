"""Themes: texts grouped by the vectors of their meanings, and named by their graphs."""
