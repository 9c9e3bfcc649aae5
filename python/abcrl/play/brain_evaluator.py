"""Evaluating brains under identical conditions."""

import logging
import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import attr
from mlagents_envs.base_env import ActionTuple, BaseEnv, BehaviorSpec
from mlagents_envs.exception import UnityException
from mlagents_envs.side_channel.environment_parameters_channel import EnvironmentParametersChannel

from abcrl.config.decision_rate import find_brain_rate_conflicts, find_config_rate_conflicts
from abcrl.config.human_like import HumanLike
from abcrl.config.precedence import merge_human_like
from abcrl.errors import InputError
from abcrl.games.built_in import BuiltInGame
from abcrl.games.catalog import (
    get_game_settings,
    is_built_in,
    is_in_process,
    make_full_speed_channel,
    open_game,
)
from abcrl.games.statistics import StatisticsChannel
from abcrl.onnx_models.contract import ValidatedBrain, validate_brain
from abcrl.onnx_models.loading import find_brains
from abcrl.play.behavior_agents import MAX_EPISODE_LENGTH
from abcrl.play.brain_policy import BrainPolicy
from abcrl.play.brain_selection import is_compatible, rank_name_match, select_brain, strip_team
from abcrl.play.episodes import Episodes, concatenate_episodes
from abcrl.play.lessons import Lessons, resolve_lessons
from abcrl.play.loop import play_behaviors
from abcrl.play.overrides import NO_OVERRIDES, ConditioningOverrides
from abcrl.play.policy import Policy, PolicyInput, create_random_policy
from abcrl.play.settings_lookup import SettingsLookup

logger = logging.getLogger(__name__)

DEFAULT_EPISODE_COUNT = 64
DEFAULT_AREA_COUNT = 16  # of a game that runs in process
_MAX_ROUNDS, _MAX_AREAS = 16, 256  # a built-in game gets more areas to stay within the rounds
_UNITY_ROUNDS = 5  # Unity does not report which agents interact: only rounds are independent


def evaluate_brain(
    path: Path,
    env: str,
    *,
    seed: int = 0,
    episodes: int = DEFAULT_EPISODE_COUNT,
    areas: int = DEFAULT_AREA_COUNT,
    deterministic: bool = False,
    sliders: ConditioningOverrides = NO_OVERRIDES,
    settings: HumanLike | None = None,
    wrap: Callable[[Policy], Policy] | None = None,
) -> Episodes:
    """Evaluate the brain file or run directory `path` in `env`, a game with one behavior.

    `sliders` overrides the brain's dial, skill and persona, and `settings` overrides its card's
    `human_like`. `wrap` maps the brain's policy to the policy that is evaluated. With no persona,
    one is drawn for each episode, and `Episodes.personas` names it.
    """
    files = find_brains(path)
    brains = [validate_brain(file) for file in files]
    sliders.check_persona(brains)
    with BrainEvaluator(
        env=env,
        brains=brains,
        seed=seed,
        episodes=episodes,
        areas=areas,
        deterministic=deterministic,
        settings=(lambda _: settings) if settings else None,
        lessons=None if is_in_process(env) else resolve_lessons(files, None)[0],
    ) as evaluator:
        results = evaluator.play_brains(brains, sliders, wrap=wrap)
    for note in evaluator.notes:
        logger.warning(note)
    if len(results) > 1:
        raise InputError(f"{env} has several behaviors ({', '.join(results)}); one is needed.")
    return next(iter(results.values()))[1]


@attr.s(auto_attribs=True)
class _WrappedPolicy:
    """A wrapper of a brain's policy that remains a `PersonaPolicy`."""

    policy: Policy
    get_persona: Callable[[int], str]

    def __call__(self, policy_input: PolicyInput) -> ActionTuple:
        return self.policy(policy_input)


