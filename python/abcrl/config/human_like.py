"""The `human_like` block: what is measured, and how strongly it is penalized.

Field names are config keys and stored keys. For a number, `None` corresponds to `auto` in YAML.
"""

import re
from enum import Enum
from typing import Any

import attr
from attr.validators import and_, ge, gt, le, optional
from mlagents_envs.base_env import ActionSpec

from abcrl.errors import InputError

DEFAULT_DECISION_RATE = (
    10.0  # decisions a second: ML-Agents' decision period of 5, at Unity's 50 Hz
)
MAX_PERSONAS = 256
_MAX_REACTION_MS = 2000


class Method(Enum):
    ABC = "abc"
    AB_CPO = "ab_cpo"
    CONSTANT = "constant"
    NONE = "none"


@attr.s(auto_attribs=True, kw_only=True)
class Turn:
    """Which action turns the agent, and by how many degrees a decision.

    A discrete `branch` has one entry of `degrees` for each of its actions. A `continuous` action
    has a single entry: the turn at an action of 1.
    """

    branch: int | None = attr.ib(default=None, validator=optional(ge(0)))
    continuous: int | None = attr.ib(default=None, validator=optional(ge(0)))
    degrees: list[float]

    def __attrs_post_init__(self) -> None:
        if (self.branch is None) == (self.continuous is None):
            raise InputError("give either 'branch' or 'continuous'")
        if self.continuous is not None and (len(self.degrees) != 1 or not self.degrees[0]):
            raise InputError("'degrees' of a continuous action is one number other than 0")
        if self.branch is not None and not min(self.degrees, default=0) < 0 < max(self.degrees):
            raise InputError("'degrees' needs a number for each action, with both signs")

    def validate_actions(
        self, action_spec: ActionSpec, key: str, values_key: str = "degrees"
    ) -> None:
        """Raise if `action_spec` lacks this action. `key` and `values_key` are for messages."""
        axes = [] if self.continuous is None else [self.continuous]
        _validate_action_indices(action_spec, key, self.branch, axes)
        if self.branch is not None:
            _validate_value_count(action_spec, f"{key}.{values_key}", self.branch, self.degrees)


@attr.s(auto_attribs=True, kw_only=True)
class ControlSettings:
    """One entry of `controls`: a discrete `branch`, one `continuous` action, or a stick's."""

    branch: int | None = attr.ib(default=None, validator=optional(ge(0)))
    continuous: list[int] = attr.Factory(list)
    directions: list[float] = attr.Factory(list)  # which way each of a branch's actions moves
    rest: int | None = attr.ib(default=None, validator=optional(ge(0)))
    presses_per_minute: float | None = attr.ib(default=None, validator=optional(gt(0)))
    hold: bool = False  # the key is meant to stay down, so only its presses are limited
    free: bool = False

    def __attrs_post_init__(self) -> None:
        if (self.branch is None) == (not self.continuous):
            raise InputError("give either 'branch' or 'continuous'")
        for key in ("directions", "rest", "presses_per_minute"):
            if self.continuous and getattr(self, key) not in (None, []):
                raise InputError(f"'{key}' is for a 'branch', and this control is 'continuous'")
        if self.directions and not min(self.directions) < 0 < max(self.directions):
            raise InputError("'directions' needs a number for each action, with both signs")
        if self.free and self.presses_per_minute:
            raise InputError("a 'free' control has no limit: give it or 'presses_per_minute'")
        if self.hold and not self.presses_per_minute:
            raise InputError(
                "'hold' exempts a key from the time limit that 'presses_per_minute' implies: "
                "give that too, or remove 'hold'"
            )

    def validate_actions(self, action_spec: ActionSpec, key: str) -> None:
        _validate_action_indices(action_spec, key, self.branch, self.continuous)
        if self.branch is not None and self.directions:
            _validate_value_count(action_spec, f"{key}.directions", self.branch, self.directions)
        if (
            self.branch is not None
            and (self.rest or 0) >= action_spec.discrete_branches[self.branch]
        ):
            last = action_spec.discrete_branches[self.branch] - 1
            raise InputError(
                f"{key}.rest is {self.rest}, but branch {self.branch} has the actions 0 to {last}."
            )


