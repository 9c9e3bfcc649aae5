"""Converts recordings to a `Rollout`, for cloning and the discriminators."""

import numpy as np
import torch
from mlagents_envs.base_env import BehaviorSpec

from abcrl.humans.demonstrations import read_demonstrations
from abcrl.humans.episodes import Episode
from abcrl.policy.action_head import ActionHead
from abcrl.policy.distribution import CONTINUOUS_RANGE, ActionOutput
from abcrl.policy.networks import to_tensor
from abcrl.rollout.buffer import Rollout, link_rows
from abcrl.rollout.step_batch import StepBatch
from abcrl.specs.action_changes import make_action_mask
from abcrl.specs.conditioning import ConditioningSpec

_CHUNK_LENGTH = 512  # decisions; histories are computed for all chunks in parallel
_WARMUP_LENGTH = 128  # decisions before a chunk that determine its first history


def load_demonstration_rollout(path: str, spec: BehaviorSpec, action_head: ActionHead) -> Rollout:
    """Each row gets a random conditioning, so that every dial and skill level imitates the data."""
    return build_demonstration_rollout(read_demonstrations(path, spec), action_head)


def build_demonstration_rollout(episodes: list[Episode], action_head: ActionHead) -> Rollout:
    """An episode has a row per decision, and a last row, with no action, for its last observation.

    Every episode must have the same sensors. The dial and the skill are random in every row.
    """
    row_counts = [len(episode.discrete) + 1 for episode in episodes]
    episode_step = np.concatenate([np.arange(count) for count in row_counts])
    row_count, last_rows = len(episode_step), np.cumsum(row_counts) - 1
    done = np.zeros(row_count, bool)
    done[last_rows] = [episode.done for episode in episodes]
    continuous, discrete = (
        np.concatenate([np.pad(getattr(episode, kind), ((0, 1), (0, 0))) for episode in episodes])
        for kind in ("continuous", "discrete")
    )
    action_mask = np.ones((row_count, sum(action_head.action_spec.discrete_branches)), np.float32)
    for episode, end in zip(episodes, last_rows, strict=True):
        if episode.action_masks is not None:
            action_mask[end - len(episode.discrete) : end] = episode.action_masks
        if episode.recorded_actions:  # the person did not decline an action that did not exist
            action_mask[end - len(episode.discrete) : end] *= make_action_mask(
                episode.recorded_actions, action_head.action_spec, action_head.rest_actions
            )
    observations = zip(*(episode.observations for episode in episodes), strict=True)
    zeros, empty = np.zeros(row_count, np.int64), np.zeros((row_count, 0), np.float32)
    batch = StepBatch(
        agent=zeros,
        episode_step=episode_step,
        done=done,
        truncated=np.zeros_like(done),
        group=zeros,
        batch_id=zeros,
        reward=zeros,
        group_reward=zeros,
        events=empty,
        conditioning=ConditioningSpec.sample_levels(np.random.default_rng(0), row_count),
        action_history=compute_action_histories(action_head, continuous, discrete, episode_step),
        lstm_state=empty,
        lapse_steps=empty,
        action_mask=action_mask,
        actor_outputs=empty,
        sampled=continuous * np.float32(CONTINUOUS_RANGE),
        continuous=continuous,
        discrete=discrete,
        obs=list(map(np.concatenate, observations)),
    )
    return Rollout(batch, zeros, empty, empty, *link_rows(zeros, episode_step))


@torch.no_grad()
def compute_action_histories(
    action_head: ActionHead, continuous: np.ndarray, discrete: np.ndarray, episode_step: np.ndarray
) -> np.ndarray:
    """The action history [rows, history_size] before every decision of concatenated episodes."""
    values, options = to_tensor(continuous).float().clamp(-1, 1), to_tensor(discrete).float()
    has_history = to_tensor(episode_step > 0)
    histories = torch.zeros(len(episode_step), action_head.history_size)
    starts = np.arange(0, len(episode_step), _CHUNK_LENGTH)
    history = torch.zeros(len(starts), action_head.history_size)
    for offset in range(-_WARMUP_LENGTH, min(_CHUNK_LENGTH, len(episode_step))):
        rows = to_tensor(np.clip(starts + offset, 0, len(episode_step) - 1))
        history = history * has_history[rows, None]
        if offset >= 0:
            inside = to_tensor(starts + offset < len(episode_step))
            histories[rows[inside]] = history[inside]
        actions = ActionOutput(values[rows] * CONTINUOUS_RANGE, values[rows], options[rows])
        history = action_head.update_history(history, actions)
    return histories.cpu().numpy()
