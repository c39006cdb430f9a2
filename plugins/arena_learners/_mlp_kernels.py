"""Networks of rectified units, trained by Adam as scikit-learn trains them, compiled.

All is in single precision, with one unit a lane. Layers are padded with units whose weights are 0
and stay so, since a unit that is never on has no gradient.
"""

import math
from typing import NamedTuple

import numpy as np

from arena.arrays import Floats, Integers
from arena_learners._jit import kernel, subroutine
from arena_learners._lanes import (
    TWO_REGISTERS,
    Lanes,
    Singles,
    absolute,
    aligned_zeros,
    always_inline,
    as_float64,
    borrowed,
    exp,
    in_lane,
    load,
    maximum,
    minimum,
    never_unroll,
    repeat,
    round_up,
    signed,
    square_root,
    store,
    total,
    unsigned,
    where,
)

_LANES = TWO_REGISTERS
_PLACES = np.arange(_LANES, dtype=np.int32)
# The twin's defaults.
_BATCH, _TOLERANCE, _PATIENCE = 200, 1e-4, 10
_FIRST_DECAY, _SECOND_DECAY, _DAMPING = 0.9, 0.999, 1e-8
_LEAST_PROBABILITY = float(np.finfo(float).eps)
# Squares of numbers between these neither overflow nor become subnormal, which is slow.
_SMALLEST, _LARGEST = 1e-17, 1e17
_WEIGHT, _GRADIENT, _FIRST_MOMENT, _SECOND_MOMENT = range(4)
_MOST_NUMBERS = 100_000_000  # in a network and its scratch
_RECTIFY, _GATE, _KEEP = range(3)


class Training(NamedTuple):
    alpha: float
    learning_rate: float
    epochs: int
    classifies: bool


class _Network(NamedTuple):
    """One network, and the scratch that it trains in.

    A hidden layer has a row of `parameters` for each input, and then one of biases. The output
    layer is narrow, so it has a row for each output instead, and the last row holds its biases.
    """

    units: Integers  # of the input, each hidden layer and the output
    starts: Integers  # the first row of each layer's parameters
    parameters: Singles  # [4, rows, units] the weights, their gradients and Adam's moments
    transposed: Singles  # [layers, units, units] the weights between hidden layers
    # [layers, batch, units]. A 1 after the last unit stands for the bias.
    # On the way back, the loss's derivatives take their place.
    activations: Singles
    outputs: Singles  # [outputs, batch], and then their derivatives
    targets: Singles  # [batch]
    inputs: Singles  # [n, d + 1], and spare rows: whole lanes are read, past a row's end
    order: Integers  # [n]


def network_outputs(
    X: Floats,
    y: Floats,
    seeds: Integers,
    queries: Floats,
    hidden: tuple[int, ...],
    outputs: Integers,
    training: Training,
) -> Floats:
    """Train network i with outputs[i] outputs, and give their values [r, most outputs, m].

    For classes they are logits, y counts from 0 without gaps, and one output is class 1's of two.
    """
    (r, n, d), most = X.shape, int(outputs.max())
    heights = [round_up(count + 1, 4) for count in (d, *hidden[:-1])] + [round_up(most, 4) + 1]
    rows, width = sum(heights), _stride(max(*hidden, most))
    batch = round_up(_BATCH, _LANES)
    layers, widest = len(hidden) + 1, _stride(max(d, *hidden[:-1], hidden[-1] - 1) + 1)
    numbers = (4 * rows + len(hidden) * width) * width + layers * batch * widest
    if numbers > _MOST_NUMBERS:
        raise ValueError(
            f"mlp would need {4 * numbers / 1e6:,.0f} MB for {d:,} columns and layers of "
            f"{list(hidden)} units. The limit is {4 * _MOST_NUMBERS / 1e6:,.0f} MB."
        )
    network = _Network(
        units=np.array([d, *hidden, most]),
        starts=np.cumsum([0, *heights[:-1]]),
        parameters=aligned_zeros(4 * rows, width, np.float32).reshape(4, rows, width),
        transposed=aligned_zeros(len(hidden) * width, width, np.float32).reshape(-1, width, width),
        activations=aligned_zeros(layers * batch, widest, np.float32).reshape(layers, batch, -1),
        outputs=aligned_zeros(round_up(most, 4), _stride(batch), np.float32),
        targets=np.zeros(batch, np.float32),
        inputs=np.zeros((n + _LANES, d + 1), np.float32),
        order=np.zeros(n, np.int64),
    )
    result = np.zeros((r, most, queries.shape[1]))
    _train_and_answer(X, y, seeds, queries, outputs, training, network, result)
    return result


