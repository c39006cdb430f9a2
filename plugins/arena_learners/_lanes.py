"""Short vectors for compiled kernels: one operation on 8 to 64 numbers, held in registers.

numba vectorises simple loops by itself, but cannot keep several running vectors in registers.
LLVM maps these to whatever the processor has. All but `aligned_zeros` work only inside a kernel.

Lanes take `+ - * / & >> < >=` lane by lane, and a number on the right stands for every lane.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba.core import cgutils, types
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

Lanes = Any
Codegen = Callable[[Any, Any, Any, Any], Any]

# Single-precision numbers in two registers. The cache is keyed on the same list of features.
TWO_REGISTERS = 32 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 16

# In a kernel `int` keeps a number's width and sign. This does not.
signed = cast(Callable[[Any], int], np.int64)


def aligned_zeros(rows: int, columns: int, dtype: Any = float) -> NDArray[Any]:
    """Scratch that starts on a cache line: lanes that straddle two load at half the speed."""
    room = np.zeros(rows * columns + 64, dtype)
    return np.ndarray((rows, columns), dtype, room, offset=-room.ctypes.data % 64)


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


def _pick(builder: Any, left: Any, right: Any, places: range) -> Any:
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
def as_float32(_: Any, integers: Any) -> tuple[Any, Codegen]:
    lanes = _LanesType(types.float32, integers.width)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.sitofp(values[0], context.get_value_type(lanes))

    return lanes(integers), emit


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
        return combine(builder, values[0], _spread(context, builder, values[1], right, left))

    type_callable(function)(lambda _: result)
    for right in (_LanesType, types.Number):
        lower_builtin(function, _LanesType, right)(emit)


def minimum(left: Lanes, right: Lanes) -> Lanes:
    """The smaller in each lane, and `right` where either is NaN."""


def maximum(left: Lanes, right: Lanes) -> Lanes:
    """The larger in each lane, and `right` where either is NaN."""


smallest = _reduction(_minimum)
largest = _reduction(_maximum)

for _function, _combine in {
    operator.add: _instruction("add"),
    operator.sub: _instruction("sub"),
    operator.mul: _instruction("mul"),
    operator.truediv: _instruction("div"),
    operator.and_: _instruction("and_"),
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
