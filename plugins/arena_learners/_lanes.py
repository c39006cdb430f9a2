"""Short vectors for compiled kernels: one operation on 8 to 64 numbers, held in registers.

numba vectorises simple loops by itself, but cannot keep several running vectors in registers.
LLVM maps these to whatever the processor has. The primitives work only inside a kernel.

Lanes take `+ - * / & | << >> < >=` lane by lane, and a number on the right stands for every lane.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba.core import cgutils, types
from numba.core.registry import cpu_target
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    register_jitable,
    register_model,
    type_callable,
)
from numpy.typing import NDArray

Lanes = Any
Singles = NDArray[np.float32]
Codegen = Callable[[Any, Any, Any, Any], Any]

# Single-precision numbers in two registers. The cache is keyed on the same list of features.
TWO_REGISTERS = 32 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 16

# In a kernel `int` keeps a number's width and sign. This does not.
signed = cast(Callable[[Any], int], np.int64)
# An index that numba need not check for being negative.
unsigned = cast(Callable[[int], int], np.uint64)


@register_jitable
def round_up(count: int, step: int) -> int:
    """The least multiple of `step` that holds `count`."""
    return -(-count // step) * step


def aligned_zeros(rows: int, columns: int, dtype: Any = float) -> NDArray[Any]:
    """Scratch that starts on a cache line: lanes that straddle two load at half the speed."""
    room = np.zeros(rows * columns + 64, dtype)
    address = room.__array_interface__["data"][0]
    return np.ndarray((rows, columns), dtype, room, offset=-address % 64)


class _LanesType(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Lanes({dtype}, {width})")


class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        vector = ir.VectorType(element, lanes.width)
        super().__init__(manager, lanes, vector)  # type: ignore[no-untyped-call]


register_model(_LanesType)(_LanesModel)


def _primitive(define: Callable[..., tuple[Any, Codegen]]) -> Callable[..., Any]:
    """`define` maps the arguments' types to a signature and a function that emits the code."""
    primitive: Callable[..., Any] = intrinsic(prefer_literal=True)(define)
    return primitive


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: _LanesType) -> Any:
    """`value` as lanes: a number is converted, and repeated."""
    if isinstance(kind, _LanesType):
        return value
    number = context.cast(builder, value, kind, lanes.dtype)
    empty = context.get_value_type(lanes)(ir.Undefined)
    first = builder.insert_element(empty, number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), lanes.width)(None))


def _address(context: Any, builder: Any, signature: Any, values: Any, lanes: _LanesType) -> Any:
    """Where the lanes lie, for a call whose first arguments are an array and its index."""
    (array, index), view = signature.args[:2], context.make_array(signature.args[0])
    if isinstance(index, types.BaseTuple):
        parts = list(zip(cgutils.unpack_tuple(builder, values[1]), signature.args[1], strict=True))
    else:
        parts = [(values[1], index)]
    indices = [context.cast(builder, value, kind, types.intp) for value, kind in parts]
    first = cgutils.get_item_pointer(
        context, builder, array, view(context, builder, values[0]), indices
    )
    return builder.bitcast(first, context.get_value_type(lanes).as_pointer())


def _compare_places(
    context: Any, builder: Any, symbol: str, value: Any, kind: Any, width: int
) -> Any:
    """Compare 0, 1, 2… with a whole number."""
    places = _LanesType(types.int32, width)
    numbers = context.get_value_type(places)([*range(width)])
    return builder.icmp_signed(symbol, numbers, _spread(context, builder, value, kind, places))


def _call(builder: Any, name: str, lanes: _LanesType, *arguments: Any) -> Any:
    """One of LLVM's own functions, on lanes of floating-point numbers."""
    kind = ir.FunctionType(arguments[0].type, [argument.type for argument in arguments])
    name = f"llvm.{name}.v{lanes.width}f{lanes.dtype.bitwidth}"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _pick(builder: Any, left: Any, right: Any, places: Sequence[int]) -> Any:
    """Some of the lanes of `left` followed by `right`."""
    return builder.shuffle_vector(
        left, right, ir.VectorType(ir.IntType(32), len(places))([*places])
    )


