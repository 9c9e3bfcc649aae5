"""Converts checkpoints of earlier formats."""

import json
import re
from collections.abc import Callable
from typing import Any

import attr
import torch

from abcrl.algorithms.learner import get_cost_head_name
from abcrl.metrics.score_statistics import ScoreHistory
from abcrl.policy.actor import CONDITIONING_SCALES, Actor
from abcrl.training.binned_policy import make_binned_history_labels, migrate_binned_policy
from abcrl.training.network_shape import BODY_PREFIX, StateDict, get_first_bias, read_encoding_size
from abcrl.training.saved_policy import read_action_spec

_SENSOR_SIZE, _DIAL_SCALE, _DIAL_OFFSET, _TURN_SCALE = 3, 4, -2, 3


def migrate_checkpoint(checkpoint: dict[str, Any], actor: Actor) -> dict[str, Any]:
    """Return `checkpoint` in the current layout, for the inputs of `actor`.

    The `format` entry keeps its stored value. A stock or current checkpoint is returned unchanged.
    """
    version = checkpoint.get("abcrl", {}).get("format")
    if version in (1, 2):
        checkpoint = _migrate_to_format_3(checkpoint)
    if version in (1, 2, 3, 4):
        checkpoint = checkpoint | {"abcrl": _migrate_value_scales(checkpoint["abcrl"])}
    if version in (1, 2, 3, 4, 5):
        checkpoint = _migrate_to_format_6(checkpoint, actor)
    return checkpoint


def _migrate_to_format_6(checkpoint: dict[str, Any], actor: Actor) -> dict[str, Any]:
    """Before format 6, inputs had no labels, and the policy was multiplied by the prior.

    The optimizer state of the actor, whose parameters have changed, is discarded.
    """
    metadata, history_size = checkpoint["abcrl"], len(checkpoint["Policy"].get("from_history", []))
    action_spec = read_action_spec(checkpoint["Policy"])
    labels = make_binned_history_labels(action_spec, metadata.get("worked", []), history_size)
    migrated = _map_policies(
        checkpoint, lambda weights: migrate_binned_policy(weights, labels, actor)
    )
    optimizers = {key: value for key, value in metadata["optimizers"].items() if key != "actor"}
    state = json.loads(metadata["state"])
    if metadata.get("worked"):  # its features were measured on another distribution
        names = state["shaping"]["scores"]["table"].keys() - {"time_spent"}
        state["features"] = dict.fromkeys(names, "binned")
    migrated["abcrl"] |= {
        "state": json.dumps(state),
        "inputs": {"from_history": labels},
        "critic_inputs": ["dial", "skill", *labels] if metadata["format"] >= 3 else [],
        "optimizers": optimizers,
    }
    return migrated


def _map_policies(
    checkpoint: dict[str, Any], migrate_policy: Callable[[StateDict], StateDict]
) -> dict[str, Any]:
    """A copy of `checkpoint` with `migrate_policy` applied to every actor in it."""
    metadata, critic = checkpoint["abcrl"], checkpoint["Optimizer:critic"]
    if "version_number" in critic:  # a shared critic is the actor itself
        critic = migrate_policy(critic)
    self_play = dict(metadata.get("self_play", {}))
    if snapshots := self_play.get("policy_snapshots"):
        self_play["policy_snapshots"] = [
            {name: migrate_policy(weights) for name, weights in snapshot.items()}
            for snapshot in snapshots
        ]
    return checkpoint | {
        "Policy": migrate_policy(checkpoint["Policy"]),
        "Optimizer:critic": critic,
        "abcrl": metadata | {"self_play": self_play},
    }


def _migrate_value_scales(metadata: dict[str, Any]) -> dict[str, Any]:
    """Before format 5, a head stored [scale, largest reward, ...], and its value had no mean.

    A cost head's largest reward also scaled the cost's Lagrange multipliers.
    """
    heads, state = metadata["value_scale"], json.loads(metadata["state"])
    state["shaping"]["cost_scales"] = {
        name: heads[head_name][1]
        for name in state["shaping"].get("multipliers", {})
        if (head_name := get_cost_head_name(name)) in heads
    }
    value_scale = {name: {"scale": entry[0]} for name, entry in heads.items()}
    return metadata | {"value_scale": value_scale, "state": json.dumps(state)}


