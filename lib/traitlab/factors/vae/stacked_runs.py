"""Train many small networks at once, as one model whose every array has a leading run axis.

One batched matrix product then serves all runs, and many steps are one compiled call. Runs share
the table of answers and nothing else: rows, weights, noise, optimiser state and early stopping
are their own. Compiling takes longer than training a small network, so the compiled code is kept
short, and its shapes do not depend on the number of people or of steps.
"""

import importlib
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from traitlab.core.devices import load_keras
from traitlab.core.progress import progress

Arrays = dict[str, np.ndarray]
Tensors = dict[str, Any]
# (weights, batch, noise, settings) -> each person's loss, of shape (runs, batch size)
Loss = Callable[[Tensors, Any, Any, Tensors], Any]
# The names and shapes of the weights that lie together in each array. Several lie flat.
Packing = tuple[tuple[tuple[str, tuple[int, ...]], ...], ...]

_WARM_UP = 0.05  # share of the steps over which the learning rate rises
_NOISE_POOL = 8192
_STEPS_A_CALL = 128
_FEWEST_ROWS = 2**15
_LARGE = 200_000  # weights in all, from which packing costs more at each step than it saves once


@dataclass(frozen=True)
class Schedule:
    """How long and how fast to train.

    An epoch is `steps` batches followed by a look at the validation loss; a small data set is
    gone through several times in one. A run stops after `patience` epochs without a better one.
    The learning rate rises to `learning_rate`, stays there for the share `hold` of the steps and
    falls in a line to zero. `decays` are Adam's two decay rates. With `by_fan_in`, each array's
    rate is divided by the root of its number of inputs, so that all layers learn at one pace.
    """

    epochs: int
    steps: int
    batch_size: int
    learning_rate: float
    patience: int = 10
    hold: float = 0.0
    decays: tuple[float, float] = (0.9, 0.99)
    by_fan_in: bool = False


@dataclass(frozen=True)
class Trained:
    """Each run's weights at its best epoch, and its validation losses, NaN once it has stopped."""

    weights: Arrays
    history: np.ndarray  # (runs, epochs)


def dense_weights(name: str, n_in: int, n_out: int, rngs: Sequence[np.random.Generator]) -> Arrays:
    """Draw one layer's Glorot-uniform kernel and zero bias for each run."""
    limit = np.sqrt(6 / (n_in + n_out))
    kernel = np.stack([rng.uniform(-limit, limit, (n_in, n_out)) for rng in rngs])
    bias = np.zeros((len(rngs), 1, n_out))
    return {f"{name}_kernel": kernel.astype("float32"), f"{name}_bias": bias.astype("float32")}


def dense(weights: Tensors, name: str, inputs: Any) -> Any:
    """Apply a layer to `inputs` of shape (runs, people, n_in), as tensors or as NumPy arrays."""
    return inputs @ weights[f"{name}_kernel"] + weights[f"{name}_bias"]