@_primitive
def load(_: Any, array: Any, index: Any, width: Any) -> tuple[Any, Codegen]:
    """`width` consecutive numbers of a C-contiguous array, from `array[index]` on. Unchecked."""
    lanes = _LanesType(array.dtype, width.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, lanes), align=1)

    return lanes(array, index, width), emit


@_primitive
def load_first(_: Any, array: Any, index: Any, width: Any, count: Any) -> tuple[Any, Codegen]:
    """As `load` for doubles, but lanes from `count` on are 0, and their memory is not touched."""
    lanes = _LanesType(types.float64, width.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wanted = _compare_places(context, builder, "<", values[3], count, lanes.width)
        address = _address(context, builder, signature, values, lanes)
        zeros = context.get_value_type(lanes)(None)
        arguments = [address, ir.IntType(32)(1), wanted, zeros]
        kind = ir.FunctionType(zeros.type, [argument.type for argument in arguments])
        name = f"llvm.masked.load.v{lanes.width}f64.p0"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)

    return lanes(array, index, width, count), emit


@_primitive
def store(_: Any, array: Any, index: Any, lanes: Any) -> tuple[Any, Codegen]:
    """The reverse of `load`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values, lanes), align=1)

    return types.none(array, index, lanes), emit


@_primitive
def repeat(_: Any, number: Any, width: Any) -> tuple[Any, Codegen]:
    """`number` in each of `width` lanes."""
    lanes = _LanesType(types.unliteral(number), width.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _spread(context, builder, values[0], number, lanes)

    return lanes(number, width), emit


@_primitive
def where(_: Any, condition: Any, lanes: Any, otherwise: Any) -> tuple[Any, Codegen]:
    """As `np.where`. The last argument may be a number."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        other = _spread(context, builder, values[2], otherwise, lanes)
        return builder.select(values[0], values[1], other)

    return lanes(condition, lanes, otherwise), emit


@_primitive
def replaced(_: Any, lanes: Any, place: Any, number: Any) -> tuple[Any, Codegen]:
    """With `number` in lane `place`, if there is one."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kept = _compare_places(context, builder, "!=", values[1], place, lanes.width)
        return builder.select(kept, values[0], _spread(context, builder, values[2], number, lanes))

    return lanes(lanes, place, number), emit


@_primitive
def in_lane(_: Any, lanes: Any, place: Any) -> tuple[Any, Codegen]:
    """The number in lane `place`. Unchecked."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(*values)

    return lanes.dtype(lanes, place), emit


def _conversion(dtype: Any) -> Callable[..., Any]:
    """A primitive that converts signed integers, or floats of the other size, to `dtype`."""

    def define(_: Any, numbers: Any) -> tuple[Any, Codegen]:
        lanes = _LanesType(dtype, numbers.width)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            resize = builder.fpext if dtype == types.float64 else builder.fptrunc
            convert = builder.sitofp if _holds_integers(values[0]) else resize
            return convert(values[0], context.get_value_type(lanes))

        return lanes(numbers), emit

    return _primitive(define)


as_float32 = _conversion(types.float32)
as_float64 = _conversion(types.float64)


def shuffler(*places: int) -> Callable[..., Any]:
    """A primitive that picks these lanes from its first argument followed by its second."""

    def define(_: Any, left: Any, right: Any) -> tuple[Any, Codegen]:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return _pick(builder, values[0], values[1], places)

        return _LanesType(left.dtype, len(places))(left, right), emit

    return _primitive(define)


def _unary(name: str) -> Callable[..., Any]:
    """A primitive that applies one of LLVM's own functions to lanes of floats."""

    def define(_: Any, lanes: Any) -> tuple[Any, Codegen]:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return _call(builder, name, lanes, values[0])

        return lanes(lanes), emit

    return _primitive(define)


absolute = _unary("fabs")
square_root = _unary("sqrt")
nearest_whole = _unary("rint")
# The same floats, but their arithmetic is not fused or reordered with what follows.
rounded = _unary("arithmetic.fence")


