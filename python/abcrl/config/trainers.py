"""The `hyperparameters` of the abcrl trainers: ML-Agents' keys, and `human_like`."""

from enum import Enum
from typing import Any, Optional

import attr
import cattr
from attr.validators import gt
from mlagents.trainers.poca.optimizer_torch import POCASettings
from mlagents.trainers.ppo.optimizer_torch import PPOSettings
from mlagents.trainers.settings import OnPolicyHyperparamSettings, ScheduleType, TrainerSettings

from abcrl.config.converter import unstructure
from abcrl.config.human_like import HumanLike
from abcrl.config.loading import structure

# ML-Agents reads and writes settings with cattrs' global converter.
cattr.register_structure_hook(HumanLike, lambda data, cls: structure(data, cls, "human_like"))
cattr.register_unstructure_hook(HumanLike, unstructure)


class LearningRateSchedule(Enum):
    CONSTANT = "constant"
    LINEAR = "linear"
    ADAPTIVE = "adaptive"


OptionalSchedule = Optional[LearningRateSchedule]  # noqa: UP045 - cattrs 1.5 fails on `|` in 3.10


@attr.s(auto_attribs=True)
class AbcPpoSettings(PPOSettings):
    learning_rate_schedule: OptionalSchedule = None
    human_like: HumanLike = attr.Factory(HumanLike)


@attr.s(auto_attribs=True)
class AbcPocaSettings(POCASettings):
    learning_rate_schedule: OptionalSchedule = None
    human_like: HumanLike = attr.Factory(HumanLike)


@attr.s(auto_attribs=True)
class AbcVtraceSettings(OnPolicyHyperparamSettings):
    """IMPALA takes one gradient step on each batch of unrolls, each `time_horizon` long."""

    learning_rate: float = 1e-3  # higher than PPO's: it takes fewer gradient steps per sample
    batch_size: int = 512
    buffer_size: int = 512
    num_epoch: int = 1
    learning_rate_schedule: OptionalSchedule = None
    beta: float = 0.005
    beta_schedule: ScheduleType = ScheduleType.LINEAR
    lambd: float = 0.95
    rho_bar: float = attr.ib(default=1.0, validator=gt(0))
    c_bar: float = attr.ib(default=1.0, validator=gt(0))
    human_like: HumanLike = attr.Factory(HumanLike)


TRAINER_SETTINGS: dict[str, type] = {
    "abc_ppo": AbcPpoSettings,
    "abc_poca": AbcPocaSettings,
    "abc_vtrace": AbcVtraceSettings,
}


def get_learning_rate_schedule(hyperparameters: Any) -> LearningRateSchedule:
    """The configured schedule. If the key is left out, it follows the method."""
    is_adaptive = hyperparameters.human_like.uses_default_method
    default = LearningRateSchedule.ADAPTIVE if is_adaptive else LearningRateSchedule.LINEAR
    return hyperparameters.learning_rate_schedule or default


def find_buffer_size_problem(settings: TrainerSettings, start_step: int = 0) -> str | None:
    """A message if the steps from `start_step` to `max_steps` cannot fill `buffer_size`.

    An on-policy trainer updates only when its buffer is full. A finished run gives None.
    """
    hyperparameters, step_count = settings.hyperparameters, settings.max_steps - start_step
    if not isinstance(hyperparameters, OnPolicyHyperparamSettings):
        return None
    if not 0 < step_count < hyperparameters.buffer_size:
        return None
    remaining = f", of which {step_count:,} remain" if start_step else ""
    return (
        f"max_steps ({settings.max_steps:,}{remaining}) can never fill buffer_size "
        f"({hyperparameters.buffer_size:,}), so nothing will be learnt. Raise max_steps, or lower "
        "buffer_size: it is the number of steps between updates, not a replay capacity as in SAC."
    )
