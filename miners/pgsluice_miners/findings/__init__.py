"""What is worth reading among patterns and rules. Findings know baskets only through a `Counter`."""

from pgsluice_miners.findings.bundles import Bundles, find_bundles
from pgsluice_miners.findings.changes import Changes, find_changes
from pgsluice_miners.findings.differences import Differences, find_differences
from pgsluice_miners.findings.follow_ups import FollowUps, find_follow_ups
from pgsluice_miners.findings.insights import Insights, find_insights
from pgsluice_miners.findings.outsize import find_outsize_baskets
from pgsluice_miners.findings.pattern_counts import PatternCounts
from pgsluice_miners.findings.timelines import Timelines, count_timelines

__all__ = ["Changes", "Insights", "PatternCounts", "find_changes", "find_insights", "find_outsize_baskets"]
__all__ += ["Bundles", "Differences", "Timelines", "count_timelines", "find_bundles", "find_differences"]
__all__ += ["FollowUps", "find_follow_ups"]