@attr.s(auto_attribs=True, kw_only=True)
class Skill:
    """The range of the skill input. Every pair is [strongest, weakest]."""

    reaction_ms: list[float] = attr.Factory(lambda: [200.0, 500.0])
    aim_error: list[float] = attr.Factory(lambda: [0.05, 0.25])  # relative to the action
    # The fraction of time that the weakest bot spends in attention lapses.
    lapses: float | None = attr.ib(default=None, validator=optional(and_(ge(0), le(0.5))))

    def __attrs_post_init__(self) -> None:
        for key, maximum in (("reaction_ms", _MAX_REACTION_MS), ("aim_error", 1)):
            bounds = getattr(self, key)
            if len(bounds) != 2 or not 0 <= bounds[0] <= bounds[1] <= maximum:
                raise InputError(
                    f"'{key}' is {bounds}. Give [strongest, weakest]: two numbers from 0 to "
                    f"{maximum}, the smaller first"
                )


@attr.s(auto_attribs=True, kw_only=True)
class SensorChange:
    """One entry of `changed_sensors`: how a sensor differs in an earlier run or recording."""

    was: str | None = None  # its old name, or its old index
    new: bool = False  # it has no old counterpart
    # These count the values of one stack, and apply only where the sensor had `old_size` values.
    old_size: int | None = attr.ib(default=None, validator=optional(ge(1)))
    added: list[int] = attr.Factory(list)  # indices in the present sensor
    removed: list[int] = attr.Factory(list)  # indices in the old sensor

    def __attrs_post_init__(self) -> None:
        if self.new and (self.was is not None or self.old_size):
            raise InputError("a 'new' sensor has no 'was' and no 'old_size': give one or the other")
        if bool(self.added or self.removed) != bool(self.old_size):
            raise InputError("give 'old_size' together with 'added' or 'removed'")
        for key, size in (("removed", self.old_size or 0), ("added", self.size)):
            indices = getattr(self, key)
            if len(set(indices)) < len(indices) or not all(0 <= index < size for index in indices):
                raise InputError(
                    f"'{key}' is {indices}. Give distinct indices from 0 to {size - 1}"
                )

    @property
    def size(self) -> int:
        """The number of values after the change. Any beyond these are taken to be appended."""
        return (self.old_size or 0) - len(self.removed) + len(self.added)


def _convert_skill(skill: Skill | bool | None) -> Skill | None:
    return Skill() if skill is True else skill or None


def _validate_action_indices(
    action_spec: ActionSpec, key: str, branch: int | None, axes: list[int]
) -> None:
    choices = [f"branch: {index}" for index in range(action_spec.discrete_size)]
    choices += [f"continuous: {index}" for index in range(action_spec.continuous_size)]
    requested = [("continuous", axis) for axis in axes] or [("branch", branch or 0)]
    for kind, index in requested:
        if f"{kind}: {index}" not in choices:
            raise InputError(
                f"{key}.{kind} is {index}, which the game lacks. "
                f"Valid choices: {', '.join(choices)}."
            )


def _validate_value_count(
    action_spec: ActionSpec, key: str, branch: int, values: list[float]
) -> None:
    size = action_spec.discrete_branches[branch]
    if len(values) != size:
        raise InputError(
            f"{key} has {len(values)} numbers, but branch {branch} has {size} actions. "
            f"Give {size} numbers, one for each action."
        )


