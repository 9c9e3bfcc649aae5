"""Messages about decision rates that disagree: a config's, a built-in game's and a brain's."""

import math

from abcrl.config.human_like import HumanLike

RATE_TOLERANCE = 0.01  # relative


def find_config_rate_conflicts(config: HumanLike | None, game: HumanLike | None) -> list[str]:
    """A message if `config` overrides the decision rate that `game` declares."""
    config_rate, game_rate = _get_rate(config), _get_rate(game)
    if not config_rate or not game_rate or _is_same_rate(config_rate, game_rate):
        return []
    return [
        f"human_like.decisions_per_second is {config_rate:g}, but the game makes {game_rate:g} "
        f"decisions a second. Figures by the second or the minute assume {config_rate:g}. "
        "Leave the key out to use the game's rate."
    ]


def find_brain_rate_conflicts(
    source: str, trained: HumanLike, current: HumanLike, game: HumanLike | None
) -> list[str]:
    """A message if the brain `source`, whose card holds `trained`, now plays at another rate.

    That rate is the one that `game` declares, or else the one in the `current` settings.
    """
    # The default method builds its rate into the policy, even if it had to assume one.
    trained_rate = trained.decision_rate if trained.uses_default_method else _get_rate(trained)
    rate = _get_rate(game) or _get_rate(current)
    if not trained_rate or not rate or _is_same_rate(trained_rate, rate):
        return []
    return [
        f"{source} was trained for {trained_rate:g} decisions a second, but plays at {rate:g}, so "
        f"its key presses and reactions take {trained_rate / rate:.2g} times as long as intended. "
        "Train it at the rate at which the game decides."
    ]


def _get_rate(settings: HumanLike | None) -> float | None:
    return settings.decisions_per_second if settings else None


def _is_same_rate(first: float, second: float) -> bool:
    return math.isclose(first, second, rel_tol=RATE_TOLERANCE)
