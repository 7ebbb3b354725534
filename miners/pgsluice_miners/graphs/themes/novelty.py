"""Whether a theme is a new subject. One that has only now split off, or gathered enough texts, is not.

>>> are_new(Ragged.of_lists([range(90, 100), range(0, 100, 10)]), np.repeat([1, 2], [90, 10]), np.zeros(100))
array([ True, False])
"""

import numpy as np
from scipy import special

from pgsluice_miners.core import Array, Ragged

# Themes are drawn round texts that came together, so the level is far stricter than their number asks.
_LEVEL = 1e-7
# A theme is new while most of it is within this newest share of the texts, or twice that of the last arrival.
_NEWEST = 1 / 20


def are_new(themes: Ragged, arrivals: Array, times: Array) -> Array:
    """Whether most of each one's texts are among the latest, both by arrival and by time, and not by chance.

    `arrivals` has a number for each text, which is higher for those that came at a later run.
    """
    newest = max(_NEWEST, 2 * np.mean(arrivals == arrivals.max()))
    found = np.ones(themes.height, np.bool_)
    for order in (arrivals, times) if np.ptp(times) else (arrivals,):
        # For each text, the share of all that are no earlier.
        shares = 1 - np.searchsorted(np.sort(order), order[themes.values]) / len(order)
        owners = themes.owners()
        shares = shares[np.lexsort((shares, owners))]
        later, sizes = np.arange(len(owners)) - themes.offsets[owners] + 1, themes.lengths[owners]
        is_late = (
            (2 * later > sizes) & (shares <= newest) & (special.bdtrc(later - 1, sizes, shares) < _LEVEL)
        )
        found &= np.bincount(owners, is_late, themes.height) > 0
    return found
