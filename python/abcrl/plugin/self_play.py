"""ML-Agents' self-play, adapted to trainers that receive a `StepBatch` instead of a trajectory."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from mlagents.trainers.behavior_id_utils import BehaviorIdentifiers
from mlagents.trainers.ghost.trainer import GhostTrainer
from mlagents.trainers.trainer import Trainer
from mlagents.trainers.training_status import GlobalTrainingStatus, StatusType
from mlagents_envs.base_env import BehaviorSpec

from abcrl.plugin.trainer import AbcTrainer
from abcrl.rollout.groupmates import find_groupmates
from abcrl.rollout.step_batch import StepBatch
from abcrl.training.checkpoints import OPPONENT_POOL_KEYS


class BatchedGhostTrainer(GhostTrainer):
    """Also checkpoints its state: a resumed run keeps its learning team and its opponent pool."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.trainer.get_self_play_state = self._get_state

    def create_policy(self, identifiers: BehaviorIdentifiers, spec: BehaviorSpec) -> Any:
        policy = super().create_policy(identifiers, spec)
        state = self.trainer.resumed_self_play
        if not self.policies:
            self.last_team_change = state.get("last_team_change", self.get_step)
            self.last_save = state.get("last_save", self.get_step)
            if len(state.get("policy_elos", [])) == len(self.policy_elos):  # `window` is unchanged
                for name in OPPONENT_POOL_KEYS:
                    setattr(self, name, state[name])
        if state.get("learning_team") == identifiers.team_id:
            while self.controller.get_learning_team != identifiers.team_id:
                self.controller.change_training_team(self.get_step)
        return policy

    def _process_trajectory(self, batch: StepBatch) -> None:
        """Update the ELO for each row that terminates an episode for the agent's whole group."""
        is_match_end = batch.done & ~batch.truncated
        if is_match_end.any():
            groupmates = find_groupmates(batch)
            is_match_end &= (batch.done[groupmates] | (groupmates < 0)).all(axis=1)
        for row in np.flatnonzero(is_match_end):
            step = SimpleNamespace(reward=batch.reward[row], group_reward=batch.group_reward[row])
            trajectory = SimpleNamespace(
                steps=[step], done_reached=True, all_group_dones_reached=True, interrupted=False
            )
            super()._process_trajectory(trajectory)

    def _get_state(self) -> dict[str, Any]:
        """The opponent pool, the ELO ratings and the learning team, for a checkpoint."""
        GlobalTrainingStatus.set_parameter_state(self.brain_name, StatusType.ELO, self.current_elo)
        return {
            "policy_snapshots": self.policy_snapshots,
            "policy_elos": [float(elo) for elo in self.policy_elos],
            "snapshot_counter": self.snapshot_counter,
            "learning_team": self.controller.get_learning_team,
            "last_team_change": self.last_team_change,
            "last_save": self.last_save,
        }


def create_ghost_trainer(trainer: Trainer, *arguments: Any) -> GhostTrainer:
    ghost_class = BatchedGhostTrainer if isinstance(trainer, AbcTrainer) else GhostTrainer
    return ghost_class(trainer, *arguments)
