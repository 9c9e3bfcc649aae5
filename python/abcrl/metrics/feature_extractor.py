"""Per-decision features, as training, evaluation, profiling and evolution all compute them."""

from collections.abc import Hashable, Iterable, Mapping
from importlib.metadata import entry_points
from typing import Any

import numpy as np
from mlagents_envs.base_env import ActionSpec

from abcrl.config.human_like import HumanLike
from abcrl.config.loading import structure
from abcrl.costs.action_changes import ActionChanges
from abcrl.costs.action_statistics import Amount, Illegal, Share, State, Still, TimeSpent
from abcrl.costs.control_costs import Changes, Flickers, Held, Presses, Rest, Reversals
from abcrl.costs.cost import ActionBatch, Cost, DecisionBatch, Tracker
from abcrl.costs.turn_costs import Circles, NetRotation, Shaking, Spinning, Turns
from abcrl.errors import InputError
from abcrl.specs.controls import (
    MAX_KEY_COUNT,
    MEAN_PRESS_SECONDS,
    Control,
    build_controls,
    get_rest_actions,
)

FINE_DEGREES = 6.0  # a smaller turn in one decision counts towards `fine_turns`


class UnknownCostError(InputError):
    """No installed cost has this name, though a game may still report it."""


class FeatureExtractor:
    """Computes every feature that `settings` and the game's `actions` define.

    `events` is a sample of a built-in game's `get_events()`. Boolean ones are states, which are
    averaged over an episode, and the others are amounts, which are summed.
    """

    def __init__(
        self, settings: HumanLike, actions: ActionSpec, events: Mapping[str, np.ndarray] = {}
    ) -> None:
        self.settings, self._actions = settings, actions
        self.controls = build_controls(settings, actions)
        self._trackers: dict[Hashable, Tracker] = {}
        self.features = _build_turn_features(settings) | _build_action_statistics(
            settings, actions, self.controls, events
        )
        for control in self.controls:
            self.features |= _build_control_features(control, settings)
        for name, options in settings.costs.items():
            reported = self.features[name] if name in events else None
            cost = create_cost(name, options, reported, events)
            cost.check_fits(actions, f"human_like.costs.{name}")
            if not isinstance(cost, type(self.features.get(name, cost))):
                raise InputError(f"human_like.costs.{name}: a feature has that name; use another.")
            self.features[name] = cost
        self.names = list(self.features)

    def extract_features(self, decisions: DecisionBatch) -> np.ndarray:
        """Each feature's value for each decision: [rows, features]."""
        return self.compute_features(self.build_action_batch(decisions))

    def build_action_batch(self, decisions: DecisionBatch) -> ActionBatch:
        """Pass each batch of `decisions` once, in order: evaluating it advances the history."""
        return ActionBatch(decisions, self.settings, self._trackers)

    def compute_features(self, batch: ActionBatch) -> np.ndarray:
        """The feature values [rows, features], in the order of `names`."""
        return np.array([cost.measure(batch) for cost in self.features.values()], np.float64).T

    def compute_training_costs(self, batch: ActionBatch, names: list[str]) -> np.ndarray:
        """The costs [rows, names] that training penalises."""
        costs = [self.features[name].compute_training_cost(batch) for name in names]
        return np.array(costs, np.float32).reshape(len(names), len(batch.agent)).T

    def get_cost_action_mask(self, names: list[str]) -> np.ndarray:
        """True for the actions that cause each cost: [names, continuous actions + branches]."""
        size = self._actions.continuous_size
        mask = np.ones((len(names), size + self._actions.discrete_size), bool)
        for row, name in zip(mask, names, strict=True):
            if control := self.features[name].get_source_control():
                columns = control.continuous if control.branch is None else size + control.branch
                row[:] = False
                row[columns] = True
        return mask

    def summarise_episodes(self, totals: np.ndarray, per: int | None = None) -> np.ndarray:
        """Per-episode feature values from the sums `totals`, both [episodes, features].

        Counts are divided by the episode's length, or by `per` decisions where a profile fixes
        that. Amounts stay sums, and so does `time_spent` unless there is a `per`.
        """
        lengths = totals[:, [self.names.index("time_spent")]]
        summed = [
            cost.is_episode_total and not (per and name == "time_spent")
            for name, cost in self.features.items()
        ]
        return np.where(summed, totals, totals / (per or np.maximum(lengths, 1)))