@_primitive
def power_of_two(_: Any, lanes: Any) -> tuple[Any, Codegen]:
    """2ᵏ, for floats k that are whole and give a normal float. Unchecked."""
    precision = np.finfo(lanes.dtype.name)
    integers = _LanesType(types.Integer.from_bitwidth(precision.bits), lanes.width)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        floats, whole = context.get_value_type(lanes), context.get_value_type(integers)
        # The sum holds the exponent of 2ᵏ in its lowest bits.
        shifted = builder.fadd(values[0], floats(2.0**precision.nmant + precision.maxexp - 1))
        exponent = builder.shl(builder.bitcast(shifted, whole), whole(precision.nmant))
        return builder.bitcast(exponent, floats)

    return lanes(lanes), emit


@_primitive
def exp(_: Any, lanes: Any) -> tuple[Any, Codegen]:
    """eˣ to about the last place. Beyond the range of normal floats, x counts as its nearer end."""
    precision = np.finfo(lanes.dtype.name)
    integers = _LanesType(types.Integer.from_bitwidth(precision.bits), lanes.width)
    reach, degree = (708.0, 13) if precision.bits == 64 else (87.0, 7)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        floats, whole = context.get_value_type(lanes), context.get_value_type(integers)

        def fused(left: Any, right: Any, addend: Any) -> Any:
            return _call(
                builder, "arithmetic.fence", lanes, builder.fadd(builder.fmul(left, right), addend)
            )

        # x = k ln 2 + rest. Adding `shift` rounds k to a whole number, held in the lowest bits.
        x = _minimum(builder, floats(reach), _maximum(builder, floats(-reach), values[0]))
        shift = floats(1.5 * 2.0**precision.nmant + precision.maxexp - 1)
        shifted = fused(x, floats(1 / math.log(2)), shift)
        k = _call(builder, "arithmetic.fence", lanes, builder.fsub(shifted, shift))
        # ln 2 in two parts, of which the first is so short that its multiples are exact.
        rest = fused(k, floats(2.1219444005469057e-4), fused(k, floats(-355 / 512), x))
        series = floats(1 / math.factorial(degree))
        for order in reversed(range(degree)):
            series = fused(series, rest, floats(1 / math.factorial(order)))
        power = builder.shl(builder.bitcast(shifted, whole), whole(precision.nmant))
        return builder.fmul(series, builder.bitcast(power, floats))

    return lanes(lanes), emit


@_primitive
def load_columns(_: Any, matrix: Any, index: Any) -> tuple[Any, Codegen]:
    """The four columns, of eight lanes each, of the block that starts at `matrix[index]`."""
    row, columns = _LanesType(matrix.dtype, 4), types.UniTuple(_LanesType(matrix.dtype, 8), 4)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = _address(context, builder, signature, values, row)
        stride = builder.extract_value(
            context.make_array(matrix)(context, builder, values[0]).strides, matrix.ndim - 2
        )
        rows = [
            builder.load(
                cgutils.pointer_add(builder, first, builder.mul(stride, stride.type(k))), align=1
            )
            for k in range(8)
        ]
        pairs = [_pick(builder, rows[k], rows[k + 1], range(8)) for k in (0, 2, 4, 6)]
        top, bottom = (_pick(builder, pairs[k], pairs[k + 1], range(16)) for k in (0, 2))
        picked = [_pick(builder, top, bottom, range(j, 32, 4)) for j in range(4)]
        return context.make_tuple(builder, columns, picked)

    return columns(matrix, index), emit


