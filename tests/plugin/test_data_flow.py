"""No stage between the game and the gradient modifies a recorded row."""

import numpy as np
import pytest

from abcrl.algorithms.learner import Learner
from abcrl.plugin.agent_manager import BatchedAgentManager
from abcrl.rollout.step_batch import StepBatch
from abcrl.training.behavior_training import BehaviorTraining
from plugin.conftest import make_behavior_config
from plugin.cue_game import HYBRID, CueGame, Team

CASES = {
    "events": (None, {"human_like": {"turn": None}}, ["--env", "abcrl:platformer"]),
    "groups and memory": (
        Team(actions=HYBRID, group_size=2, is_irregular=True),
        {
            "trainer_type": "abc_poca",
            "network_settings": {"memory": {"memory_size": 8, "sequence_length": 4}},
        },
        [],
    ),
}


def copy_batch(batch):
    return StepBatch.from_columns([np.array(column) for column in batch.get_columns()])


def assert_batches_equal(actual, expected):
    for actual_column, expected_column in zip(
        actual.get_columns(), expected.get_columns(), strict=True
    ):
        np.testing.assert_array_equal(actual_column, expected_column)


@pytest.mark.parametrize("case", CASES)
def test_recorded_rows_are_immutable(run_learn, monkeypatch, case):
    recorded, processed, updates = [], [], []
    record, process, update = (
        BatchedAgentManager._record_steps,
        BehaviorTraining.process_steps,
        Learner.update,
    )

    def spy_on_record(manager, *arguments):
        record(manager, *arguments)
        recorded.append(copy_batch(manager._pending_batches[-1]))

    def spy_on_process(training, batch, is_learning):
        processed.append(batch)
        return process(training, batch, is_learning)

    def spy_on_update(learner, rollout, step):
        before, stats = copy_batch(rollout.batch), update(learner, rollout, step)
        updates.append((copy_batch(rollout.batch), before))
        return stats

    monkeypatch.setattr(BatchedAgentManager, "_record_steps", spy_on_record)
    monkeypatch.setattr(BehaviorTraining, "process_steps", spy_on_process)
    monkeypatch.setattr(Learner, "update", spy_on_update)
    team, changes, flags = CASES[case]
    config = {"behaviors": {"Bot": make_behavior_config(team or Team(), max_steps=700, **changes)}}
    run_learn(config, team and CueGame(team), *flags)

    arrived = StepBatch.concatenate(processed)
    sent = [
        column[: len(arrived.agent)] for column in StepBatch.concatenate(recorded).get_columns()
    ]
    assert_batches_equal(arrived, StepBatch.from_columns(sent))
    assert arrived.events.any() == (case == "events")
    assert updates
    for after, before in updates:
        assert_batches_equal(after, before)
