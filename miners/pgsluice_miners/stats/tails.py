"""Upper bounds on the chance of so high a count. As logarithms, since real ones underflow a float."""

import numpy as np
from scipy import special

from pgsluice_miners.core import Array

_TINY = 1e-300


def log_tail(count: Array, mean: Array, trials: Array, variance: Array) -> Array:
    """The log of a bound on P(S ≥ count), where S is the successes in `trials` independent trials.

    A hypergeometric count is such a sum, and so is the total of several. This is the least of the binomial
    tail with the same mean (Hoeffding), its Chernoff bound for where that underflows, and Bennett's bound,
    which is the tighter one for common items.

    >>> np.exp(log_tail(*np.array([[10, 5], [5, 5], [10, 10], [2.5, 2.5]]))).round(6).tolist()
    [0.000977, 1.0]
    """
    logs = np.zeros(count.shape)
    # The binomial tail is a bound only from one above the mean.
    high = (count >= mean + 1) & (mean > 0)
    count, mean, trials, variance = count[high], mean[high], trials[high], variance[high]
    tail = special.betainc(count, trials - count + 1, mean / trials)
    chernoff = -special.rel_entr(count, mean) - special.rel_entr(trials - count, trials - mean)
    bennett = -special.kl_div(variance + count - mean, variance)
    logs[high] = np.minimum(np.minimum(np.log(np.maximum(tail, _TINY)), chernoff), bennett)
    return logs


def p_values(logs: Array) -> Array:
    """Probabilities from their logarithms, never so small that they would read as 0."""
    return np.exp(np.maximum(logs, np.log(_TINY)))
