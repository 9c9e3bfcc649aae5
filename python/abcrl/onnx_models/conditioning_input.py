"""The source of a brain's conditioning: the component's sensors, or constants in the file.

The network reads one tensor, CONDITIONING_TENSOR. The two nodes that compute it can be replaced in
an exported file, so sliders can be added or removed without training again.
"""

from collections.abc import Sequence

import attr
import numpy as np
import onnx
from mlagents_envs.base_env import ObservationSpec
from onnx import TensorProto, helper, numpy_helper

from abcrl.config.human_like import Method
from abcrl.errors import InputError
from abcrl.onnx_models.card import (
    CARD_FORMAT,
    Card,
    Conditioning,
    DialPoint,
    PersonaEntry,
    SkillPoint,
    write_card,
)
from abcrl.onnx_models.contract import ValidatedBrain
from abcrl.onnx_models.graph_rules import (
    CONDITIONING_TENSOR,
    get_agent_shape,
    has_conditioning_input,
)
from abcrl.onnx_models.persona_names import find_persona, validate_persona
from abcrl.specs.conditioning import ConditioningSpec
from abcrl.specs.sensors import COMPONENT_SENSORS, CONDITIONING_SENSOR, PERSONA_SENSOR

_MEASURED_FIELDS = ("score", "own_score", "shaking", "spinning", "figures")


def add_slider_inputs(brain: ValidatedBrain) -> onnx.ModelProto:
    """The brain with an input for each of the component's sensors."""
    if brain.version != 3:
        raise InputError(f"{brain.source} is too old to take the component's sensors.")
    if brain.has_dial and not has_conditioning_input(brain.model):
        return brain.model  # it reads the first sensor directly
    game_sensor_count = brain.game_sensor_count if brain.card else _count_used_sensors(brain)
    return connect_conditioning(brain.model, brain.card, game_sensor_count, COMPONENT_SENSORS)


def fix_conditioning(
    brain: ValidatedBrain, dial: float | None, skill: float | None, persona: str | None = None
) -> onnx.ModelProto:
    """The brain with a constant `dial`, `skill` and `persona`. None stands for the card's value."""
    card = brain.card
    if not (card and brain.is_adjustable and has_conditioning_input(brain.model)):
        raise InputError(
            f"{brain.source} has no dial that can be fixed inside it. Train with the default "
            "method, or resume its run if it is from abcrl 0.2 or earlier."
        )
    if skill is not None and not card.human_like.skill:
        raise InputError(f"{brain.source} has no skill dial. Train with `skill: true`.")
    if persona is not None:
        validate_persona(persona, [brain], "The persona")
    conditioning = Conditioning(
        dial=card.setting.dial if dial is None else dial,
        skill=card.setting.skill if skill is None else skill,
        persona=find_persona(card, persona) or card.setting.persona,
    )
    return connect_conditioning(
        brain.model, interpolate_card(card, conditioning), brain.game_sensor_count, ()
    )


def interpolate_card(card: Card, conditioning: Conditioning) -> Card:
    """A copy of `card` with the measurements that are expected at `conditioning`.

    The card has one curve for the dial and one for the skill, so their effects are added. So is a
    persona's difference from the dial's curve. The `personas` are moved to `conditioning.dial`.
    """
    persona = next((entry for entry in card.personas if entry.name == conditioning.persona), None)
    fields = {}
    for name in _MEASURED_FIELDS if card.dial else ():
        value = _interpolate_field(card.dial, "dial", name, conditioning.dial)
        if persona and persona.dial:
            difference = _interpolate_field(persona.dial, "dial", name, conditioning.dial) - value
            share = compute_skill_share(card, conditioning.skill) if "score" in name else 1
            value = value + share * difference
        if card.skills and hasattr(card.skills[0], name):
            at_skill, at_max_skill = (
                _interpolate_field(card.skills, "skill", name, skill)
                for skill in (conditioning.skill, ConditioningSpec.MAX_SKILL)
            )
            value = value + at_skill - at_max_skill
        fields[name] = (value if "score" in name else np.maximum(value, 0)).tolist()
    for name in ("score_margin", "figure_margins") if card.dial else ():
        points = persona.dial if persona and persona.dial else card.dial
        fields[name] = _interpolate_field(points, "dial", name, conditioning.dial).tolist()
    personas = [_interpolate_persona(entry, conditioning.dial) for entry in card.personas]
    return attr.evolve(card, setting=conditioning, personas=personas, **fields)


def compute_skill_share(card: Card, skill: float) -> float:
    """The fraction of the highest skill's `own_score` at `skill`; 1 unless that score is positive.

    A persona's score differs from the mean by this fraction of its difference at the highest skill.
    """
    if not card.skills or card.skills[-1].own_score <= 0:
        return 1.0
    score = _interpolate_field(card.skills, "skill", "own_score", skill)
    return float(np.clip(score / card.skills[-1].own_score, 0, 1))


