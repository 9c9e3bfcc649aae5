"""Unity's contract: the requirements on an ONNX file for ML-Agents to run it."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import attr
import numpy as np
import onnx
from mlagents_envs.base_env import ActionSpec
from onnxruntime import InferenceSession

from abcrl.errors import InputError
from abcrl.onnx_models.card import Card, read_card
from abcrl.onnx_models.graph_rules import (
    OBSERVATION_NAME_PATTERN,
    find_graph_errors,
    find_rank_errors,
    get_agent_shape,
    get_runtime_inputs,
    has_conditioning_input,
)
from abcrl.onnx_models.loading import read_model
from abcrl.onnx_models.session import open_session
from abcrl.specs.sensors import COMPONENT_SENSORS

ACTION_KINDS = ("continuous", "discrete")
_CONSTANTS = (
    "version_number",
    "memory_size",
    "continuous_action_output_shape",
    "discrete_action_output_shape",
)
_DUMMY_BATCH_SIZE = 3  # of the second dummy inference

Outputs = dict[str, np.ndarray]


@attr.s(auto_attribs=True, frozen=True, kw_only=True, eq=False)
class ValidatedBrain:
    """A brain that meets the contract. Version 2 gives only the sum of its `branches`."""

    source: str  # its name in messages
    model: onnx.ModelProto = attr.ib(repr=False)
    card: Card | None
    version: int
    inputs: dict[str, tuple[int, ...]]  # shapes for one agent
    actions: ActionSpec
    outputs: dict[str, str]  # from an action kind to the name of its output
    memory_size: int
    can_be_deterministic: bool

    @property
    def observations(self) -> dict[str, tuple[int, ...]]:
        return {
            name: shape
            for name, shape in self.inputs.items()
            if OBSERVATION_NAME_PATTERN.fullmatch(name)
        }

    @property
    def has_dial(self) -> bool:
        """Whether it reads the component's sliders."""
        return self.card is not None and self.card.has_dial

    @property
    def is_adjustable(self) -> bool:
        """Whether it reads the sliders, or would after `add_slider_inputs`."""
        if (card := self.card) is None:
            return False
        # The card of a very short run has no dial points, but its graph is conditioned.
        is_conditioned = card.human_like.uses_default_method and has_conditioning_input(self.model)
        return is_conditioned or card.has_dial or bool(card.dial)

    @property
    def game_sensor_count(self) -> int:
        """How many of its observations are the game's, and not the component's."""
        return len(self.observations) - (len(self.card.sensors) if self.card else 0)


def validate_brain(
    brain: str | Path | onnx.ModelProto, source: str = "The brain"
) -> ValidatedBrain:
    """Describe a brain, or raise an `InputError` that lists what to change.

    `source` names an in-memory model in error messages. A file is named by its path.
    """
    if isinstance(brain, onnx.ModelProto):
        model = brain
    else:
        model, source = read_model(Path(brain)), str(brain)
    _raise_contract_errors(source, find_graph_errors(model))
    inputs = {value.name: get_agent_shape(value) for value in get_runtime_inputs(model)}
    try:
        session = open_session(model, np.random.default_rng(0))
        single_outputs = _run_dummy_inference(session, inputs, 1)
        batch_outputs = _run_dummy_inference(session, inputs, _DUMMY_BATCH_SIZE)
        errors = list(find_rank_errors(model))
    except Exception as error:  # onnxruntime's errors share no narrower base
        reason = " ".join(str(error).split())[:300]
        raise InputError(
            f"{source} does not run for one agent and for several. Export it again, with a "
            f"dynamic batch axis. onnxruntime says: {reason!r}"
        ) from error
    _raise_contract_errors(source, [*errors, *_find_constant_errors(single_outputs)])

    actions, outputs = _read_action_spec(single_outputs)
    validated = ValidatedBrain(
        source=source,
        model=model,
        card=read_card(model, source),
        version=int(single_outputs["version_number"].item(0)),
        inputs=inputs,
        actions=actions,
        outputs=outputs,
        memory_size=int(single_outputs["memory_size"].item(0)),
        can_be_deterministic=all(
            f"deterministic_{name}" in single_outputs for name in outputs.values()
        ),
    )
    _raise_contract_errors(
        source,
        [
            *_find_action_errors(validated, batch_outputs),
            *_find_state_errors(validated, batch_outputs),
        ],
    )
    if validated.card and validated.card.human_like.turn and validated.version == 3:
        validated.card.human_like.turn.validate_actions(
            actions, f"{source} (card): human_like.turn"
        )
    return validated


def _raise_contract_errors(source: str, errors: Iterable[str]) -> None:
    bullet_list = "".join(f"\n  - {error}" for error in errors)
    if bullet_list:
        raise InputError(f"{source} does not meet Unity's contract for a brain:{bullet_list}")


def _run_dummy_inference(
    session: InferenceSession, inputs: dict[str, tuple[int, ...]], batch_size: int
) -> Outputs:
    """Run on inputs of zeros. Unity reads the constants from such a run with one agent."""
    feed = {name: np.zeros((batch_size, *shape), np.float32) for name, shape in inputs.items()}
    if batch_size > 1 and "action_masks" in feed:
        feed["action_masks"] += 1
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, map(np.asarray, session.run(names, feed)), strict=True))