def _stride(count: int) -> int:
    """An odd multiple of the lanes, so that a column is spread over the whole cache."""
    return round_up(count, _LANES) | _LANES


@kernel
def _train_and_answer(
    X: Floats,
    y: Floats,
    seeds: Integers,
    queries: Floats,
    outputs: Integers,
    training: Training,
    network: _Network,
    result: Floats,
) -> None:
    X, y, queries, network, result = borrowed((X, y, queries, network, result))
    m = queries.shape[1]
    for i in range(len(X)):
        network.units[-1] = outputs[i]
        # numba's generator is the twin's, so a seed gives the twin's weights and batches.
        np.random.seed(seeds[i])  # noqa: NPY002
        _initialise(network)
        _set_inputs(X[i], network.inputs)
        _train(network, y[i], training)
        for start in range(0, m, _BATCH):
            count = min(_BATCH, m - start)
            _set_inputs(queries[i, start : start + count], network.activations[0])
            _forward(network, count)
            for output in range(outputs[i]):
                for row in range(count):
                    result[i, output, start + row] = network.outputs[output, row]


@subroutine
def _set_inputs(X: Floats, inputs: Singles) -> None:
    for row in range(len(X)):
        for j in range(X.shape[1]):
            inputs[row, j] = min(max(X[row, j], -_LARGEST), _LARGEST)
        inputs[row, X.shape[1]] = 1


@subroutine
def _initialise(network: _Network) -> None:
    """Glorot's uniform weights, and biases from the same range."""
    units, weights = network.units, network.parameters[_WEIGHT]
    network.parameters.fill(0)
    network.outputs.fill(0)
    for layer in range(len(units) - 1):
        fan_in, fan_out, start = units[layer], units[layer + 1], network.starts[layer]
        bound = math.sqrt(6 / (fan_in + fan_out))
        for j in range(fan_in + 1):
            for unit in range(fan_out):
                value = (2 * np.random.random() - 1) * bound  # noqa: NPY002
                if layer < len(units) - 2:
                    weights[start + j, unit] = value
                elif j < fan_in:
                    weights[start + unit, j] = value
                else:
                    weights[-1, unit] = value


@subroutine
def _train(network: _Network, y: Floats, training: Training) -> None:
    n, order = len(y), network.order
    for row in range(n):
        order[row] = row
    best, stale, steps = np.inf, 0, signed(0)
    for _ in range(training.epochs):
        if n > _BATCH:  # the order within one batch changes nothing
            for row in range(n - 1, 0, -1):
                other = np.random.randint(0, row + 1)  # noqa: NPY002
                order[row], order[other] = order[other], order[row]
        loss = 0.0
        for first in range(0, n, _BATCH):
            count, steps = min(_BATCH, n - first), steps + 1
            for row in range(count):
                source = unsigned(order[first + row])
                network.targets[row] = min(max(y[source], -_LARGEST), _LARGEST)
                for j in range(0, network.inputs.shape[1], _LANES):
                    never_unroll()
                    values = load(network.inputs, (source, j), _LANES)
                    store(network.activations, (0, row, j), values)
            _forward(network, count)
            loss += _differentiate(network, count, training.classifies)
            _backward(network, count)
            loss += _step(network, training, steps, count)
        stale = stale + 1 if loss / n > best - _TOLERANCE else 0
        best = min(best, loss / n)
        if stale > _PATIENCE:
            return


