"""A brain as a policy, with a Python equivalent of the Unity component."""

from collections.abc import Sequence

import attr
import numpy as np
from mlagents_envs.base_env import ActionTuple, BehaviorSpec

from abcrl.config.precedence import apply_flags
from abcrl.onnx_models.card import Card
from abcrl.onnx_models.conditioning_input import add_slider_inputs
from abcrl.onnx_models.contract import ValidatedBrain, validate_brain
from abcrl.onnx_models.persona_names import find_persona
from abcrl.onnx_models.runner import Brain, find_spec_mismatch
from abcrl.play.adaptive_dial import AdaptiveDialController
from abcrl.play.dealer import RosterDealer, RosterEntry
from abcrl.play.overrides import NO_OVERRIDES, ConditioningOverrides
from abcrl.play.policy import Policy, PolicyInput
from abcrl.play.turn_sensor import TurnSensor
from abcrl.specs.agent_state import grow_to_fit
from abcrl.specs.conditioning import ConditioningSpec
from abcrl.specs.sensors import (
    COMPONENT_SENSORS,
    PERSONA_SENSOR,
    add_component_sensors,
    get_reported_costs,
    get_slider_sensors,
    remove_component_sensors,
)


class BrainPolicy:
    """Supplies a brain with the Unity component's sensors, whether or not the game has them.

    Each episode's conditioning comes from the `roster`, else from `sliders`, else from the card.
    With `follow_game` and neither of the first two, it is read from the game's sensors, from the
    first step at which those hold a non-zero value. If nothing names a persona, one is drawn.
    """

    def __init__(
        self,
        brain: ValidatedBrain,
        spec: BehaviorSpec,
        *,
        seed: int = 0,
        deterministic: bool = False,
        sliders: ConditioningOverrides = NO_OVERRIDES,
        roster: Sequence[RosterEntry] = (),
        follow_game: bool = False,
    ) -> None:
        card, is_overridden = brain.card, bool(sliders.given or roster)
        can_follow_game = follow_game and not is_overridden
        self._followed_sensor_count = len(get_slider_sensors(spec)) if can_follow_game else 0
        self._dealer: RosterDealer | None = None
        if card and brain.is_adjustable:
            defaults = _get_default_entry(card, sliders)
            entries = [apply_flags(defaults, **attr.asdict(entry)) for entry in roster]
            self._dealer = RosterDealer(entries or [defaults], card, seed)
            lacks_dial = not brain.has_dial and (is_overridden or self._followed_sensor_count)
            if lacks_dial or (card.has_persona_input and PERSONA_SENSOR.name not in card.sensors):
                brain = validate_brain(add_slider_inputs(brain), brain.source)
        brain_spec = adapt_spec_to_brain(brain, spec)
        self._brain = Brain(brain, brain_spec, seed=seed, deterministic=deterministic)
        self._game_sensor_count = len(remove_component_sensors(spec).observation_specs)
        self._scene_sensor_count = len(get_slider_sensors(spec))
        self._slider_sensors = get_slider_sensors(brain_spec)
        self._reads_costs = bool(get_reported_costs(brain_spec))
        self._is_following_game = False
        self._turn_sensor: TurnSensor | None = None
        self._persona_names = card.persona_names if card else []
        self._persona_numbers: dict[str | None, int] = {
            name: number for number, name in enumerate(["", *self._persona_names])
        }
        self._personas = np.zeros(0, np.int64)  # [slots] numbers, at each slot's latest decision
        self.dial: np.ndarray | None = None  # [agents] at the latest decision
        if brain.card and brain.has_dial:
            self._turn_sensor = TurnSensor(brain.card.human_like)
            self._controller = AdaptiveDialController(sliders.apply_to_card(brain.card))

    def __call__(self, policy_input: PolicyInput) -> ActionTuple:
        agent, episode_start = policy_input.agent, policy_input.episode_start
        component_obs = policy_input.obs[self._game_sensor_count :]
        if self._turn_sensor is not None:
            component_obs = self._compute_slider_obs(policy_input, component_obs, self._turn_sensor)
        elif not self._reads_costs:
            component_obs = self._pad_slider_obs(component_obs, len(agent))
        actions = self._brain.select_actions(
            [*policy_input.obs[: self._game_sensor_count], *component_obs],
            policy_input.action_mask,
            agent,
            episode_start,
        )
        if self._turn_sensor is not None:
            self._turn_sensor.record_actions(
                agent, episode_start, actions.continuous, actions.discrete
            )
        return actions

    def continue_episodes(self, previous: Policy) -> None:
        """Keep the conditioning that `previous`, the policy of an earlier brain, has dealt."""
        if self._dealer and isinstance(previous, BrainPolicy) and previous._dealer:
            self._dealer.inherit_assignments(previous._dealer)

    def get_persona(self, slot: int) -> str:
        """The persona of the latest decision in `slot`, or "" if the brain has none."""
        if len(self._persona_names) > 1 and slot < len(self._personas):
            return ["", *self._persona_names][self._personas[slot]]
        return self._persona_names[0] if len(self._persona_names) == 1 else ""

    def _pad_slider_obs(
        self, component_obs: list[np.ndarray], agent_count: int
    ) -> list[np.ndarray]:
        """For a brain with no dial: the game's slider sensors, and zeros for any that it lacks."""
        present = component_obs[: min(self._scene_sensor_count, len(self._slider_sensors))]
        missing = self._slider_sensors[len(present) :]
        return present + [np.zeros((agent_count, *sensor.shape), np.float32) for sensor in missing]

    def _compute_slider_obs(
        self, policy_input: PolicyInput, component_obs: list[np.ndarray], turn_sensor: TurnSensor
    ) -> list[np.ndarray]:
        """For a brain with a dial: those of the COMPONENT_SENSORS that it has inputs for."""
        agent, episode_start = policy_input.agent, policy_input.episode_start
        assert self._dealer is not None, "a brain with a dial is adjustable"
        entries = self._dealer.deal_entries(agent, episode_start)
        # A dial of None becomes NaN.
        dial, skill = np.array([(entry.dial, entry.skill) for entry in entries], float).T
        persona = np.array([self._persona_numbers[entry.persona] for entry in entries])
        followed = component_obs[: self._followed_sensor_count]
        self._is_following_game = self._is_following_game or any(obs.any() for obs in followed)
        if self._is_following_game:
            # The first two sensors have the dial in the same column; only the second has the skill.
            dial = ConditioningSpec.get_dial(followed[:2][-1])
            skill = ConditioningSpec.get_skill(followed[1]) if len(followed) > 1 else skill
            if len(followed) > 2:
                numbers = followed[2][:, 0]
                is_valid = np.isin(numbers, np.arange(len(self._persona_names)) + 1)
                persona = np.where(is_valid, numbers, persona)
        else:
            adaptive_dial = self._controller.compute_dial(policy_input, skill, persona)
            dial = np.where(np.isnan(dial), adaptive_dial, dial)
        self.dial, self._personas = dial, grow_to_fit(self._personas, agent)
        self._personas[agent] = persona
        conditioning = ConditioningSpec.make_batch(dial, skill, persona)
        return [
            turn_sensor.read_observation(agent, episode_start, dial),
            ConditioningSpec.append_episode_start(conditioning, episode_start),
            ConditioningSpec.get_persona(conditioning, keepdims=True),
        ][: len(self._slider_sensors)]


