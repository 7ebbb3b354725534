"""What every algorithm builds on: flat and ragged arrays, strings, compiled kernels and threads."""

from pgsluice_miners.core.arrays import Array, offsets_of, sort_rows, spans, stack_rows, with_room
from pgsluice_miners.core.compiling import inlined, kernel, lean_kernel
from pgsluice_miners.core.ragged import Ragged
from pgsluice_miners.core.strings import Dictionary, Strings, distinct
from pgsluice_miners.core.threads import Stride, workers

__all__ = ["Array", "Ragged", "Stride", "offsets_of", "sort_rows", "spans", "stack_rows", "with_room"]
__all__ += ["Dictionary", "Strings", "distinct", "inlined", "kernel", "lean_kernel", "workers"]
