"""An environment manager that steps games from this process, so no subprocess can be orphaned."""

import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import partial
from typing import Any

import numpy as np
from mlagents.trainers.action_info import ActionInfo
from mlagents.trainers.env_manager import EnvironmentStep, EnvManager
from mlagents.trainers.settings import RunOptions
from mlagents_envs.base_env import BehaviorSpec
from mlagents_envs.exception import (
    UnityCommunicationException,
    UnityCommunicatorStoppedException,
    UnityEnvironmentException,
    UnityTimeOutException,
)
from mlagents_envs.logging_util import get_logger

from abcrl.config.human_like import HumanLike
from abcrl.games.catalog import get_game_settings, is_in_process
from abcrl.games.unity import UnityGame
from abcrl.plugin.agent_manager import BatchedAgentManager
from abcrl.plugin.env_worker import EnvWorker
from abcrl.plugin.spec_validator import BehaviorSpecValidator

logger = get_logger(__name__)
_POLL_SECONDS = 0.1  # on Windows, Ctrl-C does not interrupt a blocking wait
_DISCONNECT_ERRORS = (
    UnityCommunicationException,
    UnityCommunicatorStoppedException,
    UnityEnvironmentException,
    UnityTimeOutException,
)


class InProcessEnvManager(EnvManager):
    """Steps in-process games sequentially, and several Unity builds asynchronously in threads."""

    def __init__(
        self, options: RunOptions, seed: int, area_count: int, on_editor_stop: Callable[[], None]
    ) -> None:
        super().__init__()
        self._on_editor_stop = on_editor_stop
        self._spec_validator = BehaviorSpecValidator()
        self._settings = settings = options.env_settings
        self._create_worker = partial(EnvWorker, options, seed, area_count)
        self._is_sequential = settings.num_envs == 1 or is_in_process(settings.env_path)
        self._executor = ThreadPoolExecutor(settings.num_envs)
        self._workers: list[EnvWorker] = []
        self._pending_steps: dict[int, Future[EnvironmentStep]] = {}
        self._restart_times: list[list[float]] = [[] for _ in range(settings.num_envs)]
        self._parameters: dict[str, Any] = {}
        self.first_step_infos: list[EnvironmentStep] = []

    @property
    def training_behaviors(self) -> dict[str, BehaviorSpec]:
        return {
            name: worker.env.behavior_specs[env_name]
            for worker in self._workers
            for name, env_name in worker.get_behavior_names().items()
        }

    def get_initial_events(self) -> dict[str, np.ndarray]:
        """A sample of a built-in game's events, which gives their names and dtypes."""
        return self._workers[0].get_events()

    def get_game_settings(self) -> HumanLike | None:
        return get_game_settings(self._workers[0].env)

    def set_env_parameters(self, config: dict[str, Any] | None = None) -> None:
        self._parameters = config or {}
        wait(self._pending_steps.values())  # side channels are not thread-safe
        for worker in self._workers:
            for name, sampler in self._parameters.items():
                sampler.apply(name, worker.parameter_channel)

    def close(self) -> None:
        for worker in self._workers:
            worker.env.close()
        self._executor.shutdown(wait=False)

    def _reset_env(self, config: dict[str, Any] | None = None) -> list[EnvironmentStep]:
        if not self._workers:
            self._launch_workers()
        self.set_env_parameters(config)
        self._pending_steps.clear()
        steps = []
        for worker in self._workers:
            try:
                steps.append(worker.reset())
            except _DISCONNECT_ERRORS as error:
                self._restart_worker(worker, error)
                return self._reset_env(config)
        return steps

    def _launch_workers(self) -> None:
        worker_ids = range(self._settings.num_envs)
        if self._is_sequential:
            self._workers.extend(map(self._create_worker, worker_ids))
            return
        futures = [self._executor.submit(self._create_worker, index) for index in worker_ids]
        try:
            pending = set(futures)
            while pending:
                completed, pending = wait(pending, _POLL_SECONDS)
                for future in completed:
                    future.result()
        finally:  # after Ctrl-C or one build's failure, cancel the builds that are still loading
            while wait(futures, _POLL_SECONDS).not_done:
                UnityGame.cancel_pending_connections()
            self._workers = [future.result() for future in futures if future.exception() is None]

    def _step(self) -> list[EnvironmentStep]:
        if not self._is_sequential:
            for worker in self._workers:
                if worker.worker_id not in self._pending_steps:
                    future = self._executor.submit(worker.step, self._select_actions(worker))
                    self._pending_steps[worker.worker_id] = future
            wait(self._pending_steps.values(), return_when=FIRST_COMPLETED)
        steps = []
        for worker in self._workers:
            try:
                if self._is_sequential:
                    steps.append(worker.step(self._select_actions(worker)))
                elif self._pending_steps[worker.worker_id].done():
                    steps.append(self._pending_steps.pop(worker.worker_id).result())
            except _DISCONNECT_ERRORS as error:
                self._restart_worker(worker, error)
                self.reset(self._parameters)
                steps, self.first_step_infos = self.first_step_infos, []
                break
        return steps

    def _select_actions(self, worker: EnvWorker) -> dict[str, ActionInfo]:
        actions = {}
        for name, (decisions, _) in worker.last_step.current_all_step_result.items():
            manager = self.agent_managers[name]
            # BatchedAgentManager also records the decision. Stock trainers act by their policy.
            source = manager if isinstance(manager, BatchedAgentManager) else self.policies[name]
            actions[name] = source.get_action(decisions, worker.worker_id)
        return actions

    def _process_step_infos(self, step_infos: list[EnvironmentStep]) -> int:
        for step_info in step_infos:
            worker = self._workers[step_info.worker_id]
            self._spec_validator.validate_specs(worker)
            for name, step_result in step_info.current_all_step_result.items():
                manager = self.agent_managers[name]
                if not isinstance(manager, BatchedAgentManager):
                    for steps in step_result:
                        steps.obs = [_convert_to_float(observation) for observation in steps.obs]
                elif events := worker.get_events():
                    event_table = np.array([*events.values()], np.float32).T
                    manager.record_events(worker.worker_id, event_table)
        return super()._process_step_infos(step_infos)

    def _restart_worker(self, worker: EnvWorker, error: Exception) -> None:
        """Reopen a disconnected game, or raise `error` beyond ML-Agents' restart limits."""
        settings, now = self._settings, time.monotonic()
        restart_times = self._restart_times[worker.worker_id]
        period = settings.restarts_rate_limit_period_s
        recent_restart_count = sum(now - restart_time < period for restart_time in restart_times)
        if 0 <= settings.max_lifetime_restarts <= len(restart_times) or (
            0 <= settings.restarts_rate_limit_n <= recent_restart_count
        ):
            raise error
        restart_times.append(now)
        worker.env.close()
        if settings.env_path is None:
            self._on_editor_stop()
            logger.warning(
                f"{error} Press Play within {settings.timeout_wait} s to continue, "
                "or Ctrl-C to end the run."
            )
        else:
            logger.warning(f"Restarting game {worker.worker_id} after: {error}")
        try:
            self._workers[worker.worker_id] = self._create_worker(worker.worker_id)
        except UnityTimeOutException:
            raise error from None  # if the editor was stopped, the run ends as after Ctrl-C


def _convert_to_float(observation: np.ndarray) -> np.ndarray:
    """Scale uint8 camera frames to [0, 1], which stock trainers require."""
    return observation / np.float32(255) if observation.dtype == np.uint8 else observation
