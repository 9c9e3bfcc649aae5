"""The `network_settings` that a saved policy's weights show, and which changes can be carried."""

import re
from typing import NamedTuple

from mlagents.trainers.settings import ConditioningType, NetworkSettings
from mlagents.trainers.torch_entities.networks import ObservationEncoder
from mlagents_envs.base_env import BehaviorSpec, ObservationType
from torch import Tensor

StateDict = dict[str, Tensor]
ATTENTION_SIZE: int = ObservationEncoder.ATTENTION_EMBEDDING_SIZE
BODY_PREFIX = "network_body._body_endoder."
# The first layer of a network, or of a POCA critic's embedding of an agent.
FIRST_WEIGHT_KEY = re.compile(r"(_endoder|obs_encoder\.self_ent_encoder)\.(seq_)?layers\.0\.weight")


class NetworkShape(NamedTuple):
    hidden_units: int
    num_layers: int
    memory_size: int  # 0 without an LSTM
    normalize: bool | None  # None without a vector sensor, where it has no effect
    has_hypernetwork: bool  # a goal sensor generates the last layer's weights


def get_first_bias(weights: StateDict) -> Tensor:
    return _get_body_biases(weights)[0]


def read_network_shape(weights: StateDict) -> NetworkShape:
    recurrent = weights.get("network_body.lstm.lstm.weight_hh_l0")
    return NetworkShape(
        hidden_units=len(get_first_bias(weights)),
        num_layers=len(_get_body_biases(weights)),
        memory_size=0 if recurrent is None else 2 * recurrent.shape[1],
        normalize=any(".normalizer." in key for key in weights),
        has_hypernetwork=any(".hypernet." in key for key in weights),
    )


def read_encoding_size(weights: StateDict) -> int:
    """How many inputs a network has from its vector sensors and cameras."""
    if any(".rsa." in key for key in weights):  # it has a buffer sensor
        weight = weights.get("network_body.observation_encoder.x_self_encoder.seq_layers.0.weight")
        return 0 if weight is None else weight.shape[1]
    if (generated := weights.get(f"{BODY_PREFIX}layers.0.hypernet.5.bias")) is not None:
        return len(generated) // len(get_first_bias(weights))
    return next(value.shape[1] for key, value in weights.items() if FIRST_WEIGHT_KEY.search(key))


def make_network_shape(settings: NetworkSettings, spec: BehaviorSpec) -> NetworkShape:
    sensors = spec.observation_specs
    has_goal = any(sensor.observation_type is ObservationType.GOAL_SIGNAL for sensor in sensors)
    return NetworkShape(
        settings.hidden_units,
        max(settings.num_layers, 1),
        settings.memory.memory_size if settings.memory else 0,
        settings.normalize if any(len(sensor.shape) == 1 for sensor in sensors) else None,
        has_goal and settings.goal_conditioning_type is ConditioningType.HYPER,
    )


def compare_network_shapes(old: NetworkShape, new: NetworkShape) -> tuple[list[str], list[str]]:
    """Phrases for the changes that preserve the network's function, and for those that do not."""
    changes, refusals = [], []
    for name, before, now in zip(NetworkShape._fields[:4], old, new, strict=False):
        if before == now or before is None or now is None:
            continue
        change = f"network_settings: {name} went from {before} to {now}".lower()
        if name == "hidden_units" and old.has_hypernetwork:
            refusals.append(f"{change}, which a goal sensor's hypernetwork does not allow")
        elif name in ("hidden_units", "memory_size") and 0 < before < now:
            changes.append(f"{change}; the new units start with no effect")
        else:
            refusals.append(f"{change}; set it back")
    if old.has_hypernetwork and not new.has_hypernetwork:
        refusals.append(
            "a goal sensor generated its last layer, so it needs a goal sensor and "
            "goal_conditioning_type: hyper"
        )
    elif new.has_hypernetwork and not old.has_hypernetwork:
        changes.append("a goal now conditions the last layer, at first with no effect")
    return changes, refusals


def _get_body_biases(weights: StateDict) -> list[Tensor]:
    pattern = re.escape(BODY_PREFIX) + r"(seq_)?layers\.\d+\.bias"
    return [value for key, value in weights.items() if re.fullmatch(pattern, key)]
