"""Where compiled kernels are kept: those that came with the package, and those compiled since.

Each signature of a kernel has a file, named after all that its code depends on. So installs can share a
folder, and writers need no lock. Numba's own cache is bound to a path, and is of no use where it can't write.
"""

import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any
from uuid import uuid4

import numba
from llvmlite import binding
from numba.core import config
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from platformdirs import user_cache_path

from pgsluice_miners.core.signatures import spelled

# The package's build fills it.
_SHIPPED = Path(__file__).with_name("shipped")
_FOLDERS = [_SHIPPED]
# An account may have no home.
with suppress(RuntimeError):
    _FOLDERS.insert(0, Path(config.CACHE_DIR or user_cache_path("pgsluice") / "kernels"))
_TOOLS = sys.implementation.cache_tag, getattr(sys, "abiflags", ""), numba.__version__


class MachineCode(NullCache):  # type: ignore[misc]
    """One kernel's files. Numba asks it for a signature before compiling that, and hands it the result."""

    def __init__(self, function: Callable[..., object]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        name = self.name(signature, context.codegen())
        payload = _read(name) or _adapted(name, context.codegen())
        if payload is None:
            return None
        # Numba would set up the whole compiler here, which takes longer than loading all kernels of a run.
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *payload)

    def save_overload(self, signature: Any, result: Any) -> None:
        # Such code holds addresses of this process.
        if not result.library.has_dynamic_globals:
            *payload, environments = result._reduce()
            # Those of Numba's own helpers hold nothing, and loading them would import a dozen more modules.
            needed = [e for e in environments if e.consts or not e.globals["__name__"].startswith("numba.")]
            _write(self.name(signature, result.codegen), (*payload, needed))

    def name(self, signature: Any, codegen: Any) -> str:
        """The suffix stands for the processor."""
        system, *processor = codegen.magic_tuple()
        settings = bool(config.BOUNDSCHECK), repr(config.OPT)
        built = _digest(self._function.__module__, spelled(signature), system, _TOOLS, settings)
        return f"{self._function.__qualname__}-{built}.{_digest(processor)}"


def export(kernel: Any, signature: Any, folder: Path) -> None:
    """Copy the file of a signature that has been compiled."""
    name = kernel._cache.name(signature, kernel.targetctx.codegen())
    if (payload := _read(name)) is None:
        raise OSError(f"can't write to {_FOLDERS[0]}")
    _put(folder / name, payload)


def _digest(*parts: object) -> str:
    return blake2b(repr(parts).encode(), digest_size=8).hexdigest()


def _read(name: str) -> Any:
    for folder in _FOLDERS:
        # A crash of the machine can leave a file cut short.
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            return pickle.loads((folder / name).read_bytes())
    return None


def _write(name: str, payload: Any) -> None:
    """To the first folder that takes it. If none does, the next process does this work again."""
    for folder in _FOLDERS:
        with suppress(OSError):
            return _put(folder / name, payload)


def _put(path: Path, payload: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{uuid4()}.tmp")
    draft.write_bytes(dumps(payload))
    draft.replace(path)


def _adapted(name: str, codegen: Any) -> Any:
    """Code that was shipped for another processor. Only the last step of compiling is done again."""
    for foreign in _SHIPPED.glob(f"{Path(name).stem}.*"):
        (library, form, (_, bitcode)), *rest = pickle.loads(foreign.read_bytes())
        module = binding.parse_bitcode(bitcode)
        # LLVM fits vectors of a fixed length to any processor, but not Arm's scalable ones.
        if "vscale" not in str(module):
            payload = (library, form, (codegen._tm.emit_object(module), bitcode)), *rest
            _write(name, payload)
            return payload
    return None
