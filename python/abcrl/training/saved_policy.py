"""What a checkpoint's policy was trained with: its sensors, actions, settings and score.

Format 6 stores these. For a stock or an older checkpoint, they are inferred from the shapes of its
weights and from the brain beside it, and its sensors have no names.
"""

import itertools
import json
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from mlagents_envs.base_env import ActionSpec, BehaviorSpec, ObservationType

from abcrl.config.converter import unstructure
from abcrl.config.human_like import HumanLike
from abcrl.config.loading import structure
from abcrl.errors import InputError
from abcrl.onnx_models.contract import ValidatedBrain, validate_brain
from abcrl.specs.conditioning import ConditioningSpec
from abcrl.specs.sensor_matching import Shape
from abcrl.specs.sensors import (
    TURN_SENSOR,
    get_reported_costs,
    get_slider_sensors,
    remove_component_sensors,
)
from abcrl.training.network_shape import (
    NetworkShape,
    StateDict,
    read_encoding_size,
    read_network_shape,
)

_PROCESSOR_PREFIX = "network_body.processors."


class SavedSensor(NamedTuple):
    name: str  # "" if unknown
    shape: Shape
    is_goal: bool | None = None  # None if unknown

    def get_encoding_size(self, hidden_units: int) -> int:
        """Its columns in the observation encoding. A buffer sensor goes through attention."""
        return {1: self.shape[0], 2: 0, 3: hidden_units}[len(self.shape)]


class SavedPolicy(NamedTuple):
    sensors: list[SavedSensor] | None  # the game's; None if they cannot be inferred
    component_inputs: list[float]  # a stock policy's constant inputs from the component's sensors
    action_spec: ActionSpec
    network: NetworkShape
    human_like: HumanLike | None  # None for a stock policy, or an older one without its brain
    personas: list[str]
    score: float | None  # at dial 0
    score_window: int  # the decisions in `score`, or 0 for whole episodes
    dial: float  # its card's


def describe_game(spec: BehaviorSpec, settings: HumanLike, personas: list[str]) -> dict[str, Any]:
    """The `game` entry of a checkpoint. `spec` excludes the component's sensors."""
    return {
        "sensors": [
            (sensor.name, list(map(int, sensor.shape)), sensor.observation_type.value)
            for sensor in spec.observation_specs
        ],
        "personas": list(map(str, personas)),
        "human_like": json.dumps(unstructure(settings.strip_paths())),
    }


def read_saved_policy(
    path: Path, checkpoint: dict[str, Any], scene_spec: BehaviorSpec
) -> SavedPolicy:
    """Describe the unmigrated `checkpoint` at `path`. `scene_spec` is the present game's."""
    weights, metadata = checkpoint["Policy"], checkpoint.get("abcrl", {})
    brain, network = _find_brain(path), read_network_shape(weights)
    card = brain.card if brain and metadata else None
    score = (card.dial[0].score if card.dial else card.score) if card else _read_stock_score(path)
    human_like, personas = card.human_like if card else None, []
    inputs: list[float] = []
    if game := metadata.get("game"):
        sensors: list[SavedSensor] | None = [
            SavedSensor(name, tuple(shape), kind == ObservationType.GOAL_SIGNAL.value)
            for name, shape, kind in game["sensors"]
        ]
        human_like = structure(json.loads(game["human_like"]), HumanLike, path)
        personas = game["personas"]
    else:
        shapes, inputs = _infer_shapes(checkpoint, network, brain, scene_spec)
        sensors = [SavedSensor("", shape) for shape in shapes] or None
    if not any(len(sensor.shape) == 1 for sensor in sensors or []):
        network = network._replace(normalize=None)  # only vector sensors show it
    action_spec = read_action_spec(weights)
    dial = card.setting.dial if card and card.human_like.uses_default_method else 0.0
    window = card.score_window if card else 0
    return SavedPolicy(
        sensors, inputs, action_spec, network, human_like, personas, score, window, dial
    )


def read_action_spec(weights: StateDict) -> ActionSpec:
    return ActionSpec(
        len(weights.get("action_model._continuous_distribution.mu.bias", [])),
        tuple(
            len(value)
            for key, value in weights.items()
            if key.startswith("action_model._discrete_distribution.") and key.endswith(".bias")
        ),
    )


