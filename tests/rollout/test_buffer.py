import numpy as np

from abcrl.rollout.buffer import RolloutBuffer
from abcrl.rollout.groupmates import find_groupmates
from abcrl.rollout.sequences import split_into_sequences
from rollout.rollout_factory import make_batch


def add_rows(buffer, *rows):
    """Rows are (agent, episode_step, done)."""
    agent, episode_step, done = zip(*rows, strict=True)
    buffer.add(make_batch(agent, episode_step, done=done), *np.zeros((2, len(rows))))


def test_buffer_links_rows_within_episodes_and_across_updates():
    buffer = RolloutBuffer(buffer_size=2, time_horizon=2, critic_memory_size=0)
    add_rows(buffer, (0, 0, 0), (1, 0, 0), (0, 1, 1), (0, 0, 0), (2, 0, 0))
    add_rows(buffer, (1, 1, 0), (2, 0, 0))  # a game reset restarts agent 2 with no `done` row
    assert buffer.get_rollout().next_index.tolist() == [2, 5, -1, -1, -1, -1, -1]
    assert buffer.completed_step_count == 1

    buffer.clear()
    add_rows(buffer, (1, 2, 0))
    rollout = buffer.get_rollout()
    assert rollout.batch.agent.tolist() == [0, 1, 2, 1]
    assert rollout.next_index.tolist() == [-1, 3, -1, -1]
    assert buffer.completed_step_count == 2


def test_buffer_retains_history_rows_without_training_on_them_twice():
    buffer = RolloutBuffer(100, 3, 0, history_length=2)
    add_rows(buffer, *[(0, episode_step, 0) for episode_step in range(5)])
    buffer.clear()
    add_rows(buffer, (0, 5, 0))
    rollout = buffer.get_rollout()
    history = rollout.get_history_indices(rollout.transition_start_rows, 3)
    assert rollout.batch.episode_step[rollout.transition_start_rows].tolist() == [4]
    assert rollout.batch.episode_step[history].tolist() == [[4, 3, 2]]


def test_split_into_sequences_at_length_and_time_horizon():
    buffer = RolloutBuffer(100, 3, 0)
    add_rows(buffer, *[(0, episode_step, 0) for episode_step in range(1, 8)])
    sequences = split_into_sequences(buffer.get_rollout(), 2, 3)
    assert sequences.rows.tolist() == [[0, -1], [1, -1], [2, 3], [4, -1], [5, -1], [6, -1]]
    assert sequences.bootstrap_index.tolist() == [1, 2, 4, 5, 6, -1]
    assert sequences.depths.tolist() == [0, 1, 2, 3, 4, 5]


def test_find_groupmates_returns_latest_rows_of_active_agents():
    batch = make_batch(
        agent=[0, 1, 2, 3, 4, 0, 1, 1, 2],
        episode_step=[0, 0, 0, 0, 0, 1, 1, 2, 1],
        done=[0, 0, 0, 0, 0, 1, 0, 1, 1],
        group=[7, 7, 7, 0, 8, 7, 7, 7, 7],
        batch_id=[0, 0, 0, 0, 0, 1, 2, 3, 3],
    )
    groupmates = [sorted(row[row >= 0]) for row in find_groupmates(batch)]
    assert groupmates == [[1, 2], [0, 2], [0, 1], [], [], [1, 2], [2], [8], [7]]
