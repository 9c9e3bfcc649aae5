"""Descriptions of the clip features that best separate a bot from human players."""

import numpy as np
from scipy import stats

from abcrl.humans.clip_features import ClipFeature

_MAX_FEATURE_COUNT = 3
_MIN_RATIO = 1.2
_MAX_CORRELATION = 0.8  # features with a higher correlation are redundant


def describe_top_features(
    features: list[ClipFeature], human: np.ndarray, bot: np.ndarray, block_size: int
) -> list[str]:
    """Describe the features with the largest effect. `human` and `bot` are [clips, features].

    A feature must be significant at 0.05 after Bonferroni correction. In that test, `block_size`
    consecutive clips count as one sample.
    """
    human, bot = abs(human), abs(bot)  # a correlation is described by its strength
    pooled = np.concatenate([human, bot])
    candidates = [
        index
        for index, feature in enumerate(features)
        if feature.description and np.ptp(pooled[:, index])
    ]
    bot_ranks = stats.rankdata(pooled, axis=0)[len(human) :].mean(axis=0)
    separation = abs(bot_ranks - (len(pooled) + 1) / 2) / (len(human) / 2)  # 0 to 1
    min_mean, max_mean = np.sort([human.mean(axis=0), bot.mean(axis=0)], axis=0)
    selected: list[int] = []
    # Rounding makes near ties keep the feature order, which has the simpler features first.
    for index in sorted(
        candidates,
        key=lambda index: -round(5 * separation[index] * (1 - min_mean[index] / max_mean[index])),
    ):
        if (
            max_mean[index] >= _MIN_RATIO * min_mean[index]
            and _compute_p_value(human[:, index], bot[:, index], block_size)
            < 0.05 / len(candidates)
            and all(
                abs(np.corrcoef(pooled[:, index], pooled[:, other])[0, 1]) < _MAX_CORRELATION
                for other in selected
            )
        ):
            selected.append(index)
            if len(selected) == _MAX_FEATURE_COUNT:
                break
    return [
        _describe_feature(features[index], human[:, index].mean(), bot[:, index].mean())
        for index in selected
    ]


def _compute_p_value(human: np.ndarray, bot: np.ndarray, block_size: int) -> float:
    """The p-value of Welch's t-test on block means."""
    statistics = []
    for values in (human, bot):
        means = [
            block.mean() for block in np.array_split(values, max(6, len(values) // block_size))
        ]
        statistics += [np.mean(means), np.std(means, ddof=1) + 1e-12, len(means)]
    return stats.ttest_ind_from_stats(*statistics, equal_var=False).pvalue


def _describe_feature(feature: ClipFeature, human: float, bot: float) -> str:
    description = feature.description.partition(",")[0]
    if not human:
        return f"{description}, which the people never do"
    if not bot:
        return f"never {description}, which the people do"
    ratio = float(f"{bot / human:.2g}")
    amount = f"{ratio:,g} times" if ratio > 1 else f"{ratio:.0%}" if ratio >= 0.01 else "under 1%"
    return f"{feature.description} {amount} as {feature.adverb}"
