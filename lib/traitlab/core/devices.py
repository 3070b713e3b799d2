"""Which processor each framework runs on, and the same numbers from the same seed there.

PyTorch and JAX each take the GPU if they can compute on it, and else the CPU.
"""

import importlib
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from types import ModuleType

from traitlab.core.errors import InputError

DEVICES = ("auto", "cpu", "cuda")

_chosen = "auto"


def choose(wish: str) -> None:
    """Use "cpu" or "cuda" from here on; "auto" leaves it to `$TRAITLAB_DEVICE` and the machine."""
    global _chosen
    _wants_gpu(wish)
    _chosen = wish


def device(wish: str = "") -> str:
    """Return "cuda" or "cpu": where PyTorch runs the language models."""
    return "cuda" if _wants_gpu(wish) and _torch_has_gpu() else "cpu"


def backend(wish: str = "") -> str:
    """Name the Keras backend: `$KERAS_BACKEND`, else JAX on a GPU and TensorFlow on a CPU."""
    if "keras" in sys.modules:
        return sys.modules["keras"].backend.backend()
    named = os.environ.get("KERAS_BACKEND")
    return named or ("jax" if _wants_gpu(wish) and _jax_has_gpu() else "tensorflow")


def keras_device(wish: str = "") -> str:
    """Return "cuda" or "cpu": where Keras runs the autoencoders."""
    return "cuda" if _wants_gpu(wish) and backend(wish) == "jax" and _jax_has_gpu() else "cpu"


def describe(wish: str = "") -> str:
    """Say in a sentence what runs where."""
    places = {"cpu": "the CPU", "cuda": "the GPU"}
    return (
        f"Autoencoders run on {places[keras_device(wish)]} (Keras on {backend(wish)}), and "
        f"language models on {places[device(wish)]} (PyTorch)."
    )


def has_bfloat16() -> bool:
    """Tell whether PyTorch's device multiplies in bfloat16 natively."""
    import torch

    if device() == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@contextmanager
def reproducible() -> Iterator[None]:
    """Within this block, PyTorch on a GPU uses neither TF32 nor kernels that sum in any order."""
    if device() == "cpu":
        yield
        return
    import torch

    matmul = torch.backends.cuda.matmul
    precision, strict = matmul.fp32_precision, torch.are_deterministic_algorithms_enabled()
    lenient = torch.is_deterministic_algorithms_warn_only_enabled()
    matmul.fp32_precision = "ieee"
    # An operation without such a kernel warns and goes on, rather than end the run.
    torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        yield
    finally:
        matmul.fp32_precision = precision
        torch.use_deterministic_algorithms(strict, warn_only=lenient)


@cache
def load_keras() -> ModuleType:
    """Import Keras so that it runs on `keras_device()` and can share a process with PyTorch."""
    chosen = os.environ["KERAS_BACKEND"] = backend()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # oneDNN announces itself in every notebook, and does not speed up networks this small.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    if find_spec("triton"):
        # PyTorch's CUDA build imports Triton, which crashes if it comes after TensorFlow.
        importlib.import_module("triton")
    if chosen == "tensorflow":  # its CUDA is not the one that PyTorch installs
        importlib.import_module("tensorflow").config.set_visible_devices([], "GPU")
    elif keras_device() == "cpu":
        os.environ.setdefault("JAX_PLATFORMS", "cpu")
        importlib.import_module("jax").config.update("jax_default_device", "cpu")
    return importlib.import_module("keras")


def _wants_gpu(wish: str) -> bool:
    wish = wish or _chosen
    if wish == "auto":
        wish = os.environ.get("TRAITLAB_DEVICE") or wish
    if wish not in DEVICES:
        raise InputError(f"The device {wish!r} is unknown. Use one of {', '.join(DEVICES)}.")
    if wish == "cuda" and not (_torch_has_gpu() or _jax_has_gpu()):
        raise InputError(
            "The device 'cuda' was asked for, but there is no CUDA GPU here that PyTorch or JAX "
            "can use. Use the device 'auto' or 'cpu'."
        )
    return wish != "cpu"


def _has_driver() -> bool:
    """Without NVIDIA's driver there is no need to spend seconds importing a framework."""
    return bool(shutil.which("nvidia-smi"))


@cache
def _torch_has_gpu() -> bool:
    if not _has_driver():
        return False
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # one order of summing
    import torch

    try:  # a card too old for this build counts as available, and fails at its first kernel
        return torch.cuda.is_available() and bool(torch.ones(2, device="cuda").sum())
    except RuntimeError:
        return False


@cache
def _jax_has_gpu() -> bool:
    if not (_has_driver() and find_spec("jax_plugins") and find_spec("jax")):
        return False
    # JAX would otherwise take three quarters of the GPU and leave the language models the rest.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    os.environ.setdefault("JAX_DEFAULT_MATMUL_PRECISION", "highest")  # no TF32
    if "xla_gpu_deterministic_ops" not in (flags := os.environ.get("XLA_FLAGS", "")):
        os.environ["XLA_FLAGS"] = f"{flags} --xla_gpu_deterministic_ops=true".strip()
    import jax

    try:
        return jax.default_backend() == "gpu" and bool(jax.numpy.ones(2).sum())
    except RuntimeError:
        return False