def _migrate_to_format_3(checkpoint: dict[str, Any]) -> dict[str, Any]:
    """Formats 1 and 2 could have one extra sensor: 4·dial - 2, 3·last turn and 3·spin progress.

    Its weights become the actor's weights for the dial, the direction of the last turn and the
    heading. The critic drops them, and the optimizer states of both are discarded.
    """
    metadata, state = checkpoint["abcrl"], json.loads(checkpoint["abcrl"]["state"])
    # With no component in the scene, the default method fixed the dial at ½, where its input is 0.
    is_dial_fixed = "effort" in state["shaping"] and not any(state["late_outcomes"][1:])

    def migrate_policy(weights: StateDict) -> StateDict:
        weights = {key: value for key, value in weights.items() if not key.startswith("reflexes")}
        if metadata["sensor"]:
            return _move_sensor_weights(weights, is_dial_fixed)
        return weights

    optimizers = {
        name: optimizer_state
        for name, optimizer_state in metadata["optimizers"].items()
        if name not in ("actor", "critic")
    }
    new_state = json.dumps({"scoring": state["scoring"], "shaping": _migrate_method_state(state)})
    migrated = _map_policies(checkpoint, migrate_policy)
    migrated["abcrl"] |= {"optimizers": optimizers, "state": new_state}
    return migrated


def _move_sensor_weights(weights: StateDict, is_dial_fixed: bool) -> StateDict:
    """A goal's hypernetwork has no bias to take the dial's offset, so there its effect is lost."""
    migrated, start = dict(weights), read_encoding_size(weights) - _SENSOR_SIZE
    for key, value in weights.items():
        is_generated = key.startswith(f"{BODY_PREFIX}layers.0.hypernet.5.")
        if is_generated or re.search(r"(_endoder|x_self_encoder)\.(seq_)?layers\.0\.weight", key):
            axis, size = (0, len(get_first_bias(weights))) if is_generated else (1, 1)
            ends = [start * size, (start + _SENSOR_SIZE) * size]
            before, sensor_weights, after = value.tensor_split(ends, axis)
            migrated[key] = torch.cat([before, after], axis)
            if not (is_generated or is_dial_fixed):
                bias_key = key.removesuffix("weight") + "bias"
                migrated[bias_key] = weights[bias_key] + sensor_weights[:, 0] * _DIAL_OFFSET
    for layer in ("seq_layers.0", "layers.0"):
        if (weight := weights.get(f"{BODY_PREFIX}{layer}.weight")) is not None:
            dial_weights, *turn_weights = weight[:, start : start + _SENSOR_SIZE].T
            zeros = [0 * dial_weights] * (len(CONDITIONING_SCALES) - 1)  # for skill and delay
            dial_scale = 0 if is_dial_fixed else _DIAL_SCALE / CONDITIONING_SCALES[0]
            migrated["from_setting"] = torch.stack([dial_weights * dial_scale, *zeros])
            migrated["from_history"] = torch.stack(turn_weights) * _TURN_SCALE
    return migrated


def _migrate_method_state(state: dict[str, Any]) -> dict[str, Any]:
    """Keep the untrained and the best score. The scores per dial level must be measured again."""
    method_state, scoring = state["shaping"], state["scoring"]
    scores, window = method_state["scores"], 0 if scoring["episodic"] else scoring["window"]
    history = ScoreHistory(
        recent=scores["recent"],
        count=3 * method_state["k"],
        V_0=scores["V_0"],
        V_0_decisions=window or scoring["longest_episode"],
        best=scores["V_max"],
        window=window,
    )
    statistics = {"history": attr.asdict(history), "k": method_state["k"], "table": {}}
    return method_state | {"scores": statistics, "unmeasured_dial": 0.0}
