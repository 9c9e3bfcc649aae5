"""Where the distributions of a bot's observations and of the people's differ."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from abcrl.humans.observation_columns import ObservationColumn

_BIN_COUNT = 20
_RANGE_QUANTILES = 0.005, 0.995  # values beyond them count in the outermost bins


class ObservationDifference(NamedTuple):
    """The field names are keys of `abcrl evaluate --json`."""

    name: str
    difference: float  # the total variation distance of the two histograms, from 0 to 1
    people_mean: float
    bot_mean: float
    low: float  # the range of the histograms
    high: float
    people: list[float]  # the share of decisions in each bin
    bot: list[float]


def compute_observation_differences(
    columns: Sequence[ObservationColumn], people: np.ndarray, bot: np.ndarray
) -> list[ObservationDifference]:
    """`people` and `bot` are [decisions, columns]. The largest difference comes first."""
    differences = [
        _compare_column(str(column), people[:, index], bot[:, index])
        for index, column in enumerate(columns)
    ]
    return sorted(differences, key=lambda entry: -entry.difference)


def _compare_column(name: str, people: np.ndarray, bot: np.ndarray) -> ObservationDifference:
    quantiles = [np.quantile(values, _RANGE_QUANTILES) for values in (people, bot)]
    low, high = float(np.min(quantiles)), float(np.max(quantiles))
    people_shares, bot_shares = (
        np.histogram(values.astype(float).clip(low, high), _BIN_COUNT, (low, high))[0] / len(values)
        for values in (people, bot)
    )
    return ObservationDifference(
        name,
        float(abs(people_shares - bot_shares).sum() / 2),
        float(people.mean()),
        float(bot.mean()),
        low,
        high,
        people_shares.round(4).tolist(),
        bot_shares.round(4).tolist(),
    )