def _build_turn_features(settings: HumanLike) -> dict[str, Cost]:
    turn, dead_zone = settings.turn, settings.dead_zone
    if turn is None:
        return {}
    alpha = 1.0 if settings.alpha is None else settings.alpha
    features: dict[str, Cost] = {
        "shaking": Shaking(turn=turn, dead_zone=dead_zone),
        "spinning": Spinning(turn=turn, dead_zone=dead_zone, weight=alpha),
        "jitter": Shaking(turn=turn, dead_zone=0.0),
        "net_rotation": NetRotation(turn=turn),
        "circles": Circles(turn=turn),
    }
    if settings.has_continuous_turn:
        features |= {
            "turns": Turns(turn=turn),
            "fine_turns": Turns(turn=turn, max_degrees=FINE_DEGREES),
        }
    return features


def _build_control_features(control: Control, settings: HumanLike) -> dict[str, Cost]:
    name = control.name
    features: dict[str, Cost] = {f"changes_{name}": Changes(control=control)}
    if control.branch is not None:
        limit = (
            control.presses_per_minute and control.presses_per_minute / 60 / settings.decision_rate
        )
        features[f"flickers_{name}"] = Flickers(control=control)
        features[f"presses_{name}"] = Presses(control=control, limit=limit)
        if limit and not control.hold:
            # Without this, never releasing the key would satisfy any limit on presses.
            decisions_per_press = max(MEAN_PRESS_SECONDS * settings.decision_rate, 1)
            features[f"held_{name}"] = Held(control=control, limit=limit * decisions_per_press)
    if control.kind == "stick" or (control.directions and not control.is_turn):
        features[f"reversals_{name}"] = Reversals(control=control)
    return features | {f"rest_{name}": Rest(control=control)}


def _build_action_statistics(
    settings: HumanLike,
    actions: ActionSpec,
    controls: list[Control],
    events: Mapping[str, np.ndarray],
) -> dict[str, Cost]:
    features = {
        "still": Still(rest_actions=get_rest_actions(controls)),
        "action_changes": ActionChanges(),
        "time_spent": TimeSpent(),
    }
    if settings.illegal:
        features["illegal"] = Illegal(combinations=settings.illegal)
        features["illegal"].check_fits(actions, "human_like.illegal")
    for branch, size in enumerate(actions.discrete_branches):
        for action in range(size if size <= MAX_KEY_COUNT else 0):
            features[f"share_{branch}_{action}"] = Share(branch=branch, action=action)
    for name, sample in events.items():
        features[name] = State(name=name) if sample.dtype == bool else Amount(name=name)
    return features


def create_cost(
    name: str,
    options: Mapping[str, Any] | None,
    reported: Cost | None = None,
    events: Iterable[str] = (),
) -> Cost:
    """The cost `name` from the `abcrl.costs` entry points, or the game's `reported` cost.

    The option `type` defaults to `name`. `events` names the game's costs, for the error message.
    """
    key = f"human_like.costs.{name}"
    options = {str(option).lower(): value for option, value in (options or {}).items()}
    if reported and "type" not in options:
        return structure(options | {"name": name}, type(reported), key)
    cost_type = str(options.pop("type", name)).lower()
    registered = entry_points(group="abcrl.costs")
    if cost_type not in registered.names:
        raise UnknownCostError(
            f"{key}: there is no cost of type '{cost_type}'. "
            f"Valid choices for 'type': {', '.join(sorted(registered.names))}. "
            f"The game reports {', '.join(events) or 'no costs of its own'}."
        )
    return structure(options, registered[cost_type].load(), key)
