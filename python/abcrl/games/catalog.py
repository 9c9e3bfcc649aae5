"""Opening the game that an `--env` value names."""

import contextlib
import pkgutil
import typing
from typing import Any

from mlagents_envs.base_env import BaseEnv
from mlagents_envs.side_channel.engine_configuration_channel import EngineConfigurationChannel

from abcrl.config.human_like import HumanLike
from abcrl.errors import InputError
from abcrl.games.built_in import BuiltInGame

BUILT_IN_GAMES = {
    "banana": "abcrl.games.banana.game:Banana",
    "lava": "abcrl.games.lava.game:Lava",
    "platformer": "abcrl.games.platformer.game:Platformer",
    "duel": "abcrl.games.duel.game:Duel",
    "pointing": "abcrl.games.pointing.game:Pointing",
}
MAX_AREAS = 4096
EDITOR_PORT = 5004
_BOOLEAN_VALUES = {"": True, "true": True, "false": False}
_VALUE_NAMES = {bool: "no value", int: "a whole number", float: "a number", str: "text"}


def is_in_process(env: str | None) -> bool:
    return _split_env(env)[0] in ("abcrl", "gym")


def is_built_in(env: str | None) -> bool:
    return _split_env(env)[0] == "abcrl"


def open_game(env: str | None, *, areas: int = 1, seed: int = 0, **unity_options: Any) -> BaseEnv:
    """Open `abcrl:NAME[+option[=value]]...`, `gym:ID`, a Unity build, or the editor for None.

    `unity_options` are the keywords of `UnityGame`; games that run in process ignore them.
    """
    if not 1 <= areas <= MAX_AREAS:
        raise InputError(f"The number of areas is {areas}. Give 1 to {MAX_AREAS}.")
    source, name = _split_env(env)
    if source == "abcrl":
        return open_built_in(name, areas=areas, seed=seed)
    if source == "gym":
        from abcrl.games.gym.game import GymGame

        return GymGame(name, areas, seed)
    from abcrl.games.unity import UnityGame

    return UnityGame(env, num_areas=areas, seed=seed, **unity_options)


def get_game_settings(game: BaseEnv) -> HumanLike | None:
    """What a built-in game declares about itself. Over a socket, that is only its decision rate."""
    return getattr(game, "human_like", None)


def get_connection_instructions(port: int) -> str:
    """Instructions for connecting the editor to `port`. Only a build gets it as an argument."""
    if port == EDITOR_PORT:
        return "Press Play in the Unity editor."
    return (
        f"The editor calls port {EDITOR_PORT}, unless you set Project Settings > ML-Agents > "
        f"Editor Port to {port}. Then press Play, or start a build with --mlagents-port {port}."
    )


def make_full_speed_channel() -> EngineConfigurationChannel:
    """The side channel that sets Unity's clock as `mlagents-learn` does."""
    engine = EngineConfigurationChannel()
    engine.set_configuration_parameters(time_scale=20, target_frame_rate=-1, capture_frame_rate=60)
    return engine


def open_built_in(text: str, *, areas: int = 1, seed: int = 0) -> BuiltInGame:
    """Open `[abcrl:]NAME[+option[=value]]...`."""
    name, *options = (part.strip() for part in text.split("+"))
    name = name.lower().removeprefix("abcrl:")
    if name not in BUILT_IN_GAMES:
        raise InputError(
            f"There is no built-in game '{name}'. Valid choices: {', '.join(BUILT_IN_GAMES)}."
        )
    game_class = pkgutil.resolve_name(BUILT_IN_GAMES[name])
    option_types = typing.get_type_hints(game_class.__init__)
    option_types = {
        key: hint for key, hint in option_types.items() if key not in ("areas", "seed", "return")
    }
    return game_class(
        areas, seed, **dict(_parse_option(text, option_types, name) for text in options)
    )


def _split_env(env: str | None) -> tuple[str, str]:
    source, colon, name = (env or "").partition(":")
    return source.strip().lower() if colon else "", name.strip()


def _parse_option(text: str, option_types: dict[str, Any], game_name: str) -> tuple[str, Any]:
    """Parse `option[=value]` according to the type hint in `option_types`."""
    key, _, value = (part.strip() for part in text.partition("="))
    key = key.lower()
    if key not in option_types:
        raise InputError(
            f"{game_name} has no option '{key}'. Valid choices: {', '.join(option_types)}."
        )
    types = [
        value_type
        for value_type in _VALUE_NAMES
        if value_type in (option_types[key], *typing.get_args(option_types[key]))
    ]
    for value_type in types:
        with contextlib.suppress(KeyError, ValueError):
            return key, _BOOLEAN_VALUES[value.lower()] if value_type is bool else value_type(value)
    expected = " or ".join(_VALUE_NAMES[value_type] for value_type in types)
    raise InputError(f"{game_name}'s option '{key}' takes {expected}, but was given '{text}'.")
