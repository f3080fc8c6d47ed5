"""f32 functions that LLVM can vectorise. Without Intel's SVML, numba calls libm once per element."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic

from . import streams

f32, i32, u32, u64 = np.float32, np.int32, np.uint32, np.uint64
Function = TypeVar("Function", bound=Callable[..., Any])


def inlined(function: Function) -> Function:
    return cast(Function, numba.njit(fastmath=True, error_model="numpy", forceinline=True)(function))


def kernel(function: Function) -> Function:
    return cast(Function, numba.njit(fastmath=True, error_model="numpy", cache=True)(function))


def _stack_floats(_context: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        memory = cgutils.alloca_once(builder, context.get_data_type(numba.float32), count.literal_value)
        memory.align = 64
        return memory

    return numba.types.CPointer(numba.float32)(count), generate


# LLVM knows that stack memory aliases nothing, so loops over it need no overlap checks.
stack_floats: Any = intrinsic(prefer_literal=True)(_stack_floats)
_bits = inlined(streams.bits)

_EXP = tuple(f32(1 / math.factorial(k)) for k in range(6, -1, -1))
_ATANH = tuple(f32(2 / k) for k in range(11, 0, -2))
_SIN = tuple(f32((-1) ** k / math.factorial(2 * k + 1)) for k in range(5, -1, -1))
_COS = tuple(f32((-1) ** k / math.factorial(2 * k)) for k in range(5, -1, -1))


@inlined
def bits(key: Any, counter: Any) -> Any:
    return _bits(key, u32(counter), u32)


@inlined
def _horner(c: Any, x: Any) -> Any:
    """The six leading coefficients, highest power first."""
    return ((((c[0] * x + c[1]) * x + c[2]) * x + c[3]) * x + c[4]) * x + c[5]


@inlined
def exp(x: Any) -> Any:
    x = min(max(x, f32(-80)), f32(80))
    k = np.floor(x * f32(1 / math.log(2)) + f32(0.5))
    r = x - k * f32(math.log(2))
    return (_horner(_EXP, r) * r + _EXP[6]) * i32((i32(k) + 127) << 23).view(f32)


@inlined
def log1p(y: Any) -> Any:
    """For -0.3 <= y <= 1, as 2 atanh(y / (2 + y))."""
    s = y / (f32(2) + y)
    return s * _horner(_ATANH, s * s)


@inlined
def gaussians(key: Any, counter: Any, other_counter: Any) -> tuple[Any, Any]:
    """Box-Muller. The angle is doubled so that the series need only cover half a turn."""
    uniform = (f32(i32(bits(key, counter) >> u32(9))) + f32(0.5)) * f32(2.0**-23)
    word = f32(uniform).view(i32)
    exponent = i32(word - 0x3F3504F3) >> 23  # leaves a mantissa within a factor sqrt(2) of 1
    mantissa = i32(word - (exponent << 23)).view(f32)
    radius = np.sqrt(f32(-2) * (f32(i32(exponent)) * f32(math.log(2)) + log1p(mantissa - f32(1))))
    angle = f32(i32(bits(key, other_counter))) * f32(math.pi * 2.0**-32)
    sin, cos = angle * _horner(_SIN, angle * angle), _horner(_COS, angle * angle)
    return radius * (f32(1) - f32(2) * sin * sin), radius * f32(2) * sin * cos
