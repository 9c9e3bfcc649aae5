"""Builds small batches and rollouts from explicit columns."""

import numpy as np

from abcrl.rollout.buffer import RolloutBuffer
from abcrl.rollout.step_batch import StepBatch
from abcrl.specs.conditioning import ConditioningSpec


def make_batch(agent, episode_step, dial=1, **columns):
    """A `StepBatch` whose unspecified `columns` are zero."""
    zeros = np.zeros(len(agent), np.int64)
    columns = {"agent": agent, "episode_step": episode_step} | columns
    batch = StepBatch.from_columns([zeros] * len(StepBatch._fields))
    batch = batch._replace(**{name: np.array(values) for name, values in columns.items()})
    return batch._replace(
        done=batch.done > 0,
        truncated=batch.truncated > 0,
        conditioning=ConditioningSpec.make_batch(zeros + dial),
    )


def make_rollout(batch, penalty=0.0, costs=()):
    """`penalty` is a scalar or [rows], and `costs` has one [rows] entry per feature cost."""
    buffer, row_count = RolloutBuffer(100, 100, 0), len(batch.agent)
    buffer.add(batch, np.zeros(row_count) + penalty, np.reshape(costs, (len(costs), row_count)).T)
    return buffer.get_rollout()