def connect_conditioning(
    model: onnx.ModelProto,
    card: Card | None,
    game_sensor_count: int,
    sensors: Sequence[ObservationSpec],
) -> onnx.ModelProto:
    """A copy of `model` for a scene with the component's `sensors` after the game's.

    An input that none of the `sensors` supplies is the constant in `card.setting`.
    """
    source, model = model, onnx.ModelProto()
    model.CopyFrom(source)
    graph, is_conditioned = model.graph, has_conditioning_input(model)
    names = [f"obs_{game_sensor_count + index}" for index in range(len(graph.input) + len(sensors))]
    for part in (graph.input, graph.node, graph.initializer):
        for stale in [
            item for item in part if item.name.startswith(CONDITIONING_TENSOR) or item.name in names
        ]:
            part.remove(stale)
    names = names[: len(sensors)]
    index_after_obs = sum(item.name.startswith("obs_") for item in graph.input)
    for name, sensor in reversed([*zip(names, sensors, strict=True)]):
        shape = ["batch", *sensor.shape]
        graph.input.insert(
            index_after_obs, helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
        )
    if card:
        # The other methods train at a constant dial, so their brains support no other value.
        has_dial = is_conditioned and bool(sensors) and card.human_like.method is Method.ABC
        if has_dial and PERSONA_SENSOR in sensors and card.setting.persona:
            card = interpolate_card(card, attr.evolve(card.setting, persona=""))
        if is_conditioned:
            _insert_conditioning_nodes(graph, names, sensors if has_dial else (), card)
        sensor_names = [sensor.name for sensor in sensors]
        write_card(
            model, attr.evolve(card, format=CARD_FORMAT, has_dial=has_dial, sensors=sensor_names)
        )
    return model


def _insert_conditioning_nodes(
    graph: onnx.GraphProto,
    inputs: list[str],
    sensors: Sequence[ObservationSpec],
    card: Card,
) -> None:
    """CONDITIONING_TENSOR = source·weights + bias. A constant column has weights of zero."""
    source, fixed = f"{CONDITIONING_TENSOR}_source", card.setting
    width = ConditioningSpec.get_tensor_size(len(card.personas))
    fixed_row = ConditioningSpec.make_batch(fixed.dial, fixed.skill)
    (sensor_row,) = ConditioningSpec.append_episode_start(fixed_row, False)
    persona_number = ["", *card.persona_names].index(fixed.persona)
    bias = np.array([*sensor_row, persona_number], np.float32)[:width]
    constants = {}
    if sensors:
        # The sensors after TURN_SENSOR hold the columns in order. TURN_SENSOR has only the dial.
        source_size = sum(sensor.shape[0] for sensor in sensors)
        first_index = sensors[0].shape[0] if CONDITIONING_SENSOR in sensors[1:] else 0
        used_count = source_size - first_index if CONDITIONING_SENSOR in sensors else 1
        weights = np.eye(source_size, width, -first_index, np.float32)
        weights[:, used_count:] = bias[:used_count] = 0
        if len(inputs) > 1:
            source_node = helper.make_node("Concat", inputs, [source], source, axis=1)
        else:
            source_node = helper.make_node("Identity", inputs, [source], source)
    else:  # the source only supplies the batch size
        memory_input = next(item for item in graph.input if item.name == "recurrent_in")
        size = get_agent_shape(memory_input)[-1]
        weights = np.zeros((size, width), np.float32)
        constants[f"{CONDITIONING_TENSOR}_shape"] = np.array([-1, size], np.int64)
        source_node = helper.make_node("Reshape", ["recurrent_in", *constants], [source], source)
    terms = {f"{CONDITIONING_TENSOR}_weights": weights, f"{CONDITIONING_TENSOR}_bias": bias}
    graph.node.insert(
        0, helper.make_node("Gemm", [source, *terms], [CONDITIONING_TENSOR], CONDITIONING_TENSOR)
    )
    graph.node.insert(0, source_node)
    graph.initializer.extend(
        numpy_helper.from_array(values, name) for name, values in (constants | terms).items()
    )


def _count_used_sensors(brain: ValidatedBrain) -> int:
    """The game's sensor count for a stock brain: inputs that were added to it are unused."""
    used_names = {name for node in brain.model.graph.node for name in node.input}
    shapes = [sensor.shape for sensor in COMPONENT_SENSORS]
    added = {name for name, shape in brain.inputs.items() if shape in shapes} - used_names
    count = len(brain.observations)
    while f"obs_{count - 1}" in added:
        count -= 1
    return count


def _interpolate_persona(persona: PersonaEntry, dial: float) -> PersonaEntry:
    names = ("score", "own_score", "figures") if persona.dial else ()
    fields = {name: _interpolate_field(persona.dial, "dial", name, dial).tolist() for name in names}
    return attr.evolve(persona, **fields)


def _interpolate_field(
    points: Sequence[DialPoint | SkillPoint], axis: str, name: str, position: float
) -> np.ndarray:
    positions = [getattr(point, axis) for point in points]
    weights = np.array([np.interp(position, positions, row) for row in np.eye(len(points))])
    return weights @ np.array([getattr(point, name) for point in points])
