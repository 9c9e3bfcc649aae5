"""The precedence of setting sources, highest first. It is the same for every command:

1. flags
2. the config: a sweep's overrides, then a behavior's section, then `default_settings`
3. a run's outputs: its brain's card, and its `configuration.yaml`
4. a built-in game, or the sidecar file of a recording of one
5. the human profile

The exception is the decision rate, for which a built-in game comes before a card.
"""

from collections.abc import Iterable
from typing import Any, Protocol, TypeVar, cast

import attr

from abcrl.config.human_like import HumanLike

Settings = TypeVar("Settings")


class _Profile(Protocol):
    @property
    def illegal(self) -> list[dict[int, int]]: ...


def merge_human_like(
    *configs: HumanLike | None,
    cards: Iterable[HumanLike] = (),
    game: HumanLike | None = None,
    profile: _Profile | None = None,
) -> HumanLike:
    """Return the highest-precedence block, with missing game properties taken from lower ones."""
    profile_block = HumanLike(illegal=profile.illegal if profile else [])
    blocks = [*filter(None, [*configs, *cards, game]), profile_block]
    properties = {key: _get_first_non_default(key, blocks) for key in ("turn", "illegal")}
    properties["decisions_per_second"] = _get_first_non_default(
        "decisions_per_second", [*filter(None, [*configs, game]), *blocks]
    )
    # The dead zone of an overridden turn does not apply.
    turn_index = next((index for index, block in enumerate(blocks) if block.turn), 0)
    properties["dead_zone"] = _get_first_non_default("dead_zone", blocks[: turn_index + 1])
    return attr.evolve(blocks[0], **properties)


def apply_game_rate(config: HumanLike, game: HumanLike | None) -> HumanLike:
    """`config` with the decision rate of `game`, unless it has one. Training takes nothing else."""
    rate = merge_human_like(config, game=game).decisions_per_second
    return attr.evolve(config, decisions_per_second=rate)


def apply_flags(settings: Settings, **flags: Any) -> Settings:
    """Return `settings` with every entry of `flags` that is not None."""
    overrides = {key: flag for key, flag in flags.items() if flag is not None}
    return attr.evolve(cast(Any, settings), **overrides)


def _get_first_non_default(key: str, blocks: Iterable[HumanLike]) -> Any:
    default = getattr(HumanLike(), key)
    values = (getattr(block, key) for block in blocks)
    return next((value for value in values if value != default), default)
