"""The adapter from ML-Agents' `Trainer` interface to `BehaviorTraining`."""

import itertools
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import attr
import numpy as np
from mlagents.trainers.behavior_id_utils import BehaviorIdentifiers
from mlagents.trainers.model_saver.torch_model_saver import DEFAULT_CHECKPOINT_NAME
from mlagents.trainers.policy.checkpoint_manager import ModelCheckpoint, ModelCheckpointManager
from mlagents.trainers.settings import TrainerSettings
from mlagents.trainers.stats import StatsPropertyType
from mlagents.trainers.trainer import Trainer
from mlagents_envs.base_env import BehaviorSpec
from mlagents_envs.logging_util import get_logger
from mlagents_envs.timers import hierarchical_timer

from abcrl.config.decision_rate import find_brain_rate_conflicts, find_config_rate_conflicts
from abcrl.config.human_like import HumanLike
from abcrl.config.precedence import apply_game_rate
from abcrl.config.trainers import find_buffer_size_problem
from abcrl.errors import InputError
from abcrl.files import write_atomically
from abcrl.onnx_models.contract import validate_brain
from abcrl.plugin.agent_manager import BatchedAgentManager
from abcrl.rollout.acting_policy import ActingPolicy
from abcrl.rollout.conditioning_sampler import ConditioningSampler
from abcrl.rollout.step_batch import StepBatch
from abcrl.training import checkpoints
from abcrl.training.behavior_training import LEARNERS, BehaviorTraining
from abcrl.training.checkpoint_files import save_checkpoint
from abcrl.training.patch_report import PatchReporter, plan_training_patch
from abcrl.training.stats_logger import StatsLogger
from abcrl.training.status import save_status

logger = get_logger(__name__)


