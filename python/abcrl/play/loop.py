"""The inference loop: stepping a game with one policy for each behavior."""

import math
from collections.abc import Callable, Iterator

import attr
import numpy as np
from mlagents_envs.base_env import BaseEnv, BehaviorSpec

from abcrl.config.human_like import HumanLike
from abcrl.costs.turning import compute_turn_degrees
from abcrl.errors import InputError
from abcrl.games.built_in import BuiltInGame
from abcrl.play.behavior_agents import BehaviorAgents
from abcrl.play.episodes import Episodes, Replay
from abcrl.play.policy import Policy
from abcrl.specs.sensors import get_reported_costs

REPLAY_FRAMES = 1500
MAX_IDLE_STEPS = 5000  # the timeout for agents that have episodes left but request no decision

# Gives a behavior's policy and measurement settings. With None, its agents get no actions.
PolicyFactory = Callable[[str, BehaviorSpec], tuple[Policy, HumanLike] | None]
# The decisions per score of a longer episode: for all behaviors, or a function of the behavior.
WindowLength = int | Callable[[str], int]


def play_behaviors(
    game: BaseEnv,
    create_policy: PolicyFactory,
    episodes: int = 1,
    *,
    min_rounds: int = 1,
    score_window: WindowLength = 0,
    replay: bool = False,
    log_observations: bool = False,
) -> dict[str, Episodes]:
    """Reset a game, and play at least `episodes` episodes of every behavior that has a policy.

    Every agent plays the same number, and at least `min_rounds`: taking whichever episodes end
    first would bias the sample towards short ones. `log_observations` fills in the `observations`
    of the results and, in a built-in game, their `positions`.
    """

    def get_round_count(agents: BehaviorAgents) -> int:
        return max(min_rounds, math.ceil(episodes / max(1, len(agents.rounds))))

    recorders: dict[str, _ReplayRecorder] = {}
    positions: dict[str, list[np.ndarray]] = {}
    idle_steps = 0
    for behaviors in iterate_steps(game, create_policy, score_window, log_observations):
        idle_steps += 1
        finished = bool(behaviors)
        for name, agents in behaviors.items():
            if replay:
                recorders.setdefault(name, _ReplayRecorder()).record_frame(game, agents)
            if log_observations and isinstance(game, BuiltInGame):
                samples = positions.setdefault(name, [])
                area = len(samples) % (len(agents.rounds) // game.agents_per_area)  # each in turn
                samples.append(game.get_poses(area)[: game.agents_per_area, 1:3].copy())
            has_episodes_left = agents.rounds < get_round_count(agents)
            finished &= len(has_episodes_left) > 0 and not has_episodes_left.any()
            if has_episodes_left[agents.policy_input.agent].any():
                idle_steps = 0
        if finished or idle_steps > MAX_IDLE_STEPS:
            break

    agents_per_area = getattr(game, "agents_per_area", None)
    results = {
        name: agents.get_episodes(get_round_count(agents), agents_per_area)
        for name, agents in behaviors.items()
    }
    if not any(results.values()):
        raise InputError(
            f"No episode was played in {MAX_IDLE_STEPS:,} steps. The game's behaviors are "
            f"{', '.join(game.behavior_specs) or 'none'}: do their agents ask for decisions?"
        )
    return {
        name: attr.evolve(
            result,
            replay=recorders[name].get_replay() if replay else None,
            positions=np.concatenate(positions[name]) if positions else None,
        )
        for name, result in results.items()
        if result
    }


def iterate_steps(
    game: BaseEnv,
    create_policy: PolicyFactory,
    score_window: WindowLength = 0,
    log_observations: bool = False,
) -> Iterator[dict[str, BehaviorAgents]]:
    """Reset `game` and step it indefinitely, yielding before each round of decisions.

    Unity announces a behavior only when its first agent appears, so behaviors can join at any step.
    """
    game.reset()
    get_events = game.get_events if isinstance(game, BuiltInGame) else dict
    behaviors: dict[str, BehaviorAgents] = {}
    known_behaviors: set[str] = set()
    while True:
        if len(known_behaviors) < len(game.behavior_specs):
            for name in sorted(game.behavior_specs.keys() - known_behaviors):
                known_behaviors.add(name)
                spec = game.behavior_specs[name]
                if policy_and_settings := create_policy(name, spec):
                    reported_costs = get_reported_costs(spec)
                    behaviors[name] = BehaviorAgents(
                        *policy_and_settings,
                        spec.action_spec,
                        get_events(),
                        score_window(name) if callable(score_window) else score_window,
                        reported_costs,
                        spec.observation_specs if log_observations else (),
                    )
        for name, agents in behaviors.items():
            agents.observe_steps(*game.get_steps(name))
        yield behaviors

        active = {
            name: agents for name, agents in behaviors.items() if len(agents.policy_input.agent)
        }
        for name, agents in active.items():
            game.set_actions(name, agents.select_actions())
        game.step()
        for agents in active.values():
            agents.record_decisions(get_events())


class _ReplayRecorder:
    """Records the first episode of a behavior's slot 0."""

    def __init__(self) -> None:
        self._replay = Replay(np.zeros(0), np.zeros(0))
        self._turns: list[float] = []
        self._scores: list[float] = []
        self._poses: list[np.ndarray] = []
        self._row: int | None = None  # the slot's row in the latest batch of decisions

    def record_frame(self, game: BaseEnv, agents: BehaviorAgents) -> None:
        if self._row is not None and agents.settings.turn:
            degrees = compute_turn_degrees(
                agents.settings.turn, agents.actions.continuous, agents.actions.discrete
            )
            self._turns[-1] = degrees[self._row]
        rows = np.flatnonzero(agents.policy_input.agent == 0)
        self._row = None
        if not len(rows) or agents.rounds[0] or len(self._turns) == REPLAY_FRAMES:
            return
        self._row = rows[0]
        self._turns.append(0.0)
        self._scores.append(agents.tracker.returns.get_partial_return(0))
        if isinstance(game, BuiltInGame):
            if not self._poses:
                self._replay = self._replay._replace(
                    scene=game.get_scene(), agents=game.agents_per_area
                )
            self._poses.append(game.get_poses())

    def get_replay(self) -> Replay:
        poses = np.array(self._poses) if self._poses else None
        return self._replay._replace(
            turns=np.array(self._turns), scores=np.array(self._scores), poses=poses
        )
