"""Builds and connects the components that train one behavior."""

import json
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import attr
import numpy as np
import onnx
from mlagents.trainers.settings import TrainerSettings
from mlagents_envs.base_env import ActionSpec, BehaviorSpec
from mlagents_envs.logging_util import get_logger
from scipy.special import softmax

from abcrl.algorithms.cloning import clone_policy
from abcrl.algorithms.critics import Critic, GroupCritic, SharedCritic
from abcrl.algorithms.learner import Learner
from abcrl.algorithms.ppo import Ppo
from abcrl.algorithms.reference_policy import ClonedReference
from abcrl.algorithms.vtrace import Vtrace
from abcrl.config.human_like import HumanLike
from abcrl.config.precedence import merge_human_like
from abcrl.errors import InputError
from abcrl.humans.personas import describe_personas, load_humans
from abcrl.metrics.bands import Profile
from abcrl.metrics.feature_extractor import FeatureExtractor
from abcrl.metrics.score_statistics import ScoreStatistics
from abcrl.onnx_models.card import Card
from abcrl.onnx_models.export import export_brain
from abcrl.penalties.penalty_method import PenaltyMethod
from abcrl.penalties.persona_penalty import PersonaPenalty
from abcrl.penalties.registry import get_penalty_method_class
from abcrl.policy.action_head import ActionHead
from abcrl.policy.networks import prepare_network
from abcrl.rollout.buffer import RolloutBuffer
from abcrl.rollout.step_batch import StepBatch
from abcrl.rollout.step_processor import ProcessedSteps, ScoreWindow, StepProcessor
from abcrl.specs.conditioning import ConditioningSpec
from abcrl.specs.sensor_matching import validate_sensor_changes
from abcrl.specs.sensors import get_reported_costs, get_slider_sensors, remove_component_sensors
from abcrl.training.baseline import read_baseline
from abcrl.training.cards import make_card
from abcrl.training.demonstration_rollout import load_demonstration_rollout
from abcrl.training.episode_prefix_scores import EpisodePrefixScores
from abcrl.training.imitation import Imitation, compute_reference_digest
from abcrl.training.new_actions import explore_new_actions, silence_new_actions

logger = get_logger(__name__)
LEARNERS: dict[str, tuple[type[Learner], type[Critic]]] = {
    "abc_ppo": (Ppo, Critic),
    "abc_poca": (Ppo, GroupCritic),
    "abc_vtrace": (Vtrace, SharedCritic),
}
# Curricula ignore episodes with a higher dial or a lower skill, which lower the score.
_MAX_CURRICULUM_DIAL, _MIN_CURRICULUM_SKILL = 0.5, 0.75
_PENALTY_OPTIONS = {"weight", "limit", "free", "presses_per_minute", "hold"}


class SamplingConfig(NamedTuple):
    """How rollout collection chooses each agent's conditioning."""

    dial: float | None  # fixed for all agents; None samples the conditioning for every score
    score_window: int  # decisions per score, or 0 for whole episodes
    dial_counts: tuple[int, ...]  # the relative number of episodes at each level


