"""The declared tables. The revisions in `versions/` must produce exactly these."""

from pgsluice_migrations.tables import findings, gates, jobs, loading, news, results, themes
from pgsluice_migrations.tables.parts import metadata

__all__ = ["findings", "gates", "jobs", "loading", "metadata", "news", "results", "themes"]
