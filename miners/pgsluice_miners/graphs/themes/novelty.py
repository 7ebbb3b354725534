"""Whether a theme is a new subject, where texts have no time. One that has only now split off is not.

>>> from pgsluice_miners.core import Ragged
>>> are_new(Ragged.of_lists([range(90, 100), range(0, 100, 10)]), np.repeat([1, 2], [90, 10])).tolist()
[True, False]
"""

import numpy as np
from scipy import special

from pgsluice_miners.core import Array, Ragged

# Of all the themes that a job may ever form, few then pass by chance.
_LEVEL = 1e-6


def are_new(themes: Ragged, arrivals: Array) -> Array:
    """Whether far more of each one's texts than chance allows came as late as its median text did.

    `arrivals` has a number for each text, which is higher for those that came later.
    """
    ordered, found = np.sort(arrivals), []
    for texts in themes.tolist():
        own = np.sort(arrivals[texts])
        start = own[(len(own) - 1) // 2]
        share = 1 - np.searchsorted(ordered, start) / len(ordered)
        found.append(special.bdtrc((own >= start).sum() - 1, len(own), share) < _LEVEL)
    return np.array(found, np.bool_)
