"""How the process frees memory: a command in a hurry, and a server with care."""

import atexit
import ctypes
import gc
import platform
import sys

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_MMAP_THRESHOLD = -3
_USUAL_PACE = gc.get_threshold()


def for_a_command() -> None:
    """The libraries' objects last until the end, and rows have no cycles. Searching them for garbage, above
    all at exit, would take a third of a short command's time."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def for_a_server() -> None:
    """glibc would keep freed blocks of up to 32 MB in each thread's heap, so rebuilds would add up."""
    gc.set_threshold(*_USUAL_PACE)
    # No thread runs during a collection, and most of one would go on the libraries' objects.
    gc.freeze()
    # A refresh gives up the interpreter at each query, and must get it back soon from a thread that is busy.
    sys.setswitchinterval(0.0005)
    if _GLIBC:
        _GLIBC.mallopt(_MMAP_THRESHOLD, 4 << 20)


def collect() -> None:
    """A model has cycles, and must not keep its baskets while the next one reads its own."""
    gc.collect()
    give_back()


def give_back() -> None:
    """Return the heaps' free pages to the system. Large arrays can't use them, and so would come on top."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
