"""What lasts from one look at the findings to the next, and which of their changes are news."""

from pgsluice_miners.news.ledger import Ledger
from pgsluice_miners.news.look import APPEARED, ENDED, Event, Finding, Limits, Listed, Look, finding_id

__all__ = ["APPEARED", "ENDED", "Event", "Finding", "Ledger", "Limits", "Listed", "Look", "finding_id"]
