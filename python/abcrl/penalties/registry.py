"""The class that implements each value of the config's `method`."""

from abcrl.config.human_like import HumanLike, Method
from abcrl.penalties.advantage_penalty import AdvantagePenalty
from abcrl.penalties.penalty_method import PenaltyMethod
from abcrl.penalties.reward_penalties import AbcPenalty, AbCpoPenalty, ConstantPenalty, NoPenalty

_REWARD_PENALTIES: dict[Method, type[PenaltyMethod]] = {
    Method.ABC: AbcPenalty,
    Method.AB_CPO: AbCpoPenalty,
    Method.CONSTANT: ConstantPenalty,
    Method.NONE: NoPenalty,
}


def get_penalty_method_class(settings: HumanLike) -> type[PenaltyMethod]:
    return AdvantagePenalty if settings.uses_default_method else _REWARD_PENALTIES[settings.method]
