import os
import sys

import pytest

from traitlab.core import devices
from traitlab.core.errors import InputError


@pytest.fixture
def machine(monkeypatch):
    """Pretend that PyTorch, JAX, both or neither can compute on a GPU."""
    for name in "KERAS_BACKEND", "TRAITLAB_DEVICE":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.delitem(sys.modules, "keras", raising=False)
    monkeypatch.setattr(devices, "_chosen", "auto")

    def give(*frameworks):
        monkeypatch.setattr(devices, "_torch_has_gpu", lambda: "torch" in frameworks)
        monkeypatch.setattr(devices, "_jax_has_gpu", lambda: "jax" in frameworks)

    return give


@pytest.mark.parametrize(
    ("able", "wish", "expected"),
    [
        (("torch", "jax"), "auto", ("cuda", "cuda", "jax")),
        (("torch", "jax"), "cpu", ("cpu", "cpu", "tensorflow")),
        (("torch",), "auto", ("cuda", "cpu", "tensorflow")),  # Windows, or no `gpu` extra
        (("torch",), "cuda", ("cuda", "cpu", "tensorflow")),
        (("jax",), "auto", ("cpu", "cuda", "jax")),
        ((), "auto", ("cpu", "cpu", "tensorflow")),
    ],
)
def test_each_framework_takes_the_gpu_if_it_can(machine, able, wish, expected):
    machine(*able)
    devices.choose(wish)
    assert (devices.device(), devices.keras_device(), devices.backend()) == expected
    assert devices.describe().count("the GPU") == expected.count("cuda")


def test_the_environment_decides_unless_a_device_is_named(machine, monkeypatch):
    machine("torch")
    monkeypatch.setenv("TRAITLAB_DEVICE", "cpu")
    assert (devices.device("auto"), devices.device("cuda")) == ("cpu", "cuda")


def test_cuda_without_a_gpu_is_an_error(machine):
    machine()
    with pytest.raises(InputError, match="no CUDA GPU"):
        devices.choose("cuda")


def test_a_card_that_is_listed_but_cannot_compute_is_not_used(monkeypatch):
    import torch

    def too_old(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.setattr(devices, "_has_driver", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", too_old)
    assert devices._torch_has_gpu.__wrapped__() is False


def test_the_gpu_is_deterministic_within_a_block_and_left_as_it_was(machine):
    import torch

    def state():
        matmul = torch.backends.cuda.matmul
        return matmul.fp32_precision, torch.are_deterministic_algorithms_enabled()

    machine("torch")
    before = state()
    with devices.reproducible():
        assert state() == ("ieee", True)
    assert state() == before != ("ieee", True)