def train(
    loss: Loss,
    weights: Arrays,
    data: np.ndarray,
    training_rows: np.ndarray,
    validation_rows: np.ndarray,
    schedule: Schedule,
    *,
    noise_shape: tuple[int, ...],
    settings: Arrays,
    seed: int,
) -> Trained:
    """Minimise each run's mean loss with Adam.

    Parameters
    ----------
    loss : function
        `loss(weights, batch, noise, settings)`, written in `keras.ops`, gives each person's loss
        with shape (runs, batch size). It is compiled once for each set of shapes, so pass the same
        function object every time and put whatever varies in `settings`.
    weights : dict of arrays of shape (runs, ...)
        Starting values.
    data : array of shape (n_people, ...)
        `batch` is some of its rows, with shape (runs, batch size, ...).
    training_rows, validation_rows : integer arrays of shape (runs, n_rows)
    noise_shape : tuple of int
        `noise` is standard normal, with shape (runs, batch size, *noise_shape).
    settings : dict of arrays
        Constants for `loss`. The entry "progress" is added: the share of the schedule that has
        passed, and 1 when validating.
    """
    to_numpy = load_keras().ops.convert_to_numpy
    runs, total = len(training_rows), schedule.epochs * schedule.steps
    rngs = [np.random.default_rng([seed, run, 1]) for run in range(runs)]
    offset_rng = np.random.default_rng([seed, 0, 2])
    # Drawing noise costs as much as a small layer, so each step reads a pool at a random place.
    pool = _noise(rngs, _NOISE_POOL + schedule.batch_size, noise_shape)
    validation_noise = _noise(rngs, validation_rows.shape[1], noise_shape)
    packing = _packing(weights)
    packs, paces = _packed(weights, packing), _paces(packing, schedule.by_fan_in)
    table, pool, paces, constants = _on_device((_table(data), pool, paces, settings))
    zeros = [*map(np.zeros_like, packs)]
    state = _on_device((packs, zeros, zeros))
    take_steps = _steps_function(loss, packing, schedule.decays)

    def run_epoch(state: Any, epoch: int) -> Any:
        done = np.arange(epoch * schedule.steps, (epoch + 1) * schedule.steps) + 1
        plan = {
            "rows": np.stack(
                [*map(_batches, training_rows, rngs, [schedule] * runs, strict=True)], axis=1
            ),
            "offset": offset_rng.integers(_NOISE_POOL, size=schedule.steps),
            "progress": done / total,
            "rate": _rates(done, schedule),
        }
        for first in range(0, schedule.steps, _STEPS_A_CALL):
            part = {name: _padded(values[first:], _STEPS_A_CALL) for name, values in plan.items()}
            n_steps = min(schedule.steps - first, _STEPS_A_CALL)
            state = take_steps(state, table, pool, paces, constants, *_on_device((part, n_steps)))
        return state

    best = {name: array.copy() for name, array in weights.items()}
    history = np.full((runs, schedule.epochs), np.nan)
    lowest, waited = np.full(runs, np.inf), np.zeros(runs, int)
    for epoch in progress(range(schedule.epochs), f"Training {runs} networks"):
        with ThreadPoolExecutor(1) as meanwhile:
            if epoch == 0:  # each of the two functions compiles on one core
                first_row = validation_rows[:, :1], validation_noise[:, :1]
                meanwhile.submit(_losses, loss, weights, table, *first_row, constants)
            state = run_epoch(state, epoch)
        now = _unpacked([*map(to_numpy, state[0])], packing, np)
        losses = _losses(loss, now, table, validation_rows, validation_noise, constants)

        active = waited < schedule.patience
        history[active, epoch] = losses.mean(axis=1)[active]
        improved = history[:, epoch] < lowest
        lowest[improved] = history[improved, epoch]
        waited = np.where(improved, 0, waited + 1)
        for name, array in now.items():
            best[name][improved] = array[improved]
        if (waited >= schedule.patience).all():
            break
    if np.isinf(lowest).any():
        raise FloatingPointError("Training diverged in its first epoch. Lower the learning rate.")
    return Trained(best, history)


def evaluate(
    loss: Loss,
    weights: Arrays,
    data: np.ndarray,
    rows: np.ndarray,
    *,
    noise_shape: tuple[int, ...],
    settings: Arrays,
    seed: int,
    batch_size: int = 512,
) -> np.ndarray:
    """Return each person's loss, in the shape of `rows`; the arguments are those of `train`."""
    rngs = [np.random.default_rng([seed, run, 3]) for run in range(len(rows))]
    noise = _noise(rngs, rows.shape[1], noise_shape)
    table, constants = _on_device((_table(data), settings))
    return _losses(loss, weights, table, rows, noise, constants, batch_size)


def _table(data: np.ndarray) -> np.ndarray:
    """Add unused rows, so that samples of any ordinary size have one shape."""
    return _padded(data, max(_FEWEST_ROWS, len(data)))


def _padded(array: np.ndarray, length: int) -> np.ndarray:
    """Cut an array to `length` rows, or fill it up with zeros."""
    spare = np.zeros((max(length - len(array), 0), *array.shape[1:]), array.dtype)
    return np.concatenate([array[:length], spare])


def _packing(weights: Arrays) -> Packing:
    """Put a small model's arrays together, so that Adam's update is compiled once for them all."""
    shapes = tuple((name, array.shape) for name, array in weights.items())
    is_small = sum(array.size for array in weights.values()) < _LARGE
    return (shapes,) if is_small else tuple((shape,) for shape in shapes)


def _packed(weights: Arrays, packing: Packing) -> list[np.ndarray]:
    arrays = [[weights[name] for name, _ in pack] for pack in packing]
    return [np.concatenate(pack, axis=None) if pack[1:] else pack[0] for pack in arrays]


def _unpacked(packs: Sequence[Any], packing: Packing, ops: Any) -> Tensors:
    weights = {}
    for array, pack in zip(packs, packing, strict=True):
        ends = np.cumsum([math.prod(shape) for _, shape in pack]).tolist()
        parts = ops.split(array, ends[:-1]) if pack[1:] else [array]
        for (name, shape), part in zip(pack, parts, strict=True):
            weights[name] = ops.reshape(part, shape)
    return weights


def _paces(packing: Packing, by_fan_in: bool) -> list[np.ndarray]:
    """Give the factor on each weight's learning rate, or one factor for a whole pack."""
    paces = []
    for pack in packing:
        each = np.array([shape[1] ** -0.5 if by_fan_in else 1.0 for _, shape in pack])
        paces.append(each.repeat([math.prod(shape) for _, shape in pack]) if pack[1:] else each[0])
    return paces


