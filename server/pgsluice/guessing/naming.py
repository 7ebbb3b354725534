"""A name for the job and the table of some files."""

import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from pgsluice.loading.sheet import column_names


def stem_of(path: Path) -> str:
    return Path(re.sub(r"(?i)\.gz$", "", path.name)).stem


def name_for(paths: Sequence[Path]) -> str:
    """The words that their names start with, without numbers that tell them apart; else their folder's name.

    >>> name_for([Path("Sales 2024-01.csv.gz"), Path("sales2025.csv")]), name_for([Path("my-shop/1.csv")])
    ('sales', 'my_shop')
    """
    stems = [column_names([stem_of(path) or "1"])[0] for path in paths]
    name = stems[0]
    if len(set(stems)) > 1:
        words = zip(*(re.split(r"[\d_]+", stem) for stem in stems), strict=False)
        name = "_".join(same[0] for same in takewhile(lambda same: len(set(same)) == 1, words)).strip("_")
    return (
        name
        if any(map(str.isalpha, name))
        else column_names([paths[0].absolute().parent.name or "baskets"])[0]
    )
