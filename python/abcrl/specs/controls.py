"""A game's actions, grouped into controls: keys, axes and sticks."""

import math
from typing import Literal

import attr
from mlagents_envs.base_env import ActionSpec

from abcrl.config.human_like import ControlSettings, HumanLike
from abcrl.errors import InputError

MAX_KEY_COUNT = 32  # a larger branch selects a move or a target, so it is not regularized
HEADING_SECONDS = 3.0  # the time constant with which the recent net turn decays
PRESS_SECONDS, REST_SECONDS = 0.24, 0.6  # the median duration of a press, and of a pause
HOLD_SIGMA = 0.9  # the SD of the log of either duration
MEAN_PRESS_SECONDS = PRESS_SECONDS * math.exp(HOLD_SIGMA**2 / 2)


@attr.s(auto_attribs=True, frozen=True, kw_only=True)
class Control:
    """The keys of one discrete branch, one analogue axis, or the axes of a stick."""

    name: str
    branch: int | None = None
    axes: tuple[int, ...] = ()
    size: int = 0  # actions in the branch
    rest: int = 0  # the action that presses nothing
    directions: tuple[float, ...] = ()  # the signed movement of every action, if known
    is_turn: bool = False  # it is the `turn`, and its `directions` are degrees
    free: bool = False  # no prior regularizes it
    presses_per_minute: float | None = None
    hold: bool = False  # `presses_per_minute` does not limit the time for which the key is down

    @property
    def kind(self) -> Literal["keys", "axis", "stick"]:
        return "keys" if not self.axes else "axis" if len(self.axes) == 1 else "stick"

    @property
    def continuous(self) -> list[int]:
        return list(self.axes)


def compute_heading_decay(decisions_per_second: float) -> float:
    """The factor by which the recent net turn decays at every decision."""
    return math.exp(-1 / decisions_per_second / HEADING_SECONDS)


def build_controls(settings: HumanLike, action_spec: ActionSpec) -> list[Control]:
    """Assign every action to one control. Controls are in action order, continuous first."""
    entries = {_get_first_action(entry): (name, entry) for name, entry in settings.controls.items()}
    for name, entry in entries.values():
        entry.validate_actions(action_spec, f"human_like.controls.{name}")
    turn, turn_key = settings.turn, None
    if turn:
        turn.validate_actions(action_spec, "human_like.turn")
        axes = [] if turn.continuous is None else [turn.continuous]
        turn_entry = ControlSettings(branch=turn.branch, continuous=axes)
        turn_key = _get_first_action(turn_entry)
        name, entry = entries.get(turn_key, ("turn", turn_entry))
        entries[turn_key] = name, entry if axes else attr.evolve(entry, directions=turn.degrees)

    assigned_axes = {axis for _, entry in entries.values() for axis in entry.continuous}
    for axis in set(range(action_spec.continuous_size)) - assigned_axes:
        entries[0, axis] = f"continuous_{axis}", ControlSettings(continuous=[axis])
    for branch in range(action_spec.discrete_size):
        entries.setdefault((1, branch), (f"branch_{branch}", ControlSettings(branch=branch)))
    controls = [
        _build_control(*entries[key], action_spec, key == turn_key) for key in sorted(entries)
    ]

    names = [control.name for control in controls]
    if duplicate := next((name for name in names if names.count(name) > 1), None):
        raise InputError(
            f"human_like.controls.{duplicate}: another action goes by that name. Choose another."
        )
    return controls


def get_rest_actions(controls: list[Control]) -> list[int]:
    """The rest action of each discrete branch, given all of a game's `controls`."""
    return [control.rest for control in controls if control.branch is not None]


def _get_first_action(control: ControlSettings) -> tuple[int, int]:
    """A sort key: (0, axis) for a continuous control, and (1, branch) for a discrete one."""
    return (0, min(control.continuous)) if control.branch is None else (1, control.branch)


def _build_control(
    name: str, entry: ControlSettings, action_spec: ActionSpec, is_turn: bool
) -> Control:
    size = 0 if entry.branch is None else int(action_spec.discrete_branches[entry.branch])
    default_rest = entry.directions.index(0) if 0 in entry.directions else 0
    return Control(
        name=name,
        branch=entry.branch,
        axes=tuple(entry.continuous),
        size=size,
        rest=default_rest if entry.rest is None else entry.rest,
        directions=tuple(entry.directions),
        is_turn=is_turn,
        free=entry.free or size > MAX_KEY_COUNT,
        presses_per_minute=entry.presses_per_minute,
        hold=entry.hold,
    )
