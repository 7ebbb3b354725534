"""The types of finding. A run stores each one's sentence, for the terminal, SQL, the report and alerts."""

from pgsluice_migrations.findings.bundles import BUNDLE
from pgsluice_migrations.findings.changes import DECLINE, TREND
from pgsluice_migrations.findings.declared import FindingType
from pgsluice_migrations.findings.differences import DIFFERENCE
from pgsluice_migrations.findings.follow_ups import FOLLOW_UP
from pgsluice_migrations.findings.insights import INSIGHT
from pgsluice_migrations.findings.themes import THEME

__all__ = ["FINDING_TYPES", "FindingType"]
__all__ += ["BUNDLE", "DECLINE", "DIFFERENCE", "FOLLOW_UP", "INSIGHT", "THEME", "TREND"]

FINDING_TYPES = (THEME, INSIGHT, TREND, DECLINE, DIFFERENCE, BUNDLE, FOLLOW_UP)
