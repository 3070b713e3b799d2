import numpy as np
import pytest

from traitlab.factors.vae import stacked_runs
from traitlab.factors.vae.stacked_runs import Schedule, dense, dense_weights, evaluate, train

RUNS, N = 3, 90
ROWS = np.arange(RUNS * N).reshape(RUNS, N)  # each run has people of its own
SLOPES = np.array([-2.0, 0.5, 3.0])
SCHEDULE = Schedule(epochs=8, steps=25, batch_size=16, learning_rate=0.2, patience=2)


def squared_error(weights, batch, noise, settings):
    predicted = dense(weights, "line", batch[..., :1]) + settings["noise"] * noise
    return (predicted - batch[..., 1:])[..., 0] ** 2


def lines():
    rng = np.random.default_rng(0)
    x = rng.normal(size=RUNS * N)
    return np.column_stack([x, x * np.repeat(SLOPES, N) + rng.normal(0, 0.1, RUNS * N)])


def start():
    return dense_weights("line", 1, 1, [np.random.default_rng(run) for run in range(RUNS)])


def fit(data, seed=0):
    options = {"noise_shape": (1,), "settings": {"noise": np.array(0.05)}, "seed": seed}
    return train(squared_error, start(), data, ROWS[:, :70], ROWS[:, 70:], SCHEDULE, **options)


def test_each_run_reaches_its_own_least_squares_line():
    data = lines()
    expected = [np.polyfit(*data[rows[:70]].T, 1)[0] for rows in ROWS]
    assert fit(data).weights["line_kernel"].ravel() == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("change", [lambda y: -5 * y, lambda y: y + 1e6], ids=["flip", "huge"])
def test_no_runs_data_changes_another_runs_result(change):
    data, altered = lines(), lines()
    altered[ROWS[1], 1] = change(altered[ROWS[1], 1])
    before, after = fit(data), fit(altered)
    for name in before.weights:
        assert np.array_equal(before.weights[name][[0, 2]], after.weights[name][[0, 2]])
        assert not np.array_equal(before.weights[name][1], after.weights[name][1])
    assert np.array_equal(before.history[[0, 2]], after.history[[0, 2]], equal_nan=True)


def test_a_run_stops_by_itself_and_keeps_its_best_weights():
    data = lines()
    data[ROWS[0, :70], 1] *= 20  # a long way to go, and all of it away from the validation rows
    data[ROWS[0, 70:], 1] *= -1
    trained = fit(data)
    assert np.isnan(trained.history[0]).tolist() == [False] * 3 + [True] * 5
    assert not np.isnan(trained.history[1:, 3]).any()
    options = {"noise_shape": (1,), "settings": {"noise": np.array(0.0)}, "seed": 0}
    kept = evaluate(squared_error, trained.weights, data, ROWS[:, 70:], **options)
    assert kept[0].mean() == pytest.approx(trained.history[0, 0], rel=0.02)


def test_the_seed_decides_the_numbers():
    first, again, other = (fit(lines(), seed).weights["line_bias"] for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_evaluate_gives_each_person_once_whatever_the_batch_size():
    data, weights, rows = lines(), start(), ROWS[:, :59]
    options = {"noise_shape": (1,), "settings": {"noise": np.array(0.0)}, "seed": 0}
    found = evaluate(squared_error, weights, data, rows, batch_size=20, **options)
    expected = (data[rows, 0] * weights["line_kernel"][:, 0] - data[rows, 1]) ** 2
    assert found == pytest.approx(expected, rel=1e-3, abs=1e-5)


def test_packing_and_the_length_of_a_call_change_no_result(monkeypatch):
    usual = fit(lines())
    monkeypatch.setattr(stacked_runs, "_LARGE", 1)
    monkeypatch.setattr(stacked_runs, "_STEPS_A_CALL", 7)
    for name, array in fit(lines()).weights.items():
        assert array == pytest.approx(usual.weights[name], abs=1e-4)
