"""Checks that a behavior's sensors and actions are the same in every worker and after a restart."""

from weakref import WeakKeyDictionary

import numpy as np

from abcrl.errors import InputError
from abcrl.plugin.env_worker import EnvWorker


class BehaviorSpecValidator:
    def __init__(self) -> None:
        self._expected_specs: dict[str, str] = {}
        self._validated_counts: WeakKeyDictionary[EnvWorker, int] = WeakKeyDictionary()

    def validate_specs(self, worker: EnvWorker) -> None:
        """Compare each behavior in `worker.last_step` with the first one seen under its name."""
        steps = worker.last_step.current_all_step_result
        if self._validated_counts.get(worker) == len(steps):
            return
        self._validated_counts[worker] = len(steps)
        for name, (decisions, _) in steps.items():
            action_spec = worker.env.behavior_specs[worker.get_behavior_names()[name]].action_spec
            sensors = ", ".join(
                f"{list(observation.shape[1:])}{' as PNG' if observation.dtype == np.uint8 else ''}"
                for observation in decisions.obs
            )
            actual = (
                f"the sensors {sensors}, {action_spec.continuous_size} continuous actions "
                f"and the branches {list(action_spec.discrete_branches)}"
            )
            if (expected := self._expected_specs.setdefault(name, actual)) != actual:
                raise InputError(
                    f"{name} began with {expected}, and now has {actual}. "
                    "Undo the change and pass --resume, or start a new run."
                )
