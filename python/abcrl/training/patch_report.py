"""What training says about a patch: its refusal, or its changes and the scores around it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attr
import numpy as np
from mlagents_envs.base_env import BehaviorSpec
from mlagents_envs.logging_util import get_logger

from abcrl.errors import InputError
from abcrl.metrics.episode_returns import ReturnAccumulator
from abcrl.metrics.initial_scores import InitialScores
from abcrl.rollout.step_batch import StepBatch
from abcrl.training.behavior_training import BehaviorTraining
from abcrl.training.patch_plan import PatchPlan, plan_patch
from abcrl.training.saved_policy import read_saved_policy
from abcrl.training.summary import format_estimate

logger = get_logger(__name__)


def format_phrases(phrases: Sequence[str]) -> str:
    return "".join(f"\n  - {phrase}" for phrase in phrases)


def plan_training_patch(
    training: BehaviorTraining,
    path: Path,
    checkpoint: dict[str, Any],
    scene_spec: BehaviorSpec,
    is_resuming: bool,
) -> PatchPlan:
    """Raises if `checkpoint` cannot be carried over or, if `is_resuming`, would have to be."""
    learner, settings = training.learner, training.settings
    plan = plan_patch(
        read_saved_policy(path, checkpoint, scene_spec),
        training.spec,
        attr.evolve(settings, changed_sensors={}) if is_resuming else settings,
        learner.settings.network_settings,
        learner.action_head.persona_names,
    )
    if is_resuming and (plan.changes or plan.refusals):
        raise InputError(
            f"{path} does not fit this run:{format_phrases(plan.changes + plan.refusals)}\n"
            "--resume needs the same game and network. To carry the run over, give a new --run-id "
            f"and --initialize-from {path.absolute().parent.parent.name}. "
            "Nothing was changed."
        )
    if plan.refusals:
        raise InputError(
            f"{path} cannot be carried over:{format_phrases(plan.refusals)}\n"
            "See 'My game changed' in the manual, or start afresh. Nothing was changed."
        )
    return plan


class PatchReporter:
    """Logs the changes in `plan` at once, and the scores when every agent has its first.

    It counts those over the span of the old score, since a new run starts with short windows.
    """

    def __init__(self, training: BehaviorTraining, plan: PatchPlan, path: Path) -> None:
        self._training, self._saved = training, plan.saved
        self._returns, self._scores = ReturnAccumulator(), InitialScores()
        self._agents: set[str] = set()  # the slots in the first batch
        self._has_trained = False
        self._is_pending = bool(changes := plan.changes + plan.notes)
        if changes:
            logger.info(f"{training.name} is carried over from {path}:{format_phrases(changes)}")

    def record_steps(self, batch: StepBatch) -> None:
        """Call after the training has processed `batch`, and before it updates the policy."""
        if not self._is_pending:
            return
        self._agents = self._agents or set(map(str, batch.agent.tolist()))
        steps = batch.transition_end_rows
        agent, rewards = batch.agent[steps], (batch.reward[steps], batch.group_reward[steps])
        completed = self._returns.add_steps(
            agent, batch.episode_step[steps], batch.done[steps], rewards, self._saved.score_window
        )
        dials = np.zeros(len(completed.rows))
        self._scores.record_scores(agent[completed.rows], completed.score, dials)
        if not any(self._scores.needs_next_score.get(slot, True) for slot in self._agents):
            self.log_scores()
        self._has_trained |= self._training.is_buffer_full

    def log_scores(self) -> None:
        """Log the scores, unless that was done."""
        if not self._is_pending:
            return
        self._is_pending = False
        old_score, score = self._saved.score, self._scores.estimate_mean(0)
        before = "was not recorded" if old_score is None else f"was {old_score:.4g}"
        caveat = ", which outlasted the first buffer and so include training" * self._has_trained
        after = (
            f"In its first episodes after it{caveat}, it scores {format_estimate(score)}."
            if score.is_measured
            else "Too few episodes ended to measure it afterwards."
        )
        logger.info(f"{self._training.name}'s free score before the patch {before}. {after}")