def _noise(rngs: Sequence[np.random.Generator], n: int, shape: tuple[int, ...]) -> np.ndarray:
    return np.stack([rng.standard_normal((n, *shape), dtype="float32") for rng in rngs])


def _batches(rows: np.ndarray, rng: np.random.Generator, schedule: Schedule) -> np.ndarray:
    """Deal an epoch's batches, of shape (steps, batch size), from reshuffled rows."""
    needed = schedule.steps * schedule.batch_size
    if needed <= len(rows):
        dealt = rng.choice(rows, needed, replace=False)
    else:
        dealt = rng.permuted(np.tile(rows, (-(-needed // len(rows)), 1)), axis=1).ravel()[:needed]
    return dealt.reshape(schedule.steps, schedule.batch_size)


def _rates(done: np.ndarray, schedule: Schedule) -> np.ndarray:
    """Give the learning rate at each step, with Adam's bias correction folded in."""
    total, (first, second) = schedule.epochs * schedule.steps, schedule.decays
    rise = done / (_WARM_UP * total)
    fall = (total + 1 - done) / ((1 - _WARM_UP - schedule.hold) * total)
    correction = np.sqrt(1 - second**done) / (1 - first**done)
    return schedule.learning_rate * np.minimum(rise, fall).clip(max=1) * correction


def _losses(
    loss: Loss,
    weights: Arrays,
    table: Any,
    rows: np.ndarray,
    noise: np.ndarray,
    settings: Tensors,
    batch_size: int = 256,
) -> np.ndarray:
    ops, n_rows = load_keras().ops, rows.shape[1]
    # The last batch wraps round, since a batch of another size would be compiled anew.
    places = np.resize(np.arange(n_rows), (-(-n_rows // batch_size), batch_size))
    tensors = _on_device(weights)
    parts = [
        _batch_function(loss)(tensors, table, *_on_device((rows[:, at], noise[:, at])), settings)
        for at in places
    ]
    return np.concatenate([ops.convert_to_numpy(part) for part in parts], axis=1)[:, :n_rows]


@cache
def _batch_function(loss: Loss) -> Callable[..., Any]:
    ops = load_keras().ops

    def batch_loss(weights: Tensors, table: Any, rows: Any, noise: Any, settings: Tensors) -> Any:
        return loss(weights, ops.take(table, rows, axis=0), noise, {**settings, "progress": 1.0})

    return _compiled(batch_loss)


@cache
def _steps_function(
    loss: Loss, packing: Packing, decays: tuple[float, float]
) -> Callable[..., Any]:
    ops = load_keras().ops
    first, second = decays

    def take_steps(
        state: Any, table: Any, pool: Any, paces: Any, settings: Tensors, plan: Tensors, n: Any
    ) -> Any:
        batch_size = plan["rows"].shape[-1]

        def step(number: Any, state: Any) -> Any:
            # Slicing in place of `take` would have XLA compile again for every new plan.
            this = {name: ops.take(values, number, axis=0) for name, values in plan.items()}
            batch = ops.take(table, this["rows"], axis=0)
            noise = ops.take(pool, this["offset"] + ops.arange(batch_size), axis=1)
            now = {**settings, "progress": this["progress"]}

            def total(packs: Any) -> Any:
                # A run's weights reach only its own term of the sum, so its gradient is its own.
                return ops.sum(loss(_unpacked(packs, packing, ops), batch, noise, now)) / batch_size

            packs, momentum, scale = map(list, state)
            for at, slope in enumerate(ops.grad(total)(packs)):
                momentum[at] = first * momentum[at] + (1 - first) * slope
                scale[at] = second * scale[at] + (1 - second) * slope * slope
                packs[at] -= this["rate"] * paces[at] * momentum[at] * ops.rsqrt(scale[at] + 1e-14)
            return packs, momentum, scale

        return ops.fori_loop(0, n, step, state)

    return _compiled(take_steps)


def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile with the backend's own means, which is all that Keras has no common word for."""
    if load_keras().backend.backend() == "jax":
        return importlib.import_module("jax").jit(function)
    tensorflow = importlib.import_module("tensorflow")
    return tensorflow.function(function, jit_compile=True, autograph=False)


def _on_device(arrays: Any) -> Any:
    """Turn nested arrays into 32-bit tensors."""
    keras = load_keras()

    def convert(array: Any) -> Any:
        array = np.asarray(array)
        dtype = "int32" if array.dtype.kind in "iu" else "float32"
        return keras.ops.convert_to_tensor(array.astype(dtype, copy=False))

    return keras.tree.map_structure(convert, arrays)
