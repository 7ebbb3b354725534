"""The declared tables. The revisions in `versions/` must produce exactly these."""

from pgsluice_migrations.tables import findings, jobs, loading, partners, results
from pgsluice_migrations.tables.parts import metadata

__all__ = ["findings", "jobs", "loading", "metadata", "partners", "results"]
