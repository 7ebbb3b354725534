"""Themes: their view and their sentence."""

from pgsluice_migrations.findings.declared import FindingType
from pgsluice_migrations.sentences import Found, percent


def _headline(found: Found, noun: str) -> str:
    about = f"{found['count']:,} {noun}s ({percent(found['support'])}) are about “{found['theme']}”"
    return about + (", which is new." if found["is_new"] else ".")


class _Themes(FindingType):
    def view(self) -> str:
        """A theme's name may lag as any finding does, but its size is that of the last run."""
        return """
            CREATE OR REPLACE VIEW sluice.themes AS
            SELECT job, theme_id, finding_id,
                (row_number() OVER (PARTITION BY job ORDER BY t.size DESC, theme_id))::integer AS rank,
                theme, r.patterns, t.size, t.size::float8 / j.baskets AS share,
                phrases, items, first_seen, headline
            FROM sluice_internal.current_finding JOIN sluice_internal.published j USING (job),
                json_to_record(facts) r(theme_id bigint, theme text, patterns text[], phrases text[]),
                sluice_internal.theme t
            WHERE type = 'theme' AND t.id = theme_id;"""


THEME = _Themes(
    "theme",
    "What the texts are about",
    _headline,
    "theme_id bigint, theme text, patterns text[], phrases text[]",
    {
        "view": "A text job's texts, grouped by meaning. A text is in at most one theme.",
        "theme_id": "It stays through new texts and rebuilds, while most of the theme does.",
        "rank": "The place among the job's themes, from 1 for the largest.",
        "theme": "A short phrase, in the words of the theme's texts and in their order.",
        "patterns": "The graph patterns that best tell it from the other themes, the best first.",
        "size": "Its texts, which theme_members lists.",
        "share": "size / all of the job's texts.",
        "phrases": "Each of the patterns as its texts put it.",
        "items": "The one member, theme=<theme_id>, by which trends, declines, timelines and news name it.",
    },
)
