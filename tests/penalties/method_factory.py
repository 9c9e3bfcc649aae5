"""Builds a penalty method without a trainer, and feeds it synthetic episodes."""

import numpy as np
from mlagents_envs.base_env import ActionSpec

from abcrl.config.human_like import HumanLike, Turn
from abcrl.metrics.feature_extractor import FeatureExtractor
from abcrl.metrics.score_statistics import EpisodeResults, ScoreStatistics
from abcrl.penalties.registry import get_penalty_method_class
from abcrl.specs.conditioning import ConditioningSpec


def make_penalty_method(
    profile=None,
    baseline=None,
    has_component=False,
    self_play=False,
    branches=(3,),
    is_pretrained=False,
    create_method=None,
    **settings,
):
    """Branch 0 is the turn. `settings` are `HumanLike`'s. `create_method` replaces their class."""
    settings = HumanLike(turn=Turn(branch=0, degrees=[0, 9, -9]), **settings)
    feature_extractor = FeatureExtractor(settings, ActionSpec(0, branches))
    scores = ScoreStatistics(feature_extractor.names, is_pretrained)
    return (create_method or get_penalty_method_class(settings))(
        feature_extractor,
        profile,
        scores,
        baseline,
        has_component=has_component,
        self_play=self_play,
    )


def make_feature_row(method, **features):
    features = {"time_spent": 1} | features
    return np.array([[features.get(name, 0.0) for name in method.feature_extractor.names]])


def record_episodes(method, scores, dial=1, skill=1, persona=0, **totals):
    """Record an episode of agent 0 per entry of `scores`, all with the feature `totals`."""
    scores = np.array(scores, float)
    conditioning = ConditioningSpec.make_batch(np.broadcast_to(dial, scores.shape), skill, persona)
    feature_totals = make_feature_row(method, **totals).repeat(len(scores), axis=0)
    results = EpisodeResults(
        scores, scores, conditioning, feature_totals, np.zeros(len(scores), int)
    )
    method.record_episodes(results)
    return results
