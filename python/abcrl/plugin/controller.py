"""ML-Agents' training loop, with batched agent managers and loss-free start-up and shutdown."""

import threading
from collections.abc import Callable
from pathlib import Path

from mlagents.trainers.agent_processor import AgentManager
from mlagents.trainers.behavior_id_utils import BehaviorIdentifiers
from mlagents.trainers.trainer import Trainer, TrainerFactory
from mlagents.trainers.trainer_controller import TrainerController
from mlagents_envs.timers import hierarchical_timer

from abcrl.errors import InputError
from abcrl.onnx_models.naming import validate_behavior_name
from abcrl.plugin.env_manager import InProcessEnvManager
from abcrl.plugin.stop_signals import ignore_stop_signals
from abcrl.plugin.trainer import AbcTrainer
from abcrl.policy.networks import use_training_device
from abcrl.training.status import save_status


class AbcTrainerController(TrainerController):
    def __init__(
        self, factory: TrainerFactory, run_id: str, seed: int, on_start: Callable[[], None]
    ) -> None:
        """`on_start` is called once every behavior of the first step is ready to train."""
        super().__init__(
            factory, factory.output_path, run_id, factory.param_manager, factory.train_model, seed
        )
        self._on_start = on_start
        self._errors: list[Exception] = []
        self._last_checked_step_count = -1
        self._finished_trainers: set[Trainer] = set()
        self._pending_saves: set[Trainer] = set()
        self._is_interrupted = False
        self.has_started = False

    def interrupt(self) -> None:
        """Stop and save. Also sets a flag, since a finalizer or library may swallow the error."""
        self._is_interrupted = True
        raise KeyboardInterrupt

    def advance(self, env_manager: InProcessEnvManager) -> int:
        if self._is_interrupted:
            raise KeyboardInterrupt
        if self._errors:
            raise self._errors[0]
        step_count = super().advance(env_manager)
        self._save_unthreaded_trainers()
        return step_count

    def request_save(self) -> None:
        """Save without ending the run. A threaded trainer saves in its thread, between updates."""
        if self.train_model:
            self._pending_saves.update(self.trainers.values())
            self._save_unthreaded_trainers()

    def reset_env_if_ready(self, env: InProcessEnvManager) -> None:
        """Skip the check while no step count has changed, as no lesson or team can change then."""
        step_count = sum(trainer.get_step for trainer in self.trainers.values())
        if step_count != self._last_checked_step_count or self.trainer_threads:
            self._last_checked_step_count = step_count
            lesson_numbers = self.param_manager.get_current_lesson_number()
            super().reset_env_if_ready(env)
            if lesson_numbers != self.param_manager.get_current_lesson_number():
                for trainer in self._get_abc_trainers():
                    trainer.begin_lesson()

    def trainer_update_func(self, trainer: Trainer) -> None:
        """Run a threaded trainer, and pass its error to the main loop, which would otherwise hang.

        After an error the queues are drained, so that the main loop never blocks on a full one.
        """
        try:
            with use_training_device():
                while not self.kill_trainers:
                    with hierarchical_timer("trainer_advance"):
                        trainer.advance()
                    self._save_if_pending(trainer)
        except Exception as error:
            self._errors.append(error)
            while not self.kill_trainers:
                for queue in trainer.trajectory_queues:
                    while not queue.empty():
                        queue.get_nowait()
                threading.Event().wait(0.01)

    def _create_trainers_and_managers(
        self, env_manager: InProcessEnvManager, behavior_ids: set[str]
    ) -> None:
        for behavior_id in sorted(behavior_ids):  # a fixed order makes seeded runs reproducible
            self._create_trainer_and_manager(env_manager, behavior_id)
        if behavior_ids and not self.has_started:
            self.has_started = True
            if self.train_model and not self._not_done_training():
                self.logger.info("This run has reached its max_steps. Raise it to train further.")
            elif self.train_model:
                self._on_start()
                for trainer in self._get_abc_trainers():
                    trainer.save_initial_checkpoint()

    def _create_trainer_and_manager(
        self, env_manager: InProcessEnvManager, behavior_id: str
    ) -> None:
        """Register a trainer only after its checkpoint has loaded, since exit saves all of them."""
        identifiers = BehaviorIdentifiers.from_name_behavior_id(behavior_id)
        name = identifiers.brain_name
        validate_behavior_name(name)
        is_new = name not in self.trainers
        trainer = self.trainer_factory.generate(name) if is_new else self.trainers[name]
        inner_trainer = _unwrap_trainer(trainer)
        if isinstance(inner_trainer, AbcTrainer):
            inner_trainer.initial_events = env_manager.get_initial_events()
            inner_trainer.game_settings = env_manager.get_game_settings()
        scene_spec = env_manager.training_behaviors[behavior_id]
        policy = trainer.create_policy(identifiers, scene_spec)
        trainer.add_policy(identifiers, policy)
        self.trainers[name] = trainer

        if isinstance(inner_trainer, AbcTrainer):
            manager = inner_trainer.create_agent_manager(policy, behavior_id, scene_spec)
        else:
            time_horizon = trainer.parameters.time_horizon
            manager = AgentManager(
                policy, behavior_id, trainer.stats_reporter, time_horizon, trainer.threaded
            )
        env_manager.set_agent_manager(behavior_id, manager)
        env_manager.set_policy(behavior_id, policy)
        trainer.publish_policy_queue(manager.policy_queue)
        trainer.subscribe_trajectory_queue(manager.trajectory_queue)
        if is_new and trainer.threaded:
            thread = threading.Thread(target=self.trainer_update_func, args=(trainer,), daemon=True)
            self.trainer_threads.append(thread)
            thread.start()

    def _get_abc_trainers(self) -> list[AbcTrainer]:
        trainers = map(_unwrap_trainer, self.trainers.values())
        return [trainer for trainer in trainers if isinstance(trainer, AbcTrainer)]

    def _save_unthreaded_trainers(self) -> None:
        for trainer in self.trainers.values():
            if not trainer.threaded:
                self._save_if_pending(trainer)

    def _save_if_pending(self, trainer: Trainer) -> None:
        """Save on request, or on reaching max_steps, since other behaviors may train for days."""
        is_finished = self.train_model and not trainer.should_still_train
        if is_finished and trainer not in self._finished_trainers:
            self._finished_trainers.add(trainer)
            if any(other.should_still_train for other in [*self.trainers.values()]):
                self._pending_saves.add(trainer)
        if trainer in self._pending_saves:
            self._pending_saves.remove(trainer)
            try:
                trainer.save_model()
                save_status(Path(self.output_path))
            except InputError as error:
                self.logger.warning(f"{error} Saving will be retried when the run ends.")

    def _save_models(self) -> None:
        """Save at exit, after running updates finish. A second signal cannot interrupt it."""
        ignore_stop_signals()
        self.kill_trainers = True
        for thread in self.trainer_threads:
            thread.join()
        if self.has_started:
            for trainer in self.trainers.values():
                try:
                    trainer.save_model()
                except InputError as error:  # the remaining behaviors must still be saved
                    self._errors.append(error)
            save_status(Path(self.output_path))
        if self._errors:
            raise self._errors[0]


def _unwrap_trainer(trainer: Trainer) -> Trainer:
    """The trainer that a self-play `GhostTrainer` wraps, or else `trainer` itself."""
    return getattr(trainer, "trainer", trainer)