@subroutine
def _multiply(
    left: Singles, right: Singles, out: Singles, shape: tuple[int, int, int], ending: int
) -> None:
    """The product of `left` and `right`, whose `shape` is its rows, terms and columns.

    `_KEEP` stores it in `out`. `_GATE` does where `out` is positive, and stores 0 elsewhere.
    `_RECTIFY` adds the next row of `right`, and stores the positive part.
    """
    rows, terms, columns = shape
    for column in range(0, columns, _LANES):
        for row in range(0, rows, 4):
            s0 = s1 = s2 = s3 = repeat(np.float32(0), _LANES)
            r0, r1, r2, r3 = unsigned(row), unsigned(row + 1), unsigned(row + 2), unsigned(row + 3)
            for term in range(terms):
                factor = load(right, (term, column), _LANES)
                s0, s1 = s0 + factor * left[r0, term], s1 + factor * left[r1, term]
                s2, s3 = s2 + factor * left[r2, term], s3 + factor * left[r3, term]
            for own, product in ((r0, s0), (r1, s1), (r2, s2), (r3, s3)):
                at = (own, column)
                if ending == _RECTIFY:
                    store(out, at, maximum(product + load(right, (terms, column), _LANES), 0))
                elif ending == _GATE:
                    on = repeat(np.float32(0), _LANES) < load(out, at, _LANES)
                    store(out, at, where(on, product, 0))
                else:
                    store(out, at, product)


@subroutine
def _forward(network: _Network, count: int) -> None:
    units, weights, activations = network.units, network.parameters[_WEIGHT], network.activations
    last = len(units) - 2
    for layer in range(last):
        shape, own = (count, units[layer], units[layer + 1]), weights[network.starts[layer] :]
        _multiply(activations[layer], own, activations[layer + 1], shape, signed(_RECTIFY))
        if layer + 1 < last:
            for row in range(count):
                activations[layer + 1, row, units[layer + 1]] = 1
    hidden = activations[last]
    for output in range(units[-1]):
        own, bias = weights[network.starts[last] + output], weights[-1, output]
        for row in range(0, count, 4):
            s0 = s1 = s2 = s3 = repeat(np.float32(0), _LANES)
            for unit in range(0, units[last], _LANES):
                never_unroll()
                weight = load(own, unit, _LANES)
                s0 = s0 + load(hidden, (row, unit), _LANES) * weight
                s1 = s1 + load(hidden, (row + 1, unit), _LANES) * weight
                s2 = s2 + load(hidden, (row + 2, unit), _LANES) * weight
                s3 = s3 + load(hidden, (row + 3, unit), _LANES) * weight
            for offset, products in enumerate((s0, s1, s2, s3)):
                network.outputs[output, row + offset] = total(products) + bias


@subroutine
def _differentiate(network: _Network, count: int, classifies: bool) -> float:
    """Replace the outputs by the loss's derivatives, and return the batch's total loss."""
    outputs, size, loss = network.outputs, network.units[-1], 0.0
    likelihood = repeat(1.0, _LANES)  # a product, which saves a logarithm for each row
    one = repeat(np.float32(1), _LANES)
    for row in range(0, count, _LANES):
        target, real = load(network.targets, row, _LANES), load(_PLACES, 0, _LANES) < count - row
        if not classifies:
            error = where(real, load(outputs, (0, row), _LANES) - target, 0)
            store(outputs, (0, row), error)
            loss += total(as_float64(error) * as_float64(error)) / 2
            continue
        # A single output is class 1's, beside a logit of 0 for class 0.
        top = load(outputs, (0, row), _LANES)
        for output in range(1, size):
            top = maximum(load(outputs, (output, row), _LANES), top)
        top = maximum(top, 0) if size == 1 else top
        chance = summed = exp(top * -1) if size == 1 else one * 0
        for output in range(size):
            odds = exp(load(outputs, (output, row), _LANES) - top)
            store(outputs, (output, row), odds)
            summed = summed + odds
        share = one / summed
        for output in range(size):
            odds = load(outputs, (output, row), _LANES)
            is_label = absolute(target - (output + (size == 1))) < 0.5
            chance = where(is_label, odds, chance)
            store(outputs, (output, row), _flushed(odds * share - where(is_label, one, 0)))
        chance = where(real, maximum(chance * share, _LEAST_PROBABILITY), 1)
        likelihood = likelihood * as_float64(chance)
    for lane in range(_LANES if classifies else 0):
        loss -= math.log(in_lane(likelihood, lane))
    return loss


