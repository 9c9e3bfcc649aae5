"""Preparing ML-Agents' networks for training, feeding them arrays, and taking gradient steps."""

from contextlib import AbstractContextManager, nullcontext
from types import MethodType
from typing import Any, TypeVar

import numpy as np
import torch
from mlagents.torch_utils import default_device
from mlagents.trainers.torch_entities import encoders
from mlagents.trainers.torch_entities.layers import Swish
from torch import nn

from abcrl.policy.image_encoding import encode_frames

Network = TypeVar("Network", bound=nn.Module)
UNMEASURED_VARIANCE = 1e30  # marks a value that a patch added to a trained normalizer
_CAMERA_ENCODERS = (
    encoders.SimpleVisualEncoder,
    encoders.NatureVisualEncoder,
    encoders.ResNetVisualEncoder,
    encoders.SmallVisualEncoder,
    encoders.FullyConnectedVisualEncoder,
)


def prepare_network(network: Network) -> Network:
    """Swap in faster, equivalent layers, and move `network` to the training device."""
    for module in list(network.modules()):
        for name, child in module.named_children():
            if isinstance(child, Swish):
                setattr(module, name, nn.SiLU())  # one kernel instead of two
        if isinstance(module, nn.LeakyReLU):
            module.inplace = True
        elif isinstance(module, _CAMERA_ENCODERS):
            module.forward = MethodType(encode_frames, module)
    return network.to(default_device())


def update_normalization(network: Any, obs: list[np.ndarray], rows: np.ndarray) -> None:
    for processor, values in zip(network.network_body.processors, obs, strict=False):
        if isinstance(processor, encoders.VectorInput) and processor.normalizer is not None:
            normalizer, batch = processor.normalizer, to_tensor(values[rows])
            if (is_new := normalizer.running_variance >= UNMEASURED_VARIANCE).any():
                # All values share one step count, so the history would outweigh any later batch.
                variance = batch.var(0, correction=0) * normalizer.normalization_steps
                normalizer.running_mean[is_new] = batch.mean(0)[is_new]
                normalizer.running_variance[is_new] = variance[is_new] + 1
            processor.update_normalization(batch)


def to_tensor(values: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(values).to(default_device())


def gather_rows(arrays: list[np.ndarray], rows: np.ndarray) -> list[torch.Tensor]:
    return [to_tensor(values.take(rows, axis=0)) for values in arrays]


def use_training_device() -> AbstractContextManager[object]:
    """A context for new threads, which do not inherit the default device that ML-Agents sets."""
    return nullcontext() if default_device().type == "cpu" else default_device()


def apply_gradient_step(
    optimizer: torch.optim.Optimizer, loss: torch.Tensor, max_norm: float = 0
) -> None:
    """Minimize `loss` by one step. A nonzero `max_norm` clips the gradient's norm."""
    optimizer.zero_grad()
    loss.backward()
    if max_norm:
        torch.nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], max_norm)
    optimizer.step()
