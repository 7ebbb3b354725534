"""The kinds of job, each behind the interface in `base`."""

from pgsluice.jobs import Job
from pgsluice.kinds.base import Model


def model_class(job: Job) -> type[Model]:
    # Imported here, so that a process loads only the miners that its jobs need.
    if job.kind.graph:
        from pgsluice.kinds.graphs.model import GraphModel

        return GraphModel
    from pgsluice.kinds.baskets.model import BasketModel

    return BasketModel
