"""A sweep's config; docs/sweeps.md explains its keys."""

from pathlib import Path
from typing import Any

import attr
from attr.validators import ge, optional

from abcrl.config.converter import match_choice, prefix_error_keys
from abcrl.config.loading import read_yaml, structure
from abcrl.errors import InputError

MAX_RUNS = 2000
MAX_SEED = 999_999


@attr.s(auto_attribs=True, kw_only=True)
class SweepGame:
    """A game, and its overrides of the sweep's settings."""

    env: str
    base: Path | dict[str, Any] | None = None
    settings: dict[str, Any] = attr.Factory(dict)
    areas: int | None = attr.ib(default=None, validator=optional(ge(1)))


@attr.s(auto_attribs=True, kw_only=True)
class Sweep:
    """`settings`, every variant and every `grid` point are overrides of the `base` config."""

    base: Path | dict[str, Any] | None = None
    envs: list[str] | dict[str, SweepGame | str]
    settings: dict[str, Any] = attr.Factory(dict)
    variants: dict[str, dict[str, Any]]
    grid: dict[str, list[Any]] = attr.Factory(dict)
    seeds: int | list[int] = 3
    baseline: str | None = None
    areas: int | None = attr.ib(default=None, validator=optional(ge(1)))
    episodes: int | None = attr.ib(default=None, validator=optional(ge(1)))
    score_window: int | None = attr.ib(default=None, validator=optional(ge(1)))

    def __attrs_post_init__(self) -> None:
        lists = {"envs": self.envs, "variants": self.variants, "seeds": self.seed_list}
        for key, values in (
            lists | {f"grid.{name}": grid_values for name, grid_values in self.grid.items()}
        ).items():
            if not values:
                raise InputError(f"'{key}' needs at least one entry")
        seeds = self.seed_list
        if len(set(seeds)) < len(seeds) or not 0 <= min(seeds) <= max(seeds) <= MAX_SEED:
            raise InputError(f"'seeds' is a count, or a list of different seeds, 0 to {MAX_SEED}")
        for name, game in self.games.items():
            if game.base is None:
                raise InputError(f"'base' is missing for {name}: name a trainer config")
        if self.baseline is not None:
            with prefix_error_keys("baseline"):
                self.baseline = match_choice(self.baseline, self.variants)

    @property
    def seed_list(self) -> list[int]:
        if isinstance(self.seeds, list):
            return self.seeds
        return list(range(1, min(self.seeds, MAX_RUNS + 1) + 1))

    @property
    def games(self) -> dict[str, SweepGame]:
        """The games by name, with missing fields inherited from the sweep."""
        entries = self.envs if isinstance(self.envs, dict) else {env: env for env in self.envs}
        games = {
            name: SweepGame(env=game) if isinstance(game, str) else game
            for name, game in entries.items()
        }
        return {
            name: attr.evolve(game, base=game.base or self.base, areas=game.areas or self.areas)
            for name, game in games.items()
        }


def read_sweep(path: Path) -> Sweep:
    """Read a sweep config. A relative `base` is resolved against the directory of `path`."""
    sweep = structure(read_yaml(path), Sweep, path)
    for part in [sweep, *(sweep.envs.values() if isinstance(sweep.envs, dict) else [])]:
        if isinstance(part, Sweep | SweepGame) and isinstance(part.base, Path):
            part.base = path.parent / part.base
    return sweep
