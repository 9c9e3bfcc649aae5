"""The agent server: games connect as they would to a trainer, and brains play them."""

import itertools
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

import attr
from mlagents_envs.base_env import BaseEnv, BehaviorSpec
from mlagents_envs.exception import (
    UnityCommunicatorStoppedException,
    UnityException,
    UnityTimeOutException,
)
from mlagents_envs.side_channel.environment_parameters_channel import EnvironmentParametersChannel

from abcrl.config.decision_rate import find_brain_rate_conflicts, find_config_rate_conflicts
from abcrl.config.human_like import HumanLike
from abcrl.config.precedence import merge_human_like
from abcrl.errors import InputError
from abcrl.games.catalog import get_game_settings
from abcrl.onnx_models.contract import ValidatedBrain
from abcrl.onnx_models.persona_names import find_persona
from abcrl.onnx_models.watcher import BrainWatcher
from abcrl.play.behavior_agents import BehaviorAgents
from abcrl.play.brain_policy import BrainPolicy
from abcrl.play.brain_selection import is_compatible, select_brain
from abcrl.play.lessons import Lessons
from abcrl.play.loop import iterate_steps
from abcrl.play.overrides import NO_OVERRIDES, ConditioningOverrides
from abcrl.play.settings_lookup import SettingsLookup
from abcrl.serving.live_stats import SNAPSHOT_SECONDS, LiveStats, StatsSnapshot
from abcrl.serving.roster import Roster
from abcrl.serving.served_game import ServedGame

IDLE_SECONDS = 2.0  # without a message, after which a game's statistics are no longer shown