def _get_default_entry(card: Card, sliders: ConditioningOverrides) -> RosterEntry:
    """The conditioning that `sliders` and `card` give. Its dial is None if that is adaptive."""
    is_adaptive = card.has_dial or sliders.apply_to_card(card) != card
    entry = RosterEntry(
        persona=find_persona(card, sliders.persona) or card.setting.persona,
        skill=card.setting.skill,
        dial=None if is_adaptive else card.setting.dial,
    )
    return apply_flags(entry, dial=sliders.dial, skill=sliders.skill)


def adapt_spec_to_brain(brain: ValidatedBrain, spec: BehaviorSpec) -> BehaviorSpec:
    """`spec` with as many of the component's sensors as `brain` has inputs for.

    A stock or an evolved brain does not list its sensors. It may have been trained with the
    component's sensors or with the game's cost sensor, so each variant is tried.
    """
    if brain.card and brain.card.sensors:
        return add_component_sensors(spec, COMPONENT_SENSORS[: len(brain.card.sensors)])
    variants = [
        add_component_sensors(spec, COMPONENT_SENSORS[:count])
        for count in range(len(COMPONENT_SENSORS) + 1)
    ]
    matches = (variant for variant in [spec, *variants] if not find_spec_mismatch(brain, variant))
    return next(matches, variants[0])