@attr.s(auto_attribs=True, kw_only=True)
class BrainEvaluator:
    """Evaluates any number of brains in one game, with the same measurement settings.

    An in-process game is reopened with the same seed for each evaluation. A Unity game stays
    connected and is reset. A behavior is measured with its `settings`, or else with the first
    compatible card among `brains`; a built-in game supplies the keys that those omit.
    """

    env: str | None
    brains: Sequence[ValidatedBrain]
    seed: int = 0
    episodes: int | None = None
    areas: int | None = None
    deterministic: bool = False
    settings: SettingsLookup | None = None
    score_window: int | None = None
    lessons: Lessons | None = None
    log_observations: bool = False  # as in `play_behaviors`
    unity_options: dict[str, object] = attr.Factory(dict)
    statistics: dict[str, float] = attr.ib(factory=dict, init=False)  # of the last evaluation
    notes: list[str] = attr.ib(factory=list, init=False)  # on decision rates that disagree
    _episodic_behaviors: set[str] | None = attr.ib(default=None, init=False)
    _game: BaseEnv | None = attr.ib(default=None, init=False)
    _statistics_channel: StatisticsChannel = attr.ib(factory=StatisticsChannel, init=False)
    _parameters_channel: EnvironmentParametersChannel = attr.ib(
        factory=EnvironmentParametersChannel, init=False
    )

    def __enter__(self) -> "BrainEvaluator":
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._close_game()
        if isinstance(error, UnityException):
            raise InputError(f"{self.env or 'The Unity editor'}: {error}") from error

    def play_brains(
        self,
        brains: Sequence[ValidatedBrain],
        sliders: ConditioningOverrides = NO_OVERRIDES,
        *,
        replay: bool = False,
        wrap: Callable[[Policy], Policy] | None = None,
        at_random: bool = False,
    ) -> dict[str, tuple[ValidatedBrain, Episodes]]:
        """Run `brains` together. Returns each behavior's brain and episodes, with teams pooled.

        With `at_random`, the behaviors that `brains` would control take random actions.
        """
        if self._episodic_behaviors is None:
            self._episodic_behaviors = self._detect_episodic_behaviors(brains)
        return self._run_brains(brains, sliders, replay=replay, wrap=wrap, at_random=at_random)

    def _detect_episodic_behaviors(self, brains: Sequence[ValidatedBrain]) -> set[str]:
        """The behaviors whose episodes end, although a card may have a `score_window`.

        A run that stopped before its first episode ended also writes a window. So one round is
        played to find out, unless training already followed its agents for as long as that round.
        `card.episodes` is by default at least the number of agents.
        """
        cards = [brain.card for brain in self.brains if brain.card and brain.card.score_window]
        if self.score_window or all(
            card.steps / card.episodes >= MAX_EPISODE_LENGTH for card in cards
        ):
            return set()
        results = self._run_brains(brains, is_probe=True)
        return {name for name, (_, episodes) in results.items() if episodes.cut.mean() <= 0.5}

    def _run_brains(
        self,
        brains: Sequence[ValidatedBrain],
        sliders: ConditioningOverrides = NO_OVERRIDES,
        *,
        replay: bool = False,
        wrap: Callable[[Policy], Policy] | None = None,
        at_random: bool = False,
        is_probe: bool = False,
    ) -> dict[str, tuple[ValidatedBrain, Episodes]]:
        """With `is_probe`, every agent plays one episode of up to MAX_EPISODE_LENGTH decisions."""
        in_process = is_in_process(self.env)
        game = self._open_game(in_process)
        selected: dict[str, ValidatedBrain] = {}

        def create_policy(behavior: str, spec: BehaviorSpec) -> tuple[Policy, HumanLike] | None:
            brain = select_brain(behavior, game.behavior_specs, brains)
            if brain is None:
                return None
            selected[behavior] = brain
            settings = self._resolve_settings(game, behavior, spec)
            if brain.card:
                trained, declared = brain.card.human_like, get_game_settings(game)
                self._add_notes(
                    find_brain_rate_conflicts(brain.source, trained, settings, declared)
                )
            if at_random:
                return create_random_policy(spec.action_spec, self.seed + len(selected)), settings
            policy = BrainPolicy(
                brain,
                spec,
                seed=self.seed + len(selected),
                deterministic=self.deterministic,
                sliders=sliders,
            )
            return _WrappedPolicy(wrap(policy), policy.get_persona) if wrap else policy, settings

        if self.lessons:
            self.lessons.send_parameters(self._parameters_channel, self.seed)
        results = play_behaviors(
            game,
            create_policy,
            1 if is_probe else self.episodes or DEFAULT_EPISODE_COUNT,
            min_rounds=1 if is_probe or in_process or self.episodes else _UNITY_ROUNDS,
            score_window=0 if is_probe else partial(self._get_score_window, game),
            replay=replay,
            log_observations=self.log_observations,
        )
        self.statistics = self._statistics_channel.pop_statistics()
        teams: dict[str, list[str]] = {}
        for behavior, episodes in results.items():
            teams.setdefault(strip_team(behavior), []).append(behavior)
            if in_process and not isinstance(game, BuiltInGame):  # one environment per agent
                results[behavior] = attr.evolve(episodes, arenas=episodes.agents)
        return {
            behavior: (selected[names[0]], concatenate_episodes([results[name] for name in names]))
            for behavior, names in teams.items()
        }

    def _get_score_window(self, game: BaseEnv, behavior: str) -> int:
        """The decisions per score of `behavior`, the same for every brain; 0 for whole episodes."""
        if self.score_window or strip_team(behavior) in (self._episodic_behaviors or ()):
            return self.score_window or 0
        cards = [
            brain.card
            for brain in self._rank_brains(game, behavior)
            if brain.card and is_compatible(brain, game.behavior_specs[behavior])
        ]
        return max((c.score_window for c in cards if c.behavior == cards[0].behavior), default=0)

    def _rank_brains(self, game: BaseEnv, behavior: str) -> list[ValidatedBrain]:
        """All brains, led by those whose name matches `behavior` best."""
        return sorted(
            self.brains, key=lambda brain: -rank_name_match(brain, behavior, game.behavior_specs)
        )

    def _add_notes(self, notes: list[str]) -> None:
        self.notes += [note for note in notes if note not in self.notes]

    def _close_game(self) -> None:
        if self._game is not None:
            self._game.close()
            self._game = None

    def _open_game(self, in_process: bool) -> BaseEnv:
        if in_process:
            self._close_game()
        if self._game is None:
            areas = self.areas or self._get_default_area_count()
            self._game = open_game(
                self.env,
                areas=areas,
                seed=self.seed,
                side_channels=[
                    make_full_speed_channel(),
                    self._parameters_channel,
                    self._statistics_channel,
                ],
                **self.unity_options,
            )
        return self._game

    def _get_default_area_count(self) -> int:
        """A built-in game's step time barely depends on its number of areas."""
        if not is_in_process(self.env):
            return 1
        required_count = (
            math.ceil((self.episodes or 0) / _MAX_ROUNDS) if is_built_in(self.env) else 0
        )
        return min(max(DEFAULT_AREA_COUNT, required_count), _MAX_AREAS)

    def _resolve_settings(self, game: BaseEnv, behavior: str, spec: BehaviorSpec) -> HumanLike:
        config = self.settings(strip_team(behavior)) if self.settings else None
        self._add_notes(find_config_rate_conflicts(config, get_game_settings(game)))
        return merge_human_like(
            config,
            cards=[
                brain.card.human_like
                for brain in self._rank_brains(game, behavior)
                if brain.card and is_compatible(brain, spec)
            ],
            game=get_game_settings(game),
        )
