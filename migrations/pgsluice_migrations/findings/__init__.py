"""The types of finding. A run stores each one's sentence, for the terminal, SQL, the report and alerts."""

from pgsluice_migrations.findings.changes import DECLINE, TREND
from pgsluice_migrations.findings.declared import FindingType
from pgsluice_migrations.findings.differences import DIFFERENCE
from pgsluice_migrations.findings.insights import INSIGHT
from pgsluice_migrations.findings.themes import THEME

__all__ = ["DECLINE", "DIFFERENCE", "FINDING_TYPES", "INSIGHT", "THEME", "TREND", "FindingType"]

FINDING_TYPES = (THEME, INSIGHT, TREND, DECLINE, DIFFERENCE)
