"""What is worth reading among patterns and rules. Findings know baskets only through a `Counter`."""

from pgsluice_miners.findings.insights import Insights, find_insights
from pgsluice_miners.findings.outsize import find_outsize_baskets
from pgsluice_miners.findings.pattern_counts import PatternCounts
from pgsluice_miners.findings.trends import Trends, find_trends

__all__ = ["Insights", "PatternCounts", "Trends", "find_insights", "find_outsize_baskets", "find_trends"]
