"""The fields of JSON documents that can't give a finding, or only ones that nobody asked for.

>>> from pgsluice_miners.graphs.miner import Graph, GraphMiner
>>> miner, fields = GraphMiner(), [(0, "id", 1), (0, "version", 2), (0, "colour", 3)]
>>> values = [("document", f"x{n}", "1", "rgb"[n % 3]) for n in range(60)]
>>> miner.apply((row[1], Graph([(value, None) for value in row], fields)) for row in values)
>>> noisy_fields(miner.contents())
{'id': 'values that hardly repeat', 'version': 'the same in every document'}
"""

import re

import numpy as np

from pgsluice_miners.core import Ragged
from pgsluice_miners.graphs.encoding import LOW_BITS, Contents, relation_ends
from pgsluice_miners.options.tuning import smallest_group

# Fewer documents, or fewer values of a field, tell nothing.
_ENOUGH = 30
# A field whose values hardly repeat has fewer than this share of them among those that come three times.
_REPEATED = 0.05
NUMBER = re.compile(r"-?\d+(\.\d+)?([eE][-+]?\d+)?")
# Numbers that stand for something, so that it matters which are equal.
_CODE = re.compile(r"(?i:(^|[\W_])(ids?|code|no|number|sku|port|zip|status|year))$|Id$|ID$")


def noisy_fields(contents: Contents) -> dict[str, str]:
    """The reason for each, by its name."""
    symbols, documents = contents.symbols, len(contents.slots)
    concepts, relations = (part.take(contents.slots) for part in contents.graphs[:2])
    if documents < _ENOUGH:
        return {}
    source, target = relation_ends(concepts, relations)
    names, values = relations.values[:, 1].astype(np.int64), concepts.values[target]
    is_object = np.bincount(names[np.isin(target, source)], minlength=len(symbols.names)) > 0
    pairs, numbers = np.unique(names << 32 | values, return_inverse=True)
    counts = Ragged.of_pairs(numbers, relations.owners(), len(pairs)).lengths
    by_field = Ragged(np.searchsorted(pairs >> 32, np.arange(len(symbols.names) + 1)), np.arange(len(pairs)))
    # A field's name can be a value too, such as an address that is used as a key.
    holders = Ragged.of_pairs(names, relations.owners(), len(symbols.names)).lengths
    found = {}
    for name in np.flatnonzero(~is_object & (holders >= smallest_group(documents))).tolist():
        field, own = symbols.names.listed[name], counts[by_field.row(name)]
        types = (symbols.labels.listed[label][0] for label in pairs[by_field.row(name)] & LOW_BITS)
        if own.min() == documents:
            found[field] = "the same in every document"
        elif len(own) >= _ENOUGH and own[own >= 3].sum() < _REPEATED * own.sum():
            found[field] = "values that hardly repeat"
        elif len(own) >= _ENOUGH and not _CODE.search(field) and all(map(NUMBER.fullmatch, types)):
            found[field] = "measurements, whose exact values say little"
    return found
