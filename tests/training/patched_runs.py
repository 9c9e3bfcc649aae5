"""Builds a `BehaviorTraining` with random weights, and carries it over without running a game."""

from pathlib import Path

import numpy as np
import torch
from mlagents_envs.base_env import BehaviorSpec

from abcrl.algorithms.action_evaluator import ActionEvaluator
from abcrl.algorithms.actor_forward import compute_sequence_outputs
from abcrl.config.overrides import merge_sections
from abcrl.config.run import structure_run_config
from abcrl.humans.episodes import Episode
from abcrl.specs.conditioning import ConditioningSpec
from abcrl.training import checkpoints
from abcrl.training.behavior_training import BehaviorTraining
from abcrl.training.demonstration_rollout import build_demonstration_rollout
from abcrl.training.patch_report import plan_training_patch
from plugin.cue_game import HYBRID, VECTOR

STEP_COUNT = 24


def make_training(sensors=(VECTOR,), actions=HYBRID, human_like=None, trainer="abc_ppo", **network):
    base = {"network_settings": {"hidden_units": 8, "num_layers": 2, "normalize": True}}
    changes = {"network_settings": network, "hyperparameters": {"human_like": human_like or {}}}
    config = {"behaviors": {"Bot": merge_sections(base, changes) | {"trainer_type": trainer}}}
    settings = structure_run_config(config, "config").behaviors["Bot"]
    options = {"is_training": True, "is_conditioned": False, "is_fine_tune": True}
    return BehaviorTraining("Bot", settings, BehaviorSpec(list(sensors), actions), {}, **options)


@torch.no_grad()
def randomize_weights(training):
    """Perturb every weight and normalizer, so that none is at the value that it starts with."""
    torch.manual_seed(0)
    for network in training.learner.networks:
        for name, tensor in [*network.named_parameters(), *network.named_buffers()]:
            if tensor.requires_grad or name.endswith("running_mean"):
                tensor += 0.2 * torch.randn_like(tensor)
            elif name.endswith("running_variance"):
                tensor += torch.rand_like(tensor)
    return training


def carry_over(old, new, directory, self_play=None):
    """Load `old` into `new`. Returns the plan and self-play's state."""
    path = Path(directory, "checkpoint.pt")
    path.write_bytes(checkpoints.serialize_checkpoint(old, 1, self_play or {}))
    checkpoint = checkpoints.read_checkpoint(path)
    plan = plan_training_patch(new, path, checkpoint, new.spec, False)
    return plan, checkpoints.restore_checkpoint(new, path, checkpoint, plan, False)[1]


def sample_observations(sensors, seed=0):
    rng = np.random.default_rng(seed)
    return [rng.random((STEP_COUNT + 1, *sensor.shape), np.float32) for sensor in sensors]


def make_rollout(training, observations, continuous=None, discrete=None, persona=0):
    """One episode at skill 1. Actions default to random ones of HYBRID, and others are at rest."""
    rng, spec = np.random.default_rng(1), training.spec.action_spec
    continuous = rng.uniform(-1, 1, (STEP_COUNT, 2)) if continuous is None else continuous
    discrete = rng.integers(2, size=(STEP_COUNT, 2)) if discrete is None else discrete
    continuous, discrete = (
        np.pad(values, ((0, 0), (0, size)))[:, :size]
        for values, size in ((continuous, spec.continuous_size), (discrete, spec.discrete_size))
    )
    actions = continuous.astype(np.float32), discrete.astype(np.int32)
    episode = Episode(*actions, np.zeros(STEP_COUNT), True, False, observations)
    rollout = build_demonstration_rollout([episode], training.learner.action_head)
    conditioning = ConditioningSpec.make_batch(np.full(STEP_COUNT + 1, 0.25), persona=persona)
    memory = np.zeros((STEP_COUNT + 1, training.learner.actor.memory_size), np.float32)
    return rollout._replace(
        batch=rollout.batch._replace(conditioning=conditioning, lstm_state=memory)
    )


@torch.no_grad()
def compute_log_probs(training, rollout):
    """The policy's log-probabilities [steps, actions] in the game's order."""
    rows, head = np.arange(STEP_COUNT), training.learner.action_head
    outputs = compute_sequence_outputs(training.learner.actor, rollout, rows[None])
    log_probs = ActionEvaluator(head, rollout.batch)(outputs, rows).log_probs
    return log_probs[:, np.argsort(head.action_indices)].numpy()


@torch.no_grad()
def compute_values(training, rollout):
    """The extrinsic estimates. Under POCA, each step's groupmate is another step."""
    critic, rows = training.learner.critic, np.arange(STEP_COUNT)
    groupmates = np.roll(np.arange(STEP_COUNT + 1), -1)[:, None]
    memory = torch.zeros(1, 1, critic.memory_size)
    return critic.estimate_values(rollout, groupmates, rows[None], memory)[0][..., 0].numpy()