@attr.s(auto_attribs=True, kw_only=True)
class HumanLike:
    """Every key of `human_like`; docs/settings.md explains them."""

    # What is measured
    turn: Turn | None = None
    controls: dict[str, ControlSettings] = attr.Factory(dict)
    decisions_per_second: float | None = attr.ib(default=None, validator=optional(gt(0)))
    window: int = attr.ib(default=8, validator=[ge(2), le(1000)])
    dead_zone: float = attr.ib(default=3.0, validator=ge(0))
    costs: dict[str, dict[str, Any]] = attr.Factory(dict)  # name: the options of its class
    illegal: list[dict[int, int]] = attr.Factory(list)  # each combination is {branch: action}
    # A path, a list of paths that are one persona, or either of those by persona name.
    humans: str | list[str] | dict[str, str | list[str]] | None = None
    features: list[str] | None = None  # those constrained to the human bands
    changed_sensors: dict[str, SensorChange] = attr.Factory(dict)  # by the sensor's present name

    # Penalty strength
    method: Method = Method.ABC
    W: float | None = attr.ib(default=None, validator=optional(ge(0)))
    h: float | None = attr.ib(default=None, validator=optional(gt(0)))
    V_th: float | None = None
    alpha: float | None = attr.ib(default=None, validator=optional(ge(0)))
    episodes: int | None = attr.ib(default=None, validator=optional([ge(1), le(100_000)]))
    baseline: str | None = None
    keep: float | None = attr.ib(default=None, validator=optional([gt(0), le(1)]))
    skill: Skill | bool | None = attr.ib(default=None, converter=_convert_skill)

    # AB-CPO
    mu: float = attr.ib(default=0.05, validator=gt(0))
    lambda_0: float = attr.ib(default=5.0, validator=ge(0))
    delta: float = attr.ib(default=5.0, validator=gt(0))
    stable_loss: float = attr.ib(default=0.005, validator=gt(0))

    def __attrs_post_init__(self) -> None:
        if self.V_th is not None and (self.baseline is not None or self.keep is not None):
            raise InputError("'baseline' and 'keep' are there to find 'V_th': give them or it")
        if self.features is not None and self.humans is None:
            raise InputError("'features' chooses among the human bands, so it needs 'humans'")
        if self.turn and self.has_continuous_turn and abs(self.turn.degrees[0]) <= self.dead_zone:
            raise InputError(
                f"'dead_zone' ({self.dead_zone:g}°) hides every turn of up to "
                f"{abs(self.turn.degrees[0]):g}°: lower it"
            )
        if self.skill and not self.uses_default_method:
            raise InputError("'skill' needs the default method: leave 'method' and 'W' out")
        self._validate_controls()
        self._validate_humans()

    def _validate_humans(self) -> None:
        if self.humans is None or isinstance(self.humans, str):
            return
        personas = self.humans if isinstance(self.humans, dict) else {"humans": self.humans}
        if not 1 <= len(personas) <= MAX_PERSONAS:
            raise InputError(f"'humans' has {len(personas):,} personas: give 1 to {MAX_PERSONAS}")
        for name, paths in personas.items():
            if not name.strip():
                raise InputError("a persona in 'humans' has a blank name: give it one")
            if not paths or (isinstance(paths, list) and not all(paths)):
                raise InputError(f"{name!r} has an empty path or list: give its recordings")

    def _validate_controls(self) -> None:
        control_by_action: dict[str, str] = {}
        for name, control in self.controls.items():
            if not re.fullmatch(r"\w[\w -]*", name):
                raise InputError(f"the control {name!r} needs a name of letters and digits")
            actions = [f"continuous action {axis}" for axis in control.continuous]
            for action in actions or [f"branch {control.branch}"]:
                if action in control_by_action:
                    raise InputError(
                        f"{action} is in both '{control_by_action[action]}' and '{name}'"
                    )
                control_by_action[action] = name
            if len(actions) > 1 and self.turn and self.turn.continuous in control.continuous:
                raise InputError(f"the stick '{name}' has the turn in it: name its axes apart")

    def strip_paths(self) -> "HumanLike":
        """Return a copy without file paths, which is valid on another machine."""
        return attr.evolve(self, humans=None, features=None, baseline=None)

    @property
    def has_continuous_turn(self) -> bool:
        return self.turn is not None and self.turn.continuous is not None

    @property
    def decision_rate(self) -> float:
        """Decisions per second."""
        return self.decisions_per_second or DEFAULT_DECISION_RATE

    @property
    def skill_range(self) -> Skill | None:
        return _convert_skill(self.skill)

    @property
    def uses_default_method(self) -> bool:
        """Whether penalty weights are tuned during training, rather than given in the config."""
        return self.method is Method.ABC and self.W is None
