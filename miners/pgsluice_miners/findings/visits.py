"""What each customer bought for the first time at each visit, which is their baskets of one day."""

from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array, Ragged, kernel, offsets_of


class Visits(NamedTuple):
    """A customer's visits are numbered one after another, the oldest first.

    >>> holders = Ragged.of_lists([[0, 2, 3], [1, 3]])
    >>> visits = Visits.of(np.array([0, 1, 0, 0]), np.array([5, 5, 7, 7]), holders)
    >>> visits.firsts.tolist(), visits.activity.tolist()
    ([[0], [2, 1]], [[1.0, 1.0], [2.0, 1.0], [1.0, 1.0]])
    """

    customers: Array  # by visit
    days: Array
    activity: Array  # by visit: how many items it has, and how many of those are new to the customer
    ends: Array  # by customer: one after their last visit
    firsts: Ragged  # by item: the visits at which a customer first bought it

    @classmethod
    def of(cls, customers: Array, days: Array, holders: Ragged) -> "Visits":
        """From each basket's customer and day, oldest first, and the places of each item's baskets."""
        order = np.argsort(customers, kind="stable")
        customers, days = customers[order], days[order]
        is_new = np.append(True, (customers[1:] != customers[:-1]) | (days[1:] != days[:-1]))
        visit_of = np.empty(len(order), np.int32)
        visit_of[order] = is_new.cumsum() - 1
        customers, activity = customers[is_new], np.zeros((np.count_nonzero(is_new), 2))
        firsts = _firsts(holders, visit_of, customers, activity)
        return cls(
            customers, days[is_new].astype(float), activity, offsets_of(np.bincount(customers))[1:], firsts
        )


@kernel
def _firsts(holders: Ragged, visit_of: Array, customers: Array, activity: Array) -> Ragged:
    offsets, visits, used = np.zeros_like(holders.offsets), np.empty(len(holders.values), np.int32), 0
    # By customer: the last item that was met with them, and at which visit.
    last = np.full((customers[-1] + 1, 2), -1, np.int32)
    for item in range(len(offsets) - 1):
        for place in holders.values[holders.offsets[item] : holders.offsets[item + 1]]:
            visit = visit_of[place]
            own = last[customers[visit]]
            activity[visit, 0] += own[0] != item or own[1] != visit
            if own[0] != item:
                visits[used] = visit
                activity[visit, 1] += 1
                used += 1
            own[0], own[1] = item, visit
        offsets[item + 1] = used
    return Ragged(offsets, visits[:used], holders.degrees)