@attr.s(auto_attribs=True, kw_only=True)
class Server:
    """Serves one game after another on `port`, until `stop_event` is set."""

    port: int
    brains: BrainWatcher
    log: Callable[[str], object]
    stop_event: threading.Event
    overrides: ConditioningOverrides = NO_OVERRIDES
    roster: Roster = attr.Factory(Roster)
    settings: SettingsLookup = attr.ib(default=lambda _: None)  # overrides the cards' settings
    lessons: Lessons | None = None
    build: str | None = None  # an executable to launch, instead of waiting for games
    build_options: dict[str, object] = attr.Factory(dict)  # passed to `UnityGame`
    timeout_wait: float | None = None
    seed: int = 0
    areas: int = 1
    deterministic: bool = False
    snapshots: list[StatsSnapshot] = attr.ib(factory=list, init=False)  # any thread may read these
    has_game: bool = attr.ib(default=False, init=False)

    def __attrs_post_init__(self) -> None:
        self._seeds = itertools.count(self.seed)  # so that two teams sample independently
        self._parameters_channel = EnvironmentParametersChannel()
        self._persona_sources = {  # the files that `overrides.persona` applies to
            brain.source
            for brain in self.brains.brains
            if find_persona(brain.card, self.overrides.persona)
        }

    def run(self) -> None:
        """Serve games, and disconnect any that no brain can play.

        Raises an `InputError` if `port` is in use, if `timeout_wait` expires, or on any failure of
        a `build`, which is launched once.
        """
        try:
            if self.build:
                with (
                    self._log_and_suppress(UnityCommunicatorStoppedException),
                    closing(self._open_game()) as game,
                ):
                    self._serve_game(game)
            while not self.build and not self.stop_event.is_set():
                with (
                    self._log_and_suppress(UnityException),
                    closing(self._open_game()) as game,
                    self._log_and_suppress(InputError),
                ):
                    self._serve_games(game)
        except UnityException as error:
            raise InputError(f"Port {self.port}: {error}") from error

    def _open_game(self) -> ServedGame:
        return ServedGame(
            self._log_message,
            self._handle_idle,
            file_name=self.build,
            base_port=self.port,
            seed=self.seed,
            num_areas=self.areas,
            timeout_wait=self.timeout_wait or math.inf,
            side_channels=[self._parameters_channel],
            **self.build_options,
        )

    def _log_message(self, message: str) -> None:
        self.log(f"Port {self.port}: {message}")

    def _handle_idle(self, seconds: float) -> None:
        if self.stop_event.is_set():
            raise UnityCommunicatorStoppedException("The server has stopped.")
        if seconds > IDLE_SECONDS:
            self.snapshots = []

    def _serve_games(self, game: ServedGame) -> None:
        while True:
            with self._log_and_suppress(UnityCommunicatorStoppedException):
                self._serve_game(game)
            if self.stop_event.is_set():
                return
            game.wait_for_next_game()

    @contextmanager
    def _log_and_suppress(self, error_type: type[Exception]) -> Iterator[None]:
        """Log and suppress an `error_type` that ends a game. A timeout is re-raised."""
        try:
            yield
        except UnityTimeOutException:
            raise
        except error_type as error:
            self.snapshots, self.has_game = [], False
            if not self.stop_event.is_set():
                self._log_message(str(error))

    def _serve_game(self, game: BaseEnv) -> None:
        self._log_message("a game has connected.")
        self.has_game = True
        if self.lessons:
            self.lessons.send_parameters(self._parameters_channel, self.seed)
        brains, live_stats = self.brains.brains, {}
        game_settings = get_game_settings(game)

        def create_policy(
            behavior: str, spec: BehaviorSpec
        ) -> tuple[BrainPolicy, HumanLike] | None:
            compatible = self.brains.get_latest_matching(
                lambda version: (
                    is_compatible(version, spec)
                    and not self._find_conditioning_error(version, behavior)
                )
            )
            brain = select_brain(behavior, game.behavior_specs, compatible)
            if brain is None:
                return None
            (latest,) = (item for item in self.brains.brains if item.source == brain.source)
            if brain is not latest:
                error = self._find_conditioning_error(latest, behavior)
                reason = error or f"{brain.source} does not fit this game now."
                self._log_message(f"{reason} The old brain plays on.")
            if self.roster.entries and not self.roster.get_entries(behavior):
                self._log_message(f"{self.roster.source} has no entries for {behavior!r}.")
            live_stats[behavior] = LiveStats(behavior, brain)
            config, cards = self.settings(behavior), [brain.card.human_like] if brain.card else []
            settings = merge_human_like(config, cards=cards, game=game_settings)
            for message in find_config_rate_conflicts(config, game_settings):
                self._log_message(message)
            self._log_rate_conflicts(brain, settings, game_settings)
            return self._create_brain_policy(brain, behavior, spec), settings

        snapshot_time = time.monotonic()
        for behaviors in iterate_steps(game, create_policy):
            if self.stop_event.is_set():
                return
            if brains is not self.brains.brains:
                previous_brains, brains = brains, self.brains.brains
                changed = {brain.source: brain for brain in brains if brain not in previous_brains}
                for behavior, agents in behaviors.items():
                    if brain := changed.get(live_stats[behavior].brain.source):
                        self._log_rate_conflicts(brain, agents.settings, game_settings)
                        self._swap_brain(
                            agents, live_stats[behavior], brain, game.behavior_specs[behavior]
                        )
            if time.monotonic() - snapshot_time > SNAPSHOT_SECONDS:
                snapshot_time = time.monotonic()
                self.snapshots = [
                    live_stats[behavior].take_snapshot(agents)
                    for behavior, agents in behaviors.items()
                ]

    def _log_rate_conflicts(
        self, brain: ValidatedBrain, settings: HumanLike, game_settings: HumanLike | None
    ) -> None:
        if brain.card:
            trained = brain.card.human_like
            for message in find_brain_rate_conflicts(
                brain.source, trained, settings, game_settings
            ):
                self._log_message(message)

    def _find_conditioning_error(self, brain: ValidatedBrain, behavior: str) -> str | None:
        """Why `brain` cannot play the roster of `behavior` or the overridden persona, or None."""
        try:
            self.roster.validate_behavior(behavior, [brain])
            if brain.source in self._persona_sources:
                self.overrides.check_persona([brain])
        except InputError as error:
            return str(error)
        return None

    def _create_brain_policy(
        self, brain: ValidatedBrain, behavior: str, spec: BehaviorSpec
    ) -> BrainPolicy:
        if error := self._find_conditioning_error(brain, behavior):
            raise InputError(error)
        return BrainPolicy(
            brain,
            spec,
            seed=next(self._seeds),
            deterministic=self.deterministic,
            sliders=self.overrides,
            roster=self.roster.get_entries(behavior),
            follow_game=True,
        )

    def _swap_brain(
        self, agents: BehaviorAgents, stats: LiveStats, brain: ValidatedBrain, spec: BehaviorSpec
    ) -> None:
        try:
            policy = self._create_brain_policy(brain, stats.behavior, spec)
        except InputError as error:
            self._log_message(f"{error} The old brain plays on.")
        else:
            policy.continue_episodes(agents.policy)
            agents.policy, stats.brain = policy, brain
