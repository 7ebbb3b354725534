"""A graph job's hierarchy of clusters, as `pgsluice tree` shows it."""

from pgsluice import database
from pgsluice.database import Connection
from pgsluice.kinds.base import Outline

_SQL = database.queries("graphs")
# No cluster has this id.
_ROOT = 0
_LONGEST = 300


def outline(connection: Connection, job: str, graphs: int, depth: int, width: int) -> Outline:
    """A cluster with several parents is one node with several edges."""
    clusters, links = connection.execute(_SQL["totals"], {"job": job}).fetchall()[0]
    result = Outline(f"graphs: {graphs:,}, clusters: {clusters:,}, links: {links:,}")
    result.nodes[_ROOT], level = "all graphs", [_ROOT]
    for _ in range(depth):
        rows = connection.execute(_SQL["children"], {"job": job, "parents": level, "width": width})
        level, hidden = [], {}
        for parent, siblings, cluster, description, size, cohesion, exact in rows:
            if cluster not in result.nodes:
                text = description if len(description) <= _LONGEST else description[:_LONGEST] + "…"
                result.nodes[cluster] = f"{text} ({size:,}, cohesion {'' if exact else '≥ '}{cohesion:.3g})"
                level.append(cluster)
            result.edges.append((parent, cluster))
            if siblings > width:
                hidden[parent] = siblings - width
        for parent, count in hidden.items():
            result.nodes[-1 - parent] = f"… {count:,} more"
            result.edges.append((parent, -1 - parent))
    return result
