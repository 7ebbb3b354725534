"""The processor's instructions for counting bits and fetching memory ahead, for use in kernels."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

_FALSE = ir.IntType(1)(0)


def _ones(_context: Any, word: Any) -> Any:
    return types.int64(word), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


def _lowest(_context: Any, word: Any) -> Any:
    return types.int64(word), lambda _context, builder, _signature, words: builder.cttz(words[0], _FALSE)


def _highest(_context: Any, word: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.sub(ir.IntType(64)(63), builder.ctlz(arguments[0], _FALSE))

    return types.int64(word), emit


def _prefetch(_context: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        function = builder.module.declare_intrinsic(
            "llvm.prefetch", [pointer], ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        )
        address = builder.bitcast(builder.gep(data, [arguments[1]]), pointer)
        builder.call(function, [address, flag(0), flag(3), flag(1)])  # to read, to keep, as data

    return types.void(array, index), emit


prefetch = intrinsic(_prefetch)  # a hint that an entry of a flat array will soon be read
ones = intrinsic(_ones)  # how many bits of a 64-bit word are set
lowest = intrinsic(_lowest)  # the place of its lowest set bit
highest = intrinsic(_highest)  # and of its highest
