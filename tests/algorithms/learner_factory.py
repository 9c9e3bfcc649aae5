"""Builds a real learner for a small discrete game, without a trainer."""

from mlagents.trainers.settings import RewardSignalSettings, RewardSignalType, TrainerSettings
from mlagents_envs.base_env import (
    ActionSpec,
    BehaviorSpec,
    DimensionProperty,
    ObservationSpec,
    ObservationType,
)

from abcrl.algorithms.critics import Critic
from abcrl.algorithms.ppo import Ppo
from abcrl.config.trainers import AbcPpoSettings
from abcrl.policy.action_head import ActionHead
from penalties.method_factory import make_penalty_method


def make_learner(gamma=0.5, strength=1.0, branches=(3,), **method_options):
    """`method_options` are `make_penalty_method`'s."""
    method = make_penalty_method(branches=branches, **method_options)
    sensor = ObservationSpec((1,), (DimensionProperty.NONE,), ObservationType.DEFAULT, "vector")
    spec = BehaviorSpec([sensor], ActionSpec(0, branches))
    settings = TrainerSettings(
        hyperparameters=AbcPpoSettings(human_like=method.settings),
        reward_signals={RewardSignalType.EXTRINSIC: RewardSignalSettings(gamma, strength)},
    )
    action_head = ActionHead(method.settings, spec.action_spec)
    return Ppo(
        spec, settings, method, action_head, method.settings.uses_default_method, None, Critic
    )
