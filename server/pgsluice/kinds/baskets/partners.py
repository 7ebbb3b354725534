"""Each item's best partners as rows of their table."""

from pgsluice.kinds.baskets.tables import BasketTables
from pgsluice.publishing import Publication
from pgsluice_miners.incremental.miner import BasketMiner


def publish(publication: Publication, miner: BasketMiner, tables: BasketTables) -> None:
    """Write the partners that have moved."""
