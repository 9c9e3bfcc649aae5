"""The result of validating one file, and the game specs that it is validated against."""

import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple

import attr
import numpy as np
from mlagents_envs.base_env import BaseEnv, BehaviorSpec
from mlagents_envs.exception import (
    UnityCommunicatorStoppedException,
    UnityException,
    UnityTimeOutException,
)

from abcrl.config.human_like import HumanLike
from abcrl.errors import InputError
from abcrl.games.built_in import BuiltInGame
from abcrl.games.catalog import get_game_settings, is_in_process, make_full_speed_channel, open_game
from abcrl.games.protocol.ports import find_free_port
from abcrl.play.brain_selection import strip_team

SPAWN_TIMEOUT_SECONDS = 60
# Limits on stepping the game after its first agent appears.
MAX_INSPECTION_STEPS = 1000
MAX_INSPECTION_SECONDS = 5


@attr.s(auto_attribs=True)
class Findings:
    """The field names are keys of `abcrl check --json`."""

    file: str
    kind: str = "config"
    env: str | None = None  # the game that the file was validated against
    problems: list[str] = attr.Factory(list)
    notes: list[str] = attr.Factory(list)  # warnings, which do not fail the check
    details: dict[str, Any] = attr.Factory(dict)

    @contextmanager
    def collect_errors(self, *keys: str) -> Iterator[None]:
        """Append an `InputError` to `problems`, prefixed with `keys`, instead of raising it."""
        try:
            yield
        except InputError as error:
            message = str(error)
            if not message.startswith(self.file):
                message = ": ".join([self.file, *keys, message])
            self.problems.append(message)


class GameSpecs(NamedTuple):
    env: str
    behaviors: dict[str, BehaviorSpec]  # by name, without teams
    events: Mapping[str, np.ndarray]
    human_like: HumanLike | None = None  # what a built-in game declares


def inspect_game(env: str) -> GameSpecs:
    """Run `env` for long enough to read its behavior specs."""
    options: dict[str, Any] = {
        "base_port": find_free_port(),
        "no_graphics": True,
        "side_channels": [make_full_speed_channel()],
    }
    try:
        with closing(open_game(env, **options)) as game:
            game.reset()
            if not is_in_process(env):
                _wait_for_agents(game, env)
            behaviors = {strip_team(name): spec for name, spec in game.behavior_specs.items()}
            events = game.get_events() if isinstance(game, BuiltInGame) else {}
            return GameSpecs(env, behaviors, events, get_game_settings(game))
    except UnityException as error:
        raise InputError(f"{env}: {error}") from error


def _wait_for_agents(game: BaseEnv, env: str) -> None:
    """Step `game` until agents appear, then longer, because other behaviors may spawn later."""
    start_time = time.monotonic()
    while not game.behavior_specs:
        if time.monotonic() - start_time > SPAWN_TIMEOUT_SECONDS:
            raise InputError(
                f"{env}: no agent asked for a decision in {SPAWN_TIMEOUT_SECONDS} s, so nothing "
                "can be checked. Check that agents spawn, and that their Behavior Type is Default."
            )
        game.step()
    start_time = time.monotonic()
    with suppress(UnityCommunicatorStoppedException, UnityTimeOutException):  # the game may exit
        for _ in range(MAX_INSPECTION_STEPS):
            if time.monotonic() - start_time < MAX_INSPECTION_SECONDS:
                game.step()
