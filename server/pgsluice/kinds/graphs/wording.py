"""What findings on texts call their members: phrases in the texts' own words, and themes by their names."""

import numpy as np

from pgsluice_miners.core import Array
from pgsluice_miners.graphs.interest import Dialect
from pgsluice_miners.graphs.members import Members
from pgsluice_miners.graphs.phrases import Phrases
from pgsluice_miners.graphs.themes.names import theme_names

# Each takes a look at some of its texts.
_MOST_PHRASES = 3000


class Wording:
    def __init__(self, members: Members, dialect: Dialect) -> None:
        self._members, self._phrases = members, Phrases(members)
        self.themes = dict(
            zip(members.themes.tolist(), theme_names(members, self._phrases, dialect), strict=True)
        )

    def words(self, member: int) -> list[str]:
        """For a theme, the items of its patterns. News of those before it formed was news of it."""
        patterns = self.themes[member].patterns if member in self.themes else ()
        concepts = {
            self._members.concept(part) for each in patterns for part in self._members.concepts.row(each)
        }
        return sorted(type for type, referent in concepts if referent is None)

    def in_view(self, *members: int) -> str:
        """As the column `pattern` has it."""
        text = self._members.text(*members)
        return f"{self.themes[members[0]].phrase} ({text})" if members[0] in self.themes else text

    def phrases(self, found: Array) -> dict[str, str]:
        """By pattern: those of the commonest members, and of the members `found`."""
        members = self._members
        each = members.in_order(members.distinct)
        each = np.union1d(each[np.argsort(-members.counts[each], kind="stable")[:_MOST_PHRASES]], found)
        return {members.text(m): self._phrases.of(m) for m in each[~members.is_attribute[each]].tolist()}

    def in_headline(self, member: int) -> str:
        if member in self.themes:
            return f"The theme “{self.themes[member].phrase}”"
        if not self._members.has_wordings:
            return self._members.text(member)
        if self._members.is_attribute[member]:
            return self._members.concept(member)[0]
        return f"“{self._phrases.of(member)}”"
