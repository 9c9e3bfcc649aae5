"""One of the `--num-envs` instances of a game, stepped with ML-Agents' `EnvironmentStep`."""

from collections.abc import Callable
from pathlib import Path

import attr
import numpy as np
from mlagents.trainers.action_info import ActionInfo
from mlagents.trainers.env_manager import EnvironmentStep
from mlagents.trainers.settings import RunOptions
from mlagents_envs.side_channel.engine_configuration_channel import (
    EngineConfig,
    EngineConfigurationChannel,
)
from mlagents_envs.side_channel.environment_parameters_channel import EnvironmentParametersChannel
from mlagents_envs.side_channel.stats_side_channel import StatsSideChannel

from abcrl.games.catalog import is_in_process, open_game


class EnvWorker:
    """Owns one environment, its side channels and its `last_step`."""

    def __init__(self, options: RunOptions, seed: int, area_count: int, worker_id: int) -> None:
        settings, engine = options.env_settings, attr.asdict(options.engine_settings)
        self.worker_id = worker_id
        self.parameter_channel = EnvironmentParametersChannel()
        self._stats_channel = StatsSideChannel()
        engine_channel = EngineConfigurationChannel()
        engine_channel.set_configuration(
            EngineConfig(*(engine[field] for field in EngineConfig._fields))
        )
        log_directory = Path(options.checkpoint_settings.run_logs_dir).absolute()
        log_directory.mkdir(parents=True, exist_ok=True)
        self.env = open_game(
            settings.env_path,
            areas=area_count,
            seed=seed + worker_id,
            worker_id=worker_id,
            base_port=settings.base_port if settings.env_path else None,
            no_graphics=engine["no_graphics"],
            no_graphics_monitor=engine["no_graphics_monitor"],
            timeout_wait=settings.timeout_wait,
            additional_args=settings.env_args,
            side_channels=[self.parameter_channel, engine_channel, self._stats_channel],
            log_folder=str(log_directory),
        )
        self.get_events: Callable[[], dict[str, np.ndarray]] = getattr(self.env, "get_events", dict)
        self.last_step = EnvironmentStep.empty(worker_id)
        # An in-process game has one behavior, which is renamed to the config's only behavior.
        self._renamed_behaviors: dict[str, str] = {}
        if is_in_process(settings.env_path) and len(options.behaviors) == 1:
            self._renamed_behaviors = {
                f"{next(iter(options.behaviors))}?team=0": next(iter(self.env.behavior_specs))
            }

    def get_behavior_names(self) -> dict[str, str]:
        """A mapping from the trainer's behavior ids to the environment's."""
        return self._renamed_behaviors or {name: name for name in self.env.behavior_specs}

    def step(self, actions: dict[str, ActionInfo]) -> EnvironmentStep:
        env_names = self.get_behavior_names()
        for name, action_info in actions.items():
            if len(action_info.agent_ids):
                self.env.set_actions(env_names[name], action_info.env_action)
        self.env.step()
        return self._read_step(actions)

    def reset(self) -> EnvironmentStep:
        self.env.reset()
        return self._read_step({})

    def _read_step(self, actions: dict[str, ActionInfo]) -> EnvironmentStep:
        env_names = self.get_behavior_names()
        steps = {name: self.env.get_steps(env_name) for name, env_name in env_names.items()}
        stats = self._stats_channel.get_and_reset_stats()
        self.last_step = EnvironmentStep(steps, self.worker_id, actions, stats)
        return self.last_step
