"""Where torch should run, in what precision, and how a seed repeats there."""

import itertools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import filelock
import torch

from biasaudit.io.download import cache_folder


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


@contextmanager
def own_device(chosen: str | None = None) -> Iterator[str]:
    """The GPU that the fewest runs on this computer hold, so that each worker has its own."""
    if chosen or torch.cuda.device_count() < 2:
        yield chosen or best_device()
        return
    (folder := cache_folder() / "gpus").mkdir(parents=True, exist_ok=True)
    for turn in itertools.count():
        for index in range(torch.cuda.device_count()):
            name = f"{torch.cuda.get_device_properties(index).uuid}-{turn}.lock"
            try:
                held = filelock.FileLock(folder / name).acquire(blocking=False)
            except filelock.Timeout:
                continue
            with held:
                yield f"cuda:{index}"
            return


def best_dtype(device: str) -> str:
    """bfloat16 where the hardware computes in it, which about doubles the speed."""
    if device.startswith("cuda"):
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
    return "bfloat16" if native else "float32"


@contextmanager
def repeatable(device: str) -> Iterator[None]:
    """Use only GPU kernels that give the same result every time, and then restore the settings."""
    if not device.startswith("cuda"):
        yield
        return
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # older versions of torch need it
    chosen = torch.are_deterministic_algorithms_enabled()
    lenient = torch.is_deterministic_algorithms_warn_only_enabled()
    cuda: Any = torch.backends.cuda
    attention = cuda.cudnn_sdp_enabled()
    torch.use_deterministic_algorithms(True, warn_only=lenient or not chosen)
    # cuDNN's attention varies too, and is ten times slower while each step has a new length.
    cuda.enable_cudnn_sdp(False)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(chosen, warn_only=lenient)
        cuda.enable_cudnn_sdp(attention)
