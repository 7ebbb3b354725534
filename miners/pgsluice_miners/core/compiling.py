"""How kernels, the inner loops, are compiled by Numba."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, cast
from zlib import crc32

import numba
from numba.core import event

F = TypeVar("F", bound=Callable[..., object])

# Numba notices a change to a kernel's own file, but not to the kernels that it calls. Naming each after all
# the sources keeps an upgrade from running stale code.
_SOURCES = crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))))


def kernel(function: F, **options: object) -> F:
    """Compile a function on first use. Never `fastmath`: rounding could cross a threshold."""
    function.__qualname__ += f"_{_SOURCES:x}"
    options |= {"nogil": True, "error_model": "numpy"}
    try:
        return cast(F, numba.njit(cache=True, **options)(function))
    except RuntimeError:
        # Numba found no folder that it may write to, so each process compiles for itself.
        return cast(F, numba.njit(**options)(function))


def lean_kernel(function: F) -> F:
    """A kernel that makes no arrays. It skips reference counts, whose atomic updates threads fight over."""
    return kernel(function, _nrt=False)


def inlined(function: F) -> F:
    """Compile a small step into the kernels that call it."""
    return cast(F, numba.njit(nogil=True, inline="always", error_model="numpy")(function))


class _Announcer(event.Listener):  # type: ignore[misc]
    """Says once why nothing seems to happen."""

    said = False

    def on_start(self, _: object) -> None:
        if not self.said:
            self.said = True
            message = "Compiling the mining kernels for this machine. This takes some seconds, and only once."
            logging.getLogger(__name__).info(message, extra={"action": "compiling"})

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _Announcer())
