"""Pattern mining on arrays, with no database. `mine`, `mine_frame` and `Miner` are the ways in."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pgsluice_miners.errors import MiningError, TooManyResults

if TYPE_CHECKING:
    from pgsluice_miners.api import Mined, Miner, Records, guess_columns, mine, mine_frame
    from pgsluice_miners.api.records import (
        Bundle,
        Change,
        Difference,
        Event,
        FollowUp,
        Insight,
        Item,
        NextItem,
        Offer,
        Pattern,
        Rule,
        Substitute,
    )

__all__ = ["Mined", "Miner", "MiningError", "Records", "TooManyResults", "mine", "mine_frame"]
__all__ += ["guess_columns"]
__all__ += ["Bundle", "Change", "Difference", "Event", "FollowUp", "Insight", "Pattern", "Rule"]
__all__ += ["Item", "NextItem", "Offer", "Substitute"]


def __getattr__(name: str) -> Any:
    # Importing Numba takes half a second, which those who only want the errors are spared.
    if name in __all__:
        api = import_module("pgsluice_miners.api")
        return getattr(api if name in api.__all__ else api.records, name)
    raise AttributeError(name)