class AbcTrainer(Trainer):
    """Counts steps, and schedules updates, summaries and checkpoints."""

    training: BehaviorTraining  # set by the first `create_policy`, which supplies the spec

    def __init__(
        self,
        behavior_name: str,
        reward_buffer_size: int,
        settings: TrainerSettings,
        is_training: bool,
        load: bool,
        seed: int,
        artifact_path: str,
    ) -> None:
        super().__init__(
            behavior_name, settings, is_training, load, artifact_path, reward_buffer_size
        )
        self.seed = seed
        self.initial_events: Mapping[str, np.ndarray] = {}
        self.game_settings: HumanLike | None = None  # what a built-in game declares
        self.get_self_play_state: Callable[[], dict[str, Any]] = dict  # saved in each checkpoint
        self.resumed_self_play: dict[str, Any] = {}
        self.slot_counter = itertools.count()  # shared by all teams, so that slots are unique
        self._step: int = 0
        self._next_summary_step = 0  # read by GhostTrainer
        self._lesson_changed = threading.Event()
        # True after resuming a stock run or an older checkpoint format, until it trains further.
        self._has_legacy_files = False
        self._patch_reporter: PatchReporter | None = None

    def create_policy(self, identifiers: BehaviorIdentifiers, spec: BehaviorSpec) -> ActingPolicy:
        if not hasattr(self, "training"):
            try:
                self._set_up_training(spec)
            except InputError as error:
                raise InputError(f"{self.brain_name}: {error}") from error
        seed = self.seed + self._step + identifiers.team_id
        deterministic = self.parameters.network_settings.deterministic
        return ActingPolicy(self.training.learner.actor, self.training.spec, seed, deterministic)

    def create_agent_manager(
        self, policy: ActingPolicy, behavior_id: str, scene_spec: BehaviorSpec
    ) -> BatchedAgentManager:
        """The manager queues `StepBatch`es. It receives only weights and the `SamplingConfig`."""
        rng = np.random.default_rng([abs(self.seed), self._step, *behavior_id.encode()])
        action_head = self.training.learner.action_head
        return BatchedAgentManager(
            policy,
            behavior_id,
            self.stats_reporter,
            self.parameters,
            scene_spec,
            slot_counter=self.slot_counter,
            sampler=ConditioningSampler(
                bool(self.training.settings.skill), rng, len(action_head.persona_names)
            ),
            get_sampling_config=lambda: self.training.sampling_config,
        )

    def add_policy(self, identifiers: BehaviorIdentifiers, policy: ActingPolicy) -> None:
        self.policies[identifiers.behavior_id] = policy

    def get_policy(self, _behavior_id: str) -> ActingPolicy:
        """All teams share one set of weights, unless self-play assigns snapshots."""
        return next(iter(self.policies.values()))

    def end_episode(self) -> None:
        """Nothing to do: the agent manager discards the episodes that a reset interrupts."""

    def begin_lesson(self) -> None:
        self._lesson_changed.set()

    def advance(self) -> None:
        for queue in self.trajectory_queues:
            for _ in range(queue.qsize()):
                self._process_batch(queue.get_nowait())
        if self.threaded and all(queue.empty() for queue in self.trajectory_queues):
            time.sleep(0.001)

    def save_initial_checkpoint(self) -> None:
        """Save at step 0, so that a resume after an early kill has the same initial weights."""
        if self._step == 0 and not self._has_legacy_files:
            checkpoint = checkpoints.serialize_checkpoint(self.training, 0, {})
            write_atomically(Path(self.artifact_path, DEFAULT_CHECKPOINT_NAME), checkpoint)
            save_status(Path(self.artifact_path).parent)

    def save_model(self) -> None:
        if self._has_legacy_files:  # the trainer that wrote them could not load the current format
            logger.info(f"{self.brain_name} trained no further, so its files are unchanged.")
            return
        checkpoint = self._save_checkpoint(is_final=True)
        final_checkpoint = attr.evolve(checkpoint, file_path=f"{self.artifact_path}.onnx")
        ModelCheckpointManager.track_final_checkpoint(self.brain_name, final_checkpoint)
        logger.info(f"Exported {final_checkpoint.file_path}")
        if self._patch_reporter:
            self._patch_reporter.log_scores()
        self._stats_logger.log_final_summary()

    def _set_up_training(self, scene_spec: BehaviorSpec) -> None:
        settings = self.parameters
        saved = checkpoints.read_latest_checkpoint(Path(self.artifact_path)) if self.load else None
        is_resuming = saved is not None
        if saved is None and settings.init_path is not None:
            saved = Path(settings.init_path), checkpoints.read_checkpoint(Path(settings.init_path))
        metadata = saved[1].get("abcrl", {}) if saved else {}  # empty for a stock checkpoint
        is_current_format = metadata.get("format") == checkpoints.CHECKPOINT_FORMAT
        self._has_legacy_files = is_resuming and not is_current_format
        self._resolve_decision_rate()
        self.training = BehaviorTraining(
            self.brain_name,
            settings,
            scene_spec,
            self.initial_events,
            is_training=self.is_training,
            is_conditioned=metadata.get("sensor", False),
            is_fine_tune=metadata["fine_tune"] if is_resuming and metadata else saved is not None,
        )
        if saved:
            path, checkpoint = saved
            checkpoints.validate_sac_checkpoint(path, checkpoint, is_resuming and self.is_training)
            plan = plan_training_patch(self.training, path, checkpoint, scene_spec, is_resuming)
            self._step, self.resumed_self_play = checkpoints.restore_checkpoint(
                self.training, path, checkpoint, plan, is_resuming or not self.is_training
            )
            if self.is_training and not is_resuming:
                self._patch_reporter = PatchReporter(self.training, plan, path)
            elif trained := plan.saved.human_like:
                current, game = self.training.settings, self.game_settings
                for message in find_brain_rate_conflicts(str(path), trained, current, game):
                    logger.warning(f"{self.brain_name}: {message}")
            if self._has_legacy_files and metadata and self.is_training:
                checkpoints.back_up_checkpoint(path, metadata["format"])
            verb = "Resuming training" if is_resuming else "Starting training"
            logger.info(f"{verb} from step {self._step}, with the weights in {path}.")
        elif self.load:
            logger.warning(f"{self.artifact_path} has no checkpoint yet: starting from step 0.")
        if self.is_training:
            self.training.prepare_reference(saved[1] if saved else None)
            # A broken export should fail now, not after hours of training.
            validate_brain(self.training.build_brain(self._step), "The exported brain")
            if problem := find_buffer_size_problem(settings, self._step):
                logger.warning(f"{self.brain_name}: {problem}")
        self._stats_logger = StatsLogger(self.stats_reporter, self.training)
        self.stats_reporter.add_property(StatsPropertyType.HYPERPARAMETERS, settings.as_dict())

    def _resolve_decision_rate(self) -> None:
        """Default to a built-in game's rate, and warn if the config differs."""
        hyperparameters, game = self.parameters.hyperparameters, self.game_settings
        for message in find_config_rate_conflicts(hyperparameters.human_like, game):
            logger.warning(f"{self.brain_name}: {message}")
        hyperparameters.human_like = apply_game_rate(hyperparameters.human_like, game)

    def _process_batch(self, batch: StepBatch) -> None:
        training, previous_step = self.training, self._step
        if self._lesson_changed.is_set():
            self._lesson_changed.clear()
            training.penalty_method.begin_lesson()
        is_learning = self.should_still_train
        self._has_legacy_files &= not is_learning
        processed = training.process_steps(batch, is_learning)
        self._stats_logger.record_steps(processed)
        if self._patch_reporter:
            self._patch_reporter.record_steps(batch)
        self.reward_buffer.extendleft(training.select_curriculum_returns(processed))
        self._step += len(batch.transition_end_rows)
        if is_learning and training.is_buffer_full:
            self._update_policy()

        interval = self.summary_freq
        if self._step // interval > previous_step // interval:
            self._stats_logger.write_stats(self._step // interval * interval, is_learning)
        interval = self.parameters.checkpoint_interval
        if self.should_still_train and self._step // interval > previous_step // interval:
            self._save_checkpoint()

    def _update_policy(self) -> None:
        with hierarchical_timer("_update_policy"):
            stats = self.training.update_policy(self._step)
        if not np.isfinite(list(stats.values())).all():
            raise InputError(checkpoints.DIVERGED_MESSAGE.format(self.brain_name))
        self._stats_logger.record_update(stats)
        for policy in self.policies.values():
            policy.load_weights(self.training.learner.actor.state_dict())
        for queue in self.policy_queues if self.parameters.self_play else ():
            queue.put(self.get_policy(queue.behavior_id))

    def _save_checkpoint(self, is_final: bool = False) -> ModelCheckpoint:
        """Serialize the checkpoint and the brain first, so that a failed export writes nothing."""
        directory, step = Path(self.artifact_path), self._step
        weights = checkpoints.serialize_checkpoint(self.training, step, self.get_self_play_state())
        brain = self.training.build_brain(step).SerializeToString()
        score = self.training.penalty_method.scores.recent_mean_score
        checkpoint = save_checkpoint(
            directory, step, weights, brain, score, self.parameters.keep_checkpoints
        )
        try:
            write_atomically(Path(f"{directory}.onnx"), brain)
        except InputError as error:  # on Windows, whenever another program has the file open
            message = f"{error} The brain is in {checkpoint.file_path}."
            if is_final:
                raise InputError(message) from error
            logger.warning(message)
        return checkpoint


def _make_trainer_class(trainer_type: str) -> type[AbcTrainer]:
    class NamedTrainer(AbcTrainer):
        @staticmethod
        def get_trainer_name() -> str:
            return trainer_type

    return NamedTrainer


TRAINERS = {trainer_type: _make_trainer_class(trainer_type) for trainer_type in LEARNERS}
