"""Running an abcrl or stock brain with onnxruntime, in the way that Unity runs it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from mlagents_envs.base_env import ActionSpec, ActionTuple, BehaviorSpec

from abcrl.errors import InputError
from abcrl.onnx_models.contract import ValidatedBrain, validate_brain
from abcrl.onnx_models.session import open_session
from abcrl.specs.agent_state import grow_to_fit


class Brain:
    """Selects actions for the agents of one behavior. The same `seed` gives the same actions."""

    def __init__(
        self,
        brain: ValidatedBrain | Path | onnx.ModelProto,
        spec: BehaviorSpec,
        *,
        seed: int = 0,
        deterministic: bool = False,
    ) -> None:
        self._brain = brain = brain if isinstance(brain, ValidatedBrain) else validate_brain(brain)
        if mismatch := find_spec_mismatch(brain, spec):
            raise InputError(
                f"{brain.source} does not fit the game: {mismatch}. "
                "Use the game, and the sensors, that it was trained with."
            )
        if deterministic and not brain.can_be_deterministic:
            raise InputError(
                f"{brain.source} has no deterministic actions. Let it sample, or export it again."
            )
        self._branches = spec.action_spec.discrete_branches
        self._input_sensors = _map_inputs_to_sensors(brain.version, spec)
        self._rng = np.random.default_rng(seed)
        self._session = open_session(brain.model, self._rng)
        self._outputs = {
            kind: f"deterministic_{name}" if deterministic else name
            for kind, name in brain.outputs.items()
        }
        if brain.memory_size:
            self._outputs["memory"] = "recurrent_out"
        self._memory = np.zeros((0, *brain.inputs.get("recurrent_in", ())), np.float32)

    def select_actions(
        self,
        obs: Sequence[np.ndarray],
        action_mask: Sequence[np.ndarray] | None,
        slots: np.ndarray,
        episode_start: np.ndarray,
    ) -> ActionTuple:
        """The actions of some agents, given `obs` and `action_mask` as in `DecisionSteps`.

        `slots` [agents] are the small indices under which recurrent memories are stored.
        `episode_start` [agents] marks the decisions whose memory is reset to zeros.
        """
        inputs, agent_count = self._brain.inputs, len(slots)
        obs = [part / np.float32(255) if part.dtype == np.uint8 else part for part in obs]
        feed = {
            name: np.concatenate([obs[sensor] for sensor in sensors], axis=1, dtype=np.float32)
            for name, sensors in self._input_sensors.items()
        }
        if "action_masks" in inputs:
            feed["action_masks"] = np.ones((agent_count, *inputs["action_masks"]), np.float32)
            if action_mask is not None:
                feed["action_masks"] -= np.concatenate(action_mask, axis=1)
        if "epsilon" in inputs:
            feed["epsilon"] = self._rng.standard_normal(
                (agent_count, *inputs["epsilon"]), np.float32
            )
        if "recurrent_in" in inputs:
            self._memory = grow_to_fit(self._memory, slots)
            self._memory[slots[episode_start]] = 0
            feed["recurrent_in"] = self._memory[slots]

        try:
            values = self._session.run(list(self._outputs.values()), feed)
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise InputError(f"{self._brain.source} failed in play: {error}") from error
        outputs = dict(zip(self._outputs, values, strict=True))
        if "memory" in outputs:
            self._memory[slots] = outputs["memory"]
        if "discrete" in outputs and self._brain.version == 2:
            outputs["discrete"] = self._sample_branches(outputs["discrete"])
        return ActionTuple(outputs.get("continuous"), outputs.get("discrete"))

    def _sample_branches(self, log_probabilities: np.ndarray) -> np.ndarray:
        """Sample by the Gumbel-max trick. A version 2 brain leaves sampling to Unity."""
        gumbel_logits = log_probabilities + self._rng.gumbel(size=log_probabilities.shape)
        branches = np.split(gumbel_logits, np.cumsum(self._branches)[:-1], axis=1)
        return np.stack([branch.argmax(axis=1) for branch in branches], axis=1)


def find_spec_mismatch(brain: ValidatedBrain, spec: BehaviorSpec) -> str | None:
    """How the brain's inputs or actions differ from `spec`; None if they match."""
    shapes = [tuple(observation.shape) for observation in spec.observation_specs]
    game_shapes = {
        name: (sum(shapes[sensor][0] for sensor in sensors), *shapes[sensors[0]][1:])
        for name, sensors in _map_inputs_to_sensors(brain.version, spec).items()
    }
    if game_shapes != brain.observations:
        return (
            f"it observes {', '.join(str(list(shape)) for shape in brain.observations.values())} "
            f"and the game gives {', '.join(str(list(shape)) for shape in game_shapes.values())}"
        )
    continuous, branches = spec.action_spec
    if brain.version == 2 and len(brain.actions.discrete_branches) == 1 and len(branches):
        branches = (sum(branches),)
    if tuple(brain.actions) != (continuous, tuple(branches)):
        expected, actual = map(_format_action_spec, (brain.actions, spec.action_spec))
        return f"it has {expected} and the game has {actual}"
    return None


def _format_action_spec(actions: ActionSpec) -> str:
    return f"{actions.continuous_size} continuous actions, branches {[*actions.discrete_branches]}"


def _map_inputs_to_sensors(version: int, spec: BehaviorSpec) -> dict[str, list[int]]:
    """The sensor indices of every input. Version 2 concatenates vectors and numbers images."""
    inputs: dict[str, list[int]] = {}
    image_count = 0
    for sensor, observation in enumerate(spec.observation_specs):
        name = f"obs_{sensor}"
        if version == 2 and len(observation.shape) == 1:
            name = "vector_observation"
        elif version == 2 and len(observation.shape) == 3:
            name, image_count = f"visual_observation_{image_count}", image_count + 1
        inputs.setdefault(name, []).append(sensor)
    return inputs
