"""Resolving `[module:]ID` in Gymnasium's registry."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import gymnasium
from gymnasium.envs.registration import EnvSpec, find_highest_version, get_env_id, parse_env_id
from gymnasium.vector import AutoresetMode, VectorEnv

from abcrl.errors import InputError
from abcrl.games.doom import register_tasks


def make_vector_env(name: str, env_count: int) -> VectorEnv:
    with _open_spec(name) as spec:
        if spec.vector_entry_point:
            return gymnasium.make_vec(spec, env_count)
        options = {"autoreset_mode": AutoresetMode.DISABLED, "copy": False}
        return gymnasium.make_vec(spec, env_count, vector_kwargs=options)


def import_env_modules(name: str) -> list[str]:
    """Import the modules that register and define environment `name`, and return their names."""
    with _open_spec(name) as spec:
        modules = [name.rpartition(":")[0]]
        for entry in filter(None, (spec.entry_point, spec.vector_entry_point)):
            entry = getattr(entry, "func", entry)  # of a partial
            modules.append(entry.partition(":")[0] if isinstance(entry, str) else entry.__module__)
        return [importlib.import_module(module).__name__ for module in modules if module]


@contextmanager
def _open_spec(name: str) -> Iterator[EnvSpec]:
    register_tasks()
    if name.count(":") > 1 or name.startswith((":", ".")):
        raise InputError(f"gym:{name} is neither gym:ID nor gym:module:ID.")
    try:
        yield _find_spec(name)
    except (gymnasium.error.Error, ModuleNotFoundError) as error:
        raise InputError(
            f"Cannot open gym:{name}: {error} "
            "(Write gym:module:ID for an environment that a module of yours registers.)"
        ) from error


def _find_spec(name: str) -> EnvSpec:
    """Look up `[module:]ID` as `gymnasium.make` does. An ID with no version means the newest."""
    module, _, env_id = name.rpartition(":")
    if module:
        if str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))  # the module may be next to the user's config
        importlib.import_module(module)
    namespace, env_name, version = parse_env_id(env_id)
    if version is None:
        version = find_highest_version(namespace, env_name)
    return gymnasium.spec(get_env_id(namespace, env_name, version))
