"""ML-Agents' visual encoders on uint8 images, chunked and split over two CPU cores."""

import math
from typing import Any

import numpy as np
import torch
from mlagents.torch_utils import default_device
from torch import nn

from abcrl.policy.parallel import is_main_thread, run_in_parallel

_MAX_SERIAL_FRAMES = 64  # a batch of up to this size gains nothing from a second core
_CHUNK_FRAMES = 200  # a chunk fits the CPU's cache; chunks of 512 take 1.4 times as long per frame


def normalize_image(values: torch.Tensor) -> torch.Tensor:
    """Scale uint8 `values`, which are camera frames, to 0..1. Other dtypes are unchanged."""
    return values.float().div_(255) if values.dtype == torch.uint8 else values


def needs_both_cores(obs: list[np.ndarray], batch_size: int) -> bool:
    """Whether `encode_frames` would use a second core for batches of `batch_size` from `obs`."""
    has_frames = any(values.dtype == np.uint8 for values in obs)
    is_large = has_frames and batch_size > _MAX_SERIAL_FRAMES
    return is_large and default_device().type == "cpu" and is_main_thread()


def encode_frames(encoder: nn.Module, frames: torch.Tensor) -> torch.Tensor:
    """A replacement for a visual encoder's `forward` that also accepts uint8 `frames`."""
    if frames.dtype != torch.uint8 or not frames.is_cpu or len(frames) <= _MAX_SERIAL_FRAMES:
        return type(encoder).forward(encoder, normalize_image(frames))
    return _ParallelEncoding.apply(encoder, frames, torch.is_grad_enabled(), *encoder.parameters())


def _encode_in_chunks(encoder: nn.Module, frames: torch.Tensor) -> torch.Tensor:
    chunks = frames.tensor_split(math.ceil(len(frames) / _CHUNK_FRAMES))
    return torch.cat([type(encoder).forward(encoder, normalize_image(chunk)) for chunk in chunks])


class _ParallelEncoding(torch.autograd.Function):
    """The two halves of a batch have separate autograd graphs, so `backward` is parallel too."""

    @staticmethod
    def forward(
        ctx: Any, encoder: nn.Module, frames: torch.Tensor, needs_grad: bool, *weights: nn.Parameter
    ) -> torch.Tensor:
        def encode_half(half: int) -> torch.Tensor:
            with torch.set_grad_enabled(needs_grad):
                return _encode_in_chunks(encoder, frames.chunk(2)[half])

        ctx.halves, ctx.weights = run_in_parallel(encode_half), weights
        return torch.cat(ctx.halves)

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        first, second = run_in_parallel(
            lambda half: torch.autograd.grad(ctx.halves[half], ctx.weights, gradient.chunk(2)[half])
        )
        return None, None, None, *map(torch.add, first, second)