def _find_brain(path: Path) -> ValidatedBrain | None:
    for candidate in (path.with_suffix(".onnx"), Path(f"{path.absolute().parent}.onnx")):
        with suppress(InputError):
            return validate_brain(candidate)
    return None


def _read_stock_score(path: Path) -> float | None:
    """The mean return in the run's last summary, which ML-Agents keeps as a gauge."""
    directory = path.absolute().parent
    with suppress(OSError, ValueError, LookupError, TypeError):
        gauges = json.loads((directory.parent / "run_logs/timers.json").read_bytes())["gauges"]
        name = directory.name.replace(" ", "")
        return float(gauges[f"{name}.Environment.CumulativeReward.mean"]["value"])
    return None


def _infer_shapes(
    checkpoint: dict[str, Any],
    network: NetworkShape,
    brain: ValidatedBrain | None,
    scene_spec: BehaviorSpec,
) -> tuple[list[Shape], list[float]]:
    """The shapes of the game's sensors, or none, and `SavedPolicy.component_inputs`."""
    weights, metadata = checkpoint["Policy"], checkpoint.get("abcrl", {})
    size = read_encoding_size(weights)
    if metadata.get("format") in (1, 2) and metadata["sensor"]:
        size -= TURN_SENSOR.shape[0]
    layouts = [[]] if metadata else _list_component_inputs(scene_spec, bool(network.normalize))
    current = [tuple(s.shape) for s in remove_component_sensors(scene_spec).observation_specs]

    def count_inputs(shapes: list[Shape]) -> int:
        return sum(SavedSensor("", s).get_encoding_size(network.hidden_units) for s in shapes)

    shapes = []
    if brain and brain.version == 3:
        shapes = [brain.observations[f"obs_{index}"] for index in range(brain.game_sensor_count)]
    if shapes and count_inputs(shapes) == size:
        candidates = [
            (shapes[:count], list(itertools.chain(*layout)))
            for layout in layouts
            if (count := len(shapes) - len(layout)) > 0
            and shapes[count:] == [(len(values),) for values in layout]
        ]
        return min(candidates, key=lambda candidate: abs(len(candidate[0]) - len(current)))

    # Without a brain, only the number of inputs is known. The sensors are taken to be today's.
    if not _has_same_sensor_kinds(weights, current):
        return [], []
    for layout in layouts:
        if count_inputs(current) + sum(map(len, layout)) == size:
            return current, list(itertools.chain(*layout))
    vectors = [shape for shape in current if len(shape) == 1]
    old_size = size - count_inputs([shape for shape in current if len(shape) != 1])
    if len(vectors) == 1 and old_size > 0:
        return [(old_size,) if len(shape) == 1 else shape for shape in current], []
    return [], []


def _has_same_sensor_kinds(weights: StateDict, shapes: list[Shape]) -> bool:
    """Whether the cameras and the buffer sensors in `weights` have their indices in `shapes`."""
    ranks = {
        int(key.removeprefix(_PROCESSOR_PREFIX).split(".")[0]): 2 if "self_ent" in key else 3
        for key in weights
        if key.startswith(_PROCESSOR_PREFIX) and ".normalizer." not in key
    }
    return ranks == {index: len(shape) for index, shape in enumerate(shapes) if len(shape) > 1}


def _list_component_inputs(scene_spec: BehaviorSpec, normalize: bool) -> list[list[list[float]]]:
    """The values of each set of the component's sensors that a stock run may have had.

    In stock training they are nearly constant: 1 for the skill, and 0 for the others.
    Normalization maps any constant to 0. A Gymnasium game has only the cost sensor.
    """
    conditioning = ConditioningSpec.make_batch(0, float(not normalize))
    sliders = [
        [0.0] * TURN_SENSOR.shape[0],
        ConditioningSpec.append_episode_start(conditioning, 0)[0].tolist(),
        [float(ConditioningSpec.ANY_PERSONA)],
    ]
    costs = [[0.0] * len(names)] if (names := get_reported_costs(scene_spec)) else []
    if not get_slider_sensors(scene_spec):
        return [[], costs]
    return [[], sliders[:1], sliders[:2], sliders[:2] + costs, sliders + costs]