@_primitive
def bits(_: Any, condition: Any) -> tuple[Any, Codegen]:
    """A whole number with a bit set for each lane in which a comparison holds."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(condition.width)), ir.IntType(64))

    return types.int64(condition), emit


def _reduction(combine: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    """A primitive that folds lanes into one number, by halves."""

    def define(_: Any, lanes: Any) -> tuple[Any, Codegen]:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            vector, width = values[0], lanes.width
            while width := width // 2:
                low, high = (
                    _pick(builder, vector, vector, range(at, at + width)) for at in (0, width)
                )
                vector = combine(builder, low, high)
            return builder.extract_element(vector, ir.IntType(32)(0))

        return lanes.dtype(lanes), emit

    return _primitive(define)


def _holds_integers(vector: Any) -> bool:
    return isinstance(vector.type.element, ir.IntType)


def _compare(builder: Any, symbol: str, left: Any, right: Any) -> Any:
    compare = builder.icmp_signed if _holds_integers(left) else builder.fcmp_ordered
    return compare(symbol, left, right)


def _minimum(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(_compare(builder, "<", left, right), left, right)


def _maximum(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(_compare(builder, ">", left, right), left, right)


def _instruction(name: str) -> Callable[[Any, Any, Any], Any]:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        return getattr(builder, name if _holds_integers(left) else f"f{name}")(left, right)

    return emit


def _define_binary(function: Any, combine: Callable[[Any, Any, Any], Any]) -> None:
    def result(left: Any, right: Any) -> Any:
        if not isinstance(left, _LanesType):
            return None
        compares = function in (operator.lt, operator.ge)
        return _LanesType(types.boolean, left.width) if compares else left

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right = signature.args
        other = _spread(context, builder, values[1], right, left)
        if combine in (_minimum, _maximum) and right != left and not _holds_integers(other):
            # Against a constant that it can see, LLVM compares and blends: three steps for one.
            other = _call(builder, "arithmetic.fence", left, other)
        return combine(builder, values[0], other)

    type_callable(function)(lambda _: result)
    for right in (_LanesType, types.Number):
        lower_builtin(function, _LanesType, right)(emit)


def minimum(left: Lanes, right: Lanes) -> Lanes:
    """The smaller in each lane, and `right` where either is NaN."""


def maximum(left: Lanes, right: Lanes) -> Lanes:
    """The larger in each lane, and `right` where either is NaN."""


smallest = _reduction(_minimum)
largest = _reduction(_maximum)
total = _reduction(_instruction("add"))

for _function, _combine in {
    operator.add: _instruction("add"),
    operator.sub: _instruction("sub"),
    operator.mul: _instruction("mul"),
    operator.truediv: _instruction("div"),
    operator.and_: _instruction("and_"),
    operator.or_: _instruction("or_"),
    operator.lshift: _instruction("shl"),
    operator.rshift: _instruction("lshr"),
    operator.lt: lambda builder, left, right: _compare(builder, "<", left, right),
    operator.ge: lambda builder, left, right: _compare(builder, ">=", left, right),
    minimum: _minimum,
    maximum: _maximum,
}.items():
    _define_binary(_function, _combine)


@_primitive
def lowest_bit(_: Any, word: Any) -> tuple[Any, Codegen]:
    """The position of the lowest set bit of a number that is not zero."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.true_bit)

    return word(word), emit


@_primitive
def always_inline(_: Any) -> tuple[Any, Codegen]:
    """Compile the kernel that calls this into its callers. A call copies nine words per array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.function.attributes.add("alwaysinline")

    return types.none(), emit


@_primitive
def never_unroll(_: Any) -> tuple[Any, Codegen]:
    """Keep the loop that calls this as it is. Unrolled, its lanes might not fit the registers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        # LLVM leaves a loop alone if it holds assembly code, even none.
        nothing = ir.InlineAsm(ir.FunctionType(ir.VoidType(), []), "", "", side_effect=True)
        builder.call(nothing, [], attrs=("nounwind",))

    return types.none(), emit


@_primitive
def borrowed(_: Any, arrays: Any) -> tuple[Any, Codegen]:
    """An array, or a tuple with arrays, whose references are not counted.

    Counting takes an atomic instruction at every slice and call. Use it on a kernel's arguments,
    which the caller keeps alive, and never return the result.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def without_owner(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.Array):
                view = context.make_array(kind)(context, builder, value)
                view.meminfo = view.meminfo.type(None)
                return view._getvalue()
            if isinstance(kind, types.BaseTuple):
                members = map(without_owner, cast(Any, kind), cgutils.unpack_tuple(builder, value))
                return context.make_tuple(builder, kind, list(members))
            return value

        return without_owner(arrays, values[0])

    return arrays(arrays), emit
