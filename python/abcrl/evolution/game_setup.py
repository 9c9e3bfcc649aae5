"""The game of a run: which behavior evolves, and how it is measured."""

import logging

from mlagents_envs.base_env import BaseEnv

from abcrl.config.converter import match_choice, prefix_error_keys, report_setting_errors
from abcrl.config.decision_rate import find_config_rate_conflicts
from abcrl.config.evolution import EvolutionConfig
from abcrl.config.precedence import merge_human_like
from abcrl.errors import InputError
from abcrl.games.built_in import BuiltInGame
from abcrl.games.catalog import get_game_settings, is_in_process, make_full_speed_channel, open_game
from abcrl.humans.personas import load_humans
from abcrl.metrics.bands import Band, Profile, select_bands
from abcrl.metrics.feature_extractor import FeatureExtractor
from abcrl.play.behavior_agents import add_reported_costs
from abcrl.play.brain_selection import strip_team
from abcrl.specs.sensors import get_reported_costs, remove_component_sensors

_MAX_AGENTS = 256  # that play in parallel, unless the config gives `areas`


class GameSetup:
    """Opens the game, and keeps it open until `close`."""

    def __init__(self, settings: EvolutionConfig) -> None:
        self.settings = settings
        self.game = open_game(
            settings.env,
            areas=settings.areas or 1,
            seed=settings.seed,
            side_channels=[make_full_speed_channel()],
        )
        try:
            self._read_game()
        except BaseException:
            self.game.close()
            raise

    def close(self) -> None:
        self.game.close()

    @property
    def behavior(self) -> str:
        return strip_team(self.name)

    def make_feature_extractor(self) -> FeatureExtractor:
        events = self.game.get_events() if isinstance(self.game, BuiltInGame) else {}
        return FeatureExtractor(
            self.human_like, self.spec.action_spec, add_reported_costs(events, self._reported_costs)
        )

    def reopen_game(self, agents: int, seed: int) -> BaseEnv:
        """A game with up to `agents` agents, where the game allows that.

        An in-process game is reopened, so that no round depends on earlier ones and a resumed run
        continues exactly. A Unity game stays open.
        """
        if is_in_process(self.settings.env):
            areas = -(-min(agents, _MAX_AGENTS) // getattr(self.game, "agents_per_area", 1))
            self.game.close()
            self.game = open_game(self.settings.env, areas=self.settings.areas or areas, seed=seed)
        return self.game

    def _read_game(self) -> None:
        self.game.reset()
        self.name = self._select_behavior()
        self.spec = self.game.behavior_specs[self.name]
        self._reported_costs = get_reported_costs(self.spec)
        if self._reported_costs:  # no brain reads that sensor
            self.spec = self.spec._replace(observation_specs=self.spec.observation_specs[:-1])
        for sensor in self.spec.observation_specs:
            if len(sensor.shape) != 1:
                raise InputError(
                    f"{self.behavior}'s sensor {sensor.name!r} has the shape {list(sensor.shape)}, "
                    "and evolution needs vectors. Remove it, or train with abc_ppo."
                )

        built_in = get_game_settings(self.game)
        for message in find_config_rate_conflicts(self.settings.human_like, built_in):
            logging.getLogger(__name__).warning(message)
        self.human_like = merge_human_like(self.settings.human_like, game=built_in)
        self.profile: Profile | None = None
        self.bands: dict[str, Band] = {}
        if humans := self.human_like.humans:
            spec = remove_component_sensors(self.spec)
            self.profile, _ = load_humans(
                humans, self.human_like, spec, self.behavior, decode_observations=False
            )
            self.human_like = merge_human_like(self.human_like, profile=self.profile)
            self.bands = select_bands(
                self.profile, self.human_like, self.make_feature_extractor().names
            )

    def _select_behavior(self) -> str:
        """The behavior to evolve. If it has several teams, the first team's name."""
        names = sorted(self.game.behavior_specs, reverse=True)
        behaviors = {strip_team(name): name for name in names}
        if self.settings.behavior is None and len(behaviors) == 1:
            return names[-1]
        if self.settings.behavior is None:
            behavior_list = ", ".join(behaviors) or "none that decides at its first step"
            raise InputError(f"The game's behaviors are: {behavior_list}. Name one as 'behavior'.")
        with report_setting_errors("The config"), prefix_error_keys("behavior"):
            return behaviors[match_choice(self.settings.behavior, behaviors, "behavior")]