@subroutine
def _backward(network: _Network, count: int) -> None:
    """Set the gradients, summed over a batch of `count` rows."""
    units, starts, activations = network.units, network.starts, network.activations
    weights, gradients = network.parameters[_WEIGHT], network.parameters[_GRADIENT]
    last, errors, keep, gate = len(units) - 2, network.outputs, signed(_KEEP), signed(_GATE)
    for output in range(units[-1]):
        summed = np.float32(0)
        for row in range(count):
            summed += errors[output, row]
        gradients[-1, output] = summed
    hidden, start = activations[last], starts[last]
    _multiply(errors, hidden, gradients[start:], (units[-1], count, units[last]), keep)
    _multiply(errors.T, weights[start:], hidden, (count, units[-1], units[last]), gate)
    for layer in range(last - 1, -1, -1):
        inputs, errors = activations[layer], activations[layer + 1]
        fan_in, fan_out = units[layer], units[layer + 1]
        _multiply(inputs.T, errors, gradients[starts[layer] :], (fan_in + 1, count, fan_out), keep)
        if layer:
            _transpose(weights[starts[layer] :], fan_in, fan_out, network.transposed[layer])
            _multiply(errors, network.transposed[layer], inputs, (count, fan_out, fan_in), gate)


@subroutine
def _transpose(weights: Singles, fan_in: int, fan_out: int, out: Singles) -> None:
    for first in range(0, fan_in, _LANES):
        for unit in range(fan_out):
            for j in range(first, min(first + _LANES, fan_in)):
                never_unroll()
                out[unit, unsigned(j)] = weights[unsigned(j), unit]


@subroutine
def _step(network: _Network, training: Training, steps: int, size: int) -> float:
    """One step of Adam for a batch of `size` rows. Returns the penalty before it."""
    units, parameters, last = network.units, network.parameters, len(network.units) - 2
    rate = training.learning_rate * math.sqrt(1 - _SECOND_DECAY**steps) / (1 - _FIRST_DECAY**steps)
    squares = 0.0
    for layer in range(last + 1):
        start, height, width = network.starts[layer], units[layer], units[layer + 1]
        biases = start + height
        if layer == last:
            height, width, biases = width, height, parameters.shape[1] - 1
        squares += _adam(parameters, start, start + height, width, training.alpha, rate, size)
        _adam(parameters, biases, biases + 1, units[layer + 1], 0.0, rate, size)
    return training.alpha * squares / 2


@subroutine
def _adam(
    parameters: Singles, first: int, end: int, width: int, alpha: float, rate: float, size: int
) -> float:
    """Move some rows of weights. Returns the sum of their squares."""
    squares = repeat(np.float32(0), _LANES)
    for row in range(first, end):
        for unit in range(0, width, _LANES):
            weight = load(parameters, (_WEIGHT, row, unit), _LANES)
            squares = squares + weight * weight
            slope = (load(parameters, (_GRADIENT, row, unit), _LANES) + weight * alpha) * (1 / size)
            # This takes NaN away too, so that weights stay finite whatever overflows.
            slope = _flushed(minimum(maximum(slope, -_LARGEST), _LARGEST))
            mean = load(parameters, (_FIRST_MOMENT, row, unit), _LANES) * _FIRST_DECAY
            mean = _flushed(mean + slope * (1 - _FIRST_DECAY))
            power = load(parameters, (_SECOND_MOMENT, row, unit), _LANES) * _SECOND_DECAY
            power = maximum(power + slope * slope * (1 - _SECOND_DECAY), _SMALLEST**2)
            weight = weight - mean * rate / (square_root(power) + _DAMPING)
            store(parameters, (_WEIGHT, row, unit), _flushed(weight))
            store(parameters, (_FIRST_MOMENT, row, unit), mean)
            store(parameters, (_SECOND_MOMENT, row, unit), power)
    return float(total(squares))


@subroutine
def _flushed(values: Lanes) -> Lanes:
    always_inline()
    return where(absolute(values) >= _SMALLEST, values, 0)
