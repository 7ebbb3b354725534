"""A copy of a model that another thread can read while the model goes on changing.

All is copied, unless a class says otherwise: its method `for_a_copy` gives attributes that the copy gets as
they are. That serves what never changes in place, and what only an update needs. A closure would lead back to
the original, so one that is not left out in this way is an error.

>>> class Store:
...     def for_a_copy(self):
...         return {"lines": self.lines}
>>> store = Store()
>>> store.lines, store.counts = np.arange(3), np.arange(3)
>>> copy = copied(store)
>>> copy.lines is store.lines, copy.counts is store.counts
(True, False)
"""

import io
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from types import FunctionType
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


@dataclass
class _AsItIs:
    value: object


def _kept(place: int) -> None:
    """In the pickle, this stands for a look-up among the objects that go round it."""


def copied(value: T, shared: tuple[type, ...] = ()) -> T:
    """Objects of the `shared` types are not copied. `deepcopy` would take each text in an array by itself."""
    kept, stream = list[object](), io.BytesIO()

    def keep(each: object) -> tuple[Callable[[int], None], tuple[int]]:
        kept.append(each)
        return _kept, (len(kept) - 1,)

    class Writer(pickle.Pickler):
        def reducer_override(self, each: Any) -> Any:
            if isinstance(each, np.ndarray):
                return keep(each.copy("K"))
            if isinstance(each, (_AsItIs, *shared)):
                return keep(each.value if isinstance(each, _AsItIs) else each)
            if isinstance(each, FunctionType) and each.__name__ == "<lambda>" and not each.__closure__:
                return keep(each)
            if hasattr(type(each), "for_a_copy"):
                given = {name: _AsItIs(own) for name, own in each.for_a_copy().items()}
                return _blank, (_AsItIs(type(each)),), vars(each) | given
            return NotImplemented

    class Reader(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            is_kept = (module, name) == (__name__, _kept.__name__)
            return kept.__getitem__ if is_kept else super().find_class(module, name)

    try:
        Writer(stream, pickle.HIGHEST_PROTOCOL).dump(value)
        copy: T = Reader(io.BytesIO(stream.getvalue())).load()
    finally:
        # The two classes are cycles, which would keep the arrays until the next collection.
        kept.clear()
    return copy


def _blank(cls: type) -> object:
    return object.__new__(cls)