class BehaviorTraining:
    """Owns a behavior's penalty method, step processor, rollout buffer and learner."""

    def __init__(
        self,
        name: str,
        settings: TrainerSettings,
        scene_spec: BehaviorSpec,
        events: Mapping[str, np.ndarray],
        *,
        is_training: bool,
        is_conditioned: bool,
        is_fine_tune: bool,
    ) -> None:
        """`scene_spec` includes the component's sensors; the networks' `self.spec` does not.

        `events` is a sample of a built-in game's events. `is_conditioned` forces a network with
        conditioning inputs, as a checkpoint may require, even if the settings need none.
        """
        self.name, self.is_training, self.is_fine_tune = name, is_training, is_fine_tune
        self.spec = remove_component_sensors(scene_spec)
        self.slider_sensors = get_slider_sensors(scene_spec)
        self.reported_costs = get_reported_costs(scene_spec)
        validate_sensor_changes(
            settings.hyperparameters.human_like.changed_sensors, self.spec.observation_specs
        )
        events = dict.fromkeys(self.reported_costs, np.zeros(0)) or events
        self.settings: HumanLike = settings.hyperparameters.human_like
        profile, imitation = self._load_humans()
        self.penalty_method = self._create_penalty_method(
            events, profile, imitation, settings.self_play is not None
        )
        self.step_processor = StepProcessor(self.penalty_method, list(events), settings.max_steps)

        action_head = prepare_network(
            ActionHead(
                self.penalty_method.settings,
                self.spec.action_spec,
                imitation.spec if imitation else None,
            )
        )
        self._persona_steps = imitation.build_rollout(action_head) if imitation else None
        learner_class, critic_class = LEARNERS[settings.trainer_type]
        self.has_group_critic = critic_class is GroupCritic
        self.learner = learner = learner_class(
            self.spec,
            settings,
            self.penalty_method,
            action_head,
            is_conditioned or self.settings.uses_default_method or bool(self.slider_sensors),
            lambda path: load_demonstration_rollout(path, self.spec, action_head),
            SharedCritic if getattr(settings.hyperparameters, "shared_critic", 0) else critic_class,
            self._persona_steps,
        )
        if imitation:
            learner.reference = imitation.create_reference(learner.actor, learner.sequence_length)
        self.stored_reference: dict[str, Any] = {}  # as a checkpoint holds it
        # How often each mode was drawn in the last buffer. A run without modes averages them so.
        self._mode_shares = [1 / action_head.mode_count] * action_head.mode_count
        # If set, the game's other actions rest until the first buffer is full.
        self.explored_actions: ActionSpec | None = None
        self._buffer_size = settings.hyperparameters.buffer_size
        # Only the default method reports on a fine-tune.
        is_compared = is_fine_tune and is_training and self.settings.uses_default_method
        self.episode_prefix_scores = EpisodePrefixScores(self._buffer_size) if is_compared else None
        self._buffer = RolloutBuffer(
            self._buffer_size,
            settings.time_horizon,
            learner.critic.memory_size,
            learner.history_length,
        )
        self._dial_counts = self.penalty_method.get_dial_counts()
        self.sampling_config = self._make_sampling_config()

    def prepare_reference(self, checkpoint: dict[str, Any] | None) -> None:
        """Clone the recordings, unless `checkpoint` has their clone. A new run starts there."""
        reference, steps = self.learner.reference, self._persona_steps
        if not (steps and isinstance(reference, ClonedReference)):
            return
        digest = compute_reference_digest(reference, steps)
        saved = (checkpoint or {}).get("abcrl", {}).get("reference", {})
        if saved.get("digest") == digest:
            reference.actor.load_state_dict(saved["weights"])
        else:
            clone_policy(reference, steps, f"Cloning the recordings for {self.name}")
        self.stored_reference = {"digest": digest, "weights": reference.actor.state_dict()}
        if checkpoint is None:
            self.learner.actor.load_state_dict(reference.actor.state_dict(), strict=False)
            head = self.learner.action_head
            if cloned := head.imitation and head.imitation.cloned_actions:
                self.explored_actions = cloned
                silence_new_actions(self.learner.actor.state_dict(), cloned, head)

    def process_steps(self, batch: StepBatch, is_learning: bool) -> ProcessedSteps:
        """Measure the costs and scores of `batch`, and add it to the buffer if `is_learning`."""
        processed = self.step_processor.process_steps(batch, is_learning)
        if is_learning:
            self._buffer.add(batch, processed.reward_penalty, processed.training_costs)
            if self.episode_prefix_scores:
                self.episode_prefix_scores.record_steps(batch)
        self.sampling_config = self._make_sampling_config()
        return processed

    @property
    def is_buffer_full(self) -> bool:
        return self._buffer.completed_step_count >= self._buffer_size

    def update_policy(self, step: int) -> dict[str, float]:
        """Train on the buffer and empty it. Returns statistics by their TensorBoard tags."""
        if self.episode_prefix_scores:
            self.episode_prefix_scores.close_base_sample()
            self.sampling_config = self._make_sampling_config()
        rollout = self._buffer.get_rollout()
        logits = rollout.batch.actor_outputs[
            rollout.transition_start_rows, : len(self._mode_shares)
        ]
        self._mode_shares = softmax(logits, axis=1).mean(axis=0).tolist()
        if self.explored_actions:  # this buffer has no sample of the new actions to learn from
            explore_new_actions(self.learner.actor, self.explored_actions, rollout)
            self.explored_actions = None
            self._buffer.clear()
            return {}
        stats = self.learner.update(rollout, step)
        self._buffer.clear()
        self.penalty_method.update_multipliers(stats["Losses/Policy Loss"])
        self._dial_counts = self.penalty_method.get_dial_counts()
        return stats

    def select_curriculum_returns(self, processed: ProcessedSteps) -> list[float]:
        """The episode returns that count towards a lesson. Under POCA they include the group's."""
        episodes = processed.episode_returns
        returns = episodes.score if self.has_group_critic else episodes.individual_return
        if self.sampling_config.dial is None:
            dial = ConditioningSpec.get_dial(processed.episode_conditioning)
            skill = ConditioningSpec.get_skill(processed.episode_conditioning)
            returns = returns[(dial <= _MAX_CURRICULUM_DIAL) & (skill >= _MIN_CURRICULUM_SKILL)]
        return returns.tolist()

    def build_card(self, step: int = 0) -> Card:
        return make_card(self.name, step, self.penalty_method)

    def build_brain(self, step: int) -> onnx.ModelProto:
        """Export the actor with the inputs of the scene that it is training in."""
        card = self.build_card(step)
        return export_brain(self.learner.actor, self.spec, card, self.slider_sensors)

    def state_dict(self) -> dict[str, Any]:
        """JSON-serializable state that a resumed run restores and a fine-tune does not."""
        return {
            "shaping": self.penalty_method.state_dict(),
            "scoring": attr.asdict(self.step_processor.score_window),
            "learning_rate_factor": self.learner.adaptive_rate.factor,
            "explored_actions": self.explored_actions,
            "mode_shares": self._mode_shares,
            "features": self._describe_features(),
            "opening": self.episode_prefix_scores and self.episode_prefix_scores.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.penalty_method.load_state_dict(state["shaping"])
        self.step_processor.score_window = ScoreWindow(**state["scoring"])
        adaptive_rate = self.learner.adaptive_rate
        adaptive_rate.factor = state.get("learning_rate_factor", adaptive_rate.factor)
        if len(shares := state.get("mode_shares", [])) == len(self._mode_shares):
            self._mode_shares = shares
        # A name can now stand for another measurement, as when a control has moved to a new branch.
        saved_features = state.get("features", {})
        self.penalty_method.scores.discard_features(
            name
            for name, definition in self._describe_features().items()
            if saved_features.get(name, definition) != definition
        )
        if self.episode_prefix_scores and state.get("opening"):
            self.episode_prefix_scores.load_state_dict(state["opening"])
        else:  # the base policy was not measured, and no longer exists
            self.episode_prefix_scores = None
        self.sampling_config = self._make_sampling_config()

    def _describe_features(self) -> dict[str, str]:
        """Each feature's options as text, without those that only decide how it is penalized."""

        def is_measurement_option(field: attr.Attribute, _value: Any) -> bool:
            return field.name not in _PENALTY_OPTIONS

        features = self.penalty_method.feature_extractor.features
        return {
            name: json.dumps(attr.asdict(cost, filter=is_measurement_option), default=str)
            for name, cost in features.items()
        }

    def _create_penalty_method(
        self,
        events: Mapping[str, np.ndarray],
        profile: Profile | None,
        imitation: Imitation | None,
        is_self_play: bool,
    ) -> PenaltyMethod:
        settings = merge_human_like(self.settings, profile=profile)
        extractor = FeatureExtractor(settings, self.spec.action_spec, events)
        scores = ScoreStatistics(extractor.names, is_pretrained=self.is_fine_tune)
        scores.k = settings.episodes or scores.k
        baseline = None
        if settings.baseline and self.is_training:
            baseline = read_baseline(Path(settings.baseline), self.name)
        create_method: Callable[..., PenaltyMethod] = get_penalty_method_class(settings)
        if imitation:
            create_method = partial(
                PersonaPenalty,
                personas=imitation.targets,
                has_observations=imitation.has_observations,
            )
        method = create_method(
            extractor,
            profile,
            scores,
            baseline,
            has_component=bool(self.slider_sensors),
            self_play=is_self_play,
        )
        if profile and not (method.bands or imitation):
            raise InputError(f"human_like.humans: {settings.humans} has no feature to constrain.")
        return method

    def _load_humans(self) -> tuple[Profile | None, Imitation | None]:
        """Only the default method imitates recordings. The others use their bands."""
        settings = self.settings
        if not settings.humans:
            return None, None
        is_imitated = settings.uses_default_method
        profile, personas = load_humans(
            settings.humans, settings, self.spec, self.name, decode_observations=is_imitated
        )
        if not (is_imitated and personas):
            return profile, None
        logger.info(
            f"{self.name} learns from recordings.\n{describe_personas(personas, self.spec)}"
        )
        return profile, Imitation(personas, self.spec)

    def _make_sampling_config(self) -> SamplingConfig:
        samples_dial = self.penalty_method.samples_dial and self.is_training
        dial = None if samples_dial else self.penalty_method.select_default_dial()
        if self.episode_prefix_scores and self.episode_prefix_scores.is_measuring_base:
            dial = 0.0  # a fine-tune's first buffer measures its base policy's free score
        return SamplingConfig(
            dial, self.step_processor.score_window.decision_count, self._dial_counts
        )
