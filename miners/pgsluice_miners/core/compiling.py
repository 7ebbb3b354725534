"""How kernels, the inner loops, are compiled by Numba."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, cast
from zlib import crc32

import numba
from numba.core import event
from numba.core.dispatcher import Dispatcher

from pgsluice_miners.core.machine_code import MachineCode

F = TypeVar("F", bound=Callable[..., object])

_BASICS = crc32(b"".join(Path(__file__).with_name(name).read_bytes() for name in ("bits.py", "compiling.py")))


def _stamp(function: F) -> F:
    """Name a function after its file, and the kernels, numbers and tuples that the file has imported.

    Numba notices a change to a kernel's own file alone, so after an upgrade it would run stale code.
    """
    used = [
        vars(value)["__qualname__"] if isinstance(value, Dispatcher) else getattr(value, "_fields", value)
        for value in function.__globals__.values()
        if isinstance(value, Dispatcher | int | float)
        or (isinstance(value, type) and issubclass(value, tuple))
    ]
    source = Path(function.__code__.co_filename).read_bytes()
    function.__qualname__ += f"_{crc32(source + repr(used).encode(), _BASICS):x}"
    return function


def kernel(function: F, **options: object) -> F:
    """Compile a function on first use. Never `fastmath`: rounding could cross a threshold."""
    compiled = numba.njit(_stamp(function), nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    compiled._cache = MachineCode(function)
    return cast(F, compiled)


def lean_kernel(function: F) -> F:
    """A kernel that makes no arrays. It skips reference counts, whose atomic updates threads fight over."""
    return kernel(function, _nrt=False)


def inlined(function: F) -> F:
    """Compile a small step into the kernels that call it."""
    return cast(F, numba.njit(nogil=True, inline="always", error_model="numpy")(_stamp(function)))


class _Announcer(event.Listener):  # type: ignore[misc]
    """Says once why nothing seems to happen."""

    said = False

    def on_start(self, _: object) -> None:
        if not self.said:
            self.said = True
            message = "Compiling mining code that this machine has not used before. This can take a minute."
            logging.getLogger(__name__).info(message, extra={"action": "compiling"})

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _Announcer())
