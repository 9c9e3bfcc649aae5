"""The config of `abcrl evolve`. The strategy's defaults are those of the paper's section V-A."""

import attr
from attr.validators import ge, gt, le, optional

from abcrl.config.human_like import HumanLike, Method
from abcrl.errors import InputError

MAX_EPISODES_PER_ITERATION = 100_000
_TRAINER_ONLY_KEYS = ("W", "h", "V_th", "alpha", "episodes", "baseline")


@attr.s(auto_attribs=True, kw_only=True)
class EvolutionConfig:
    """docs/evolution.md explains each key."""

    env: str | None = None  # None is the Unity editor
    behavior: str | None = None
    seed: int = attr.ib(default=0, validator=[ge(0), le(2**31 - 1)])

    iterations: int = attr.ib(default=2500, validator=ge(1))
    population: int = attr.ib(default=20, validator=ge(1))
    mutants: int = attr.ib(default=10, validator=ge(1))  # λ
    mutation_chance: float = attr.ib(default=0.5, validator=[gt(0), le(1)])

    episodes: int = attr.ib(default=1, validator=[ge(1), le(1000)])
    max_decisions: int = attr.ib(default=3000, validator=ge(1))
    areas: int | None = attr.ib(default=None, validator=optional(ge(1)))

    penalty_scale: float = attr.ib(default=100.0, validator=ge(0))
    human_like: HumanLike = attr.Factory(HumanLike)

    def __attrs_post_init__(self) -> None:
        if self.population * self.mutants * self.episodes > MAX_EPISODES_PER_ITERATION:
            raise InputError(
                f"population × mutants × episodes is over the limit of "
                f"{MAX_EPISODES_PER_ITERATION:,}: lower one"
            )
        trainer_keys = [
            key for key in _TRAINER_ONLY_KEYS if getattr(self.human_like, key) is not None
        ]
        if self.human_like.method not in (Method.ABC, Method.NONE):
            trainer_keys.append("method")
        if trainer_keys:
            raise InputError(
                f"human_like.{trainer_keys[0]} weighs a trainer's costs: remove it. Evolution has "
                "'penalty_scale', and 'method: none' to measure only"
            )