def _find_constant_errors(single_outputs: Outputs) -> Iterator[str]:
    required = ["version_number", "memory_size"]
    required += [
        f"{kind}_action_output_shape"
        for kind in ACTION_KINDS
        if f"{kind}_actions" in single_outputs
    ]
    for name in _CONSTANTS:
        value = single_outputs.get(name)
        if value is None:
            if name in required:
                yield f"It lacks the output {name}. Add it as a float32 constant."
        elif value.dtype.kind != "f":
            yield f"The output {name} is {value.dtype}, and Unity casts it to float. Use float32."
        elif (
            not value.size or not ((value >= 0) & (value < 2**24) & (value == value.round())).all()
        ):
            yield f"The output {name} must hold whole numbers of 0 or more."
        elif name == "version_number" and value.item(0) not in (2, 3):
            yield f"Its version_number is {value.item(0):g}, and Unity plays 2 and 3. Use 3."


def _read_action_spec(single_outputs: Outputs) -> tuple[ActionSpec, dict[str, str]]:
    outputs = {
        kind: f"{kind}_actions" for kind in ACTION_KINDS if f"{kind}_actions" in single_outputs
    }
    sizes = {kind: single_outputs[f"{kind}_action_output_shape"] for kind in outputs}
    outputs = {kind: name for kind, name in outputs.items() if sizes[kind].any()}
    continuous = int(sizes["continuous"].item(0)) if "continuous" in outputs else 0
    branches = tuple(map(int, sizes["discrete"].flat)) if "discrete" in outputs else ()
    return ActionSpec(continuous, branches), outputs


def _find_action_errors(brain: ValidatedBrain, batch_outputs: Outputs) -> Iterator[str]:
    branches = brain.actions.discrete_branches
    if not brain.outputs and "action" in batch_outputs:
        yield "Its one output 'action' is a layout that ML-Agents 4 cannot load. Train it again."
    elif not brain.outputs:
        yield "It has no actions. Add the output continuous_actions or discrete_actions."
    for kind, sampled in brain.outputs.items():
        has_indices = kind == "discrete" and brain.version == 3
        width = len(branches) if has_indices else sum(branches)
        width = brain.actions.continuous_size if kind == "continuous" else width
        for name in filter(batch_outputs.__contains__, (sampled, f"deterministic_{sampled}")):
            value = batch_outputs[name]
            if value.dtype.kind not in ("iu" if has_indices else "f"):
                expected_type = "int64" if has_indices else "float32"
                yield f"The output {name} is {value.dtype}. Use {expected_type}."
            elif value.shape != (_DUMMY_BATCH_SIZE, width):
                yield f"The output {name} must be [batch, {width}], as its declared size says."
            elif has_indices and not ((value >= 0) & (value < branches)).all():
                yield f"The output {name} must hold one index for each branch of {list(branches)}."
            elif not np.isfinite(value).all():
                yield f"The output {name} is not finite. Use an earlier checkpoint."
    for name in batch_outputs:
        for output_name in (f"{kind}_actions" for kind in ACTION_KINDS):
            if output_name in name and name not in (output_name, f"deterministic_{output_name}"):
                yield f"Unity would take the output {name!r} for {output_name}. Rename it."
    mask_shape = (sum(branches),) if branches else None
    if brain.inputs.get("action_masks") != mask_shape:
        yield (
            f"Its discrete actions need the input action_masks, of [batch, {sum(branches)}]."
            if branches
            else "It has the input action_masks but no discrete actions. Remove it."
        )


def _find_state_errors(brain: ValidatedBrain, batch_outputs: Outputs) -> Iterator[str]:
    observations, memory = brain.observations, brain.memory_size
    expected_names = [f"obs_{index}" for index in range(len(observations))]
    if not observations or (brain.version == 3 and set(observations) != set(expected_names)):
        yield "Its observations must be obs_0, obs_1... with no gap, in the order of the sensors."
    elif (
        brain.version == 3
        and brain.card
        and not _has_card_sensors(brain.card, [observations[name] for name in expected_names])
    ):
        yield "Its last observations are not the dial sensors that its card names. Export it again."
    if brain.card and brain.card.setting.persona not in ("", *brain.card.persona_names):
        yield "Its card's setting names a persona that the card does not list. Export it again."
    if memory and brain.version == 2:
        yield "Unity refuses a brain of version 2 that has a memory. Train it again."
    elif memory:  # Unity reads the size from the third axis, and discards a memory of rank 2
        if brain.inputs.get("recurrent_in") != (1, memory):
            yield f"Its memory_size needs the input recurrent_in, of [batch, 1, {memory}]."
        memory_out = batch_outputs.get("recurrent_out", np.zeros(0))
        if memory_out.shape != (_DUMMY_BATCH_SIZE, 1, memory) or memory_out.dtype.kind != "f":
            yield f"Its memory_size needs the float output recurrent_out, of [batch, 1, {memory}]."


def _has_card_sensors(card: Card, shapes: list[tuple[int, ...]]) -> bool:
    sensors = COMPONENT_SENSORS[: max(len(card.sensors), card.has_dial)]
    has_names = card.sensors == [sensor.name for sensor in sensors]
    return has_names and shapes[len(shapes) - len(sensors) :] == [
        sensor.shape for sensor in sensors
    ]
