"""Classifier two-sample test ("told apart"): 5 s clips of a bot's play against human ones.

The classifier is independent of the discriminator used in training, which is a network on single
decisions. This one is a `ClipClassifier` on the features of a `ClipEncoder`.

Cross-validation holds out whole recordings. Human play varies between sessions, so a classifier
trained on the test session separates even two sessions of one player. That within-session accuracy
is the stricter measure, so it is reported too.
"""

from typing import NamedTuple

import numpy as np
from mlagents_envs.base_env import ActionSpec
from scipy import stats

from abcrl.config.human_like import HumanLike
from abcrl.humans.clip_classifier import cross_validate
from abcrl.humans.clip_encoder import ClipEncoder, EncodedClips, compute_clip_length
from abcrl.humans.folds import ClipDataset
from abcrl.humans.observation_columns import omit_observations
from abcrl.humans.top_features import describe_top_features
from abcrl.specs.trajectories import ActionTrajectory

_CHANCE_THRESHOLD = 0.55  # no features are reported at or below this accuracy
_BLOCK_SIZE = 6  # consecutive clips, which may be correlated

INSUFFICIENT_DATA_MESSAGE = (
    "Told apart is not measured: it needs about a minute of play by the people and by the bot."
)


class ClassifierTestResult(NamedTuple):
    """The field names are keys of `abcrl evaluate --json`."""

    told_apart: float  # balanced accuracy; 0.5 is chance
    low: float  # bounds of the 95% confidence interval
    high: float
    same_sittings: float | None  # within-session accuracy: folds are split by time
    seconds: float  # clip duration; under 5 if most episodes are shorter
    people_clips: int
    bot_clips: int
    giveaways: list[str]  # the top features, as phrases that complete "The bot ..."

    def format_summary(self) -> str:
        summary = (
            f"Told apart from the people in {self.told_apart:.0%} of {self.seconds:.2g} s clips "
            f"(95% interval {self.low:.0%} to {self.high:.0%}; guessing gives 50%)."
        )
        if self.same_sittings and self.same_sittings > self.told_apart + 0.005:
            summary += (
                f" Training on the rest of each recording too gives {self.same_sittings:.0%}."
            )
        return f"{summary} The bot {'; '.join(self.giveaways)}." if self.giveaways else summary


def run_classifier_test(
    human_trajectories: list[ActionTrajectory],
    bot_trajectories: list[ActionTrajectory],
    settings: HumanLike,
    action_spec: ActionSpec,
    *,
    quick: bool = False,
) -> ClassifierTestResult | None:
    """Test actions alone, as the game received them. Return None if either side has too few clips.

    `quick` is as in `classify_clips`.
    """
    if not human_trajectories or not bot_trajectories:
        return None
    groups = [omit_observations(human_trajectories), omit_observations(bot_trajectories)]
    clip_length = compute_clip_length(groups, settings.decision_rate)
    encoder = ClipEncoder(settings, action_spec, clip_length, [groups[0] + groups[1]])
    people, bot = map(encoder.encode_clips, groups)
    return classify_clips(people, bot, quick=quick) if people and bot else None


def classify_clips(
    people: EncodedClips, bot: EncodedClips, *, quick: bool = False
) -> ClassifierTestResult:
    """`quick` halves the run time by omitting the within-session accuracy."""
    datasets = [people.dataset, bot.dataset]
    correct, _ = cross_validate([people, bot], [dataset.recording_folds for dataset in datasets])
    accuracy = within_session_accuracy = _compute_balanced_accuracy(correct)
    if not quick and any(dataset.recording_folds is not dataset.time_folds for dataset in datasets):
        within_session_accuracy = _compute_balanced_accuracy(
            cross_validate([people, bot], [dataset.time_folds for dataset in datasets])[0]
        )
    low, high = _compute_confidence_interval(accuracy, datasets, correct)
    top_features = (
        describe_top_features(people.features, people.test_features, bot.test_features, _BLOCK_SIZE)
        if max(accuracy, within_session_accuracy) > _CHANCE_THRESHOLD
        else []
    )
    return ClassifierTestResult(
        accuracy,
        low,
        high,
        None if quick else within_session_accuracy,
        people.seconds,
        len(people.test_features),
        len(bot.test_features),
        top_features,
    )


def _compute_balanced_accuracy(correct: list[np.ndarray]) -> float:
    return float(np.mean([class_correct.mean() for class_correct in correct]))


def _compute_confidence_interval(
    accuracy: float, datasets: list[ClipDataset], correct: list[np.ndarray]
) -> tuple[float, float]:
    """The Wilson interval of `accuracy`, for the effective sample size.

    Errors are correlated within a block or fold, which reduces the effective sample size. A clip
    is also training data for the other folds, so it counts as at most half a sample.
    That size is fractional, which `scipy.stats.binomtest` does not accept.
    """
    effective_sizes = []
    for dataset, outcomes in zip(datasets, correct, strict=True):
        blocks = np.array_split(np.arange(len(outcomes)), -(-len(outcomes) // _BLOCK_SIZE))
        block_variance, fold_variance = (
            np.var([outcomes[part].mean() for part in parts], ddof=1) / len(parts)
            for parts in (blocks, dataset.recording_folds)
        )
        variance = max(2 * block_variance, fold_variance)
        bernoulli_variance = outcomes.mean() * (1 - outcomes.mean())
        effective_sizes.append(
            min(len(outcomes) / 2, bernoulli_variance / variance if variance else np.inf)
        )
    sample_size, z = 2 * stats.hmean(effective_sizes), stats.norm.ppf(0.975)
    center = accuracy + z**2 / (2 * sample_size)
    half_width = z * np.sqrt(accuracy * (1 - accuracy) / sample_size + (z / sample_size / 2) ** 2)
    low, high = np.clip(
        np.array([center - half_width, center + half_width]) / (1 + z**2 / sample_size), 0, 1
    )
    return float(low), float(max(high, 0.5))  # chance accuracy is always attainable
