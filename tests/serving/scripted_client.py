"""A game that connects to a server, and runs a test's functions between its steps."""

from contextlib import suppress

import numpy as np

from abcrl.games.trainer_client import play_for_trainer
from onnx_models.toy_brains import make_toy_brain, save_model
from play.scheduled_game import AgentSchedule, ScheduledGame


class Disconnect(Exception):
    pass


def make_constant_model(action, **options):
    return make_toy_brain(bias=99 * np.eye(3)[action], **options)


class ScriptedClient(ScheduledGame):
    """Runs `script[n]` before step n, and disconnects after the last of them."""

    def __init__(self, port, script, *schedules, spec=None):
        super().__init__(*schedules or [AgentSchedule(1000)], spec=spec)
        self._script = script
        with suppress(Disconnect):
            play_for_trainer(lambda **_: self, port, timeout_seconds=30)

    def step(self):
        self._script.get(self._now, lambda: None)()
        if self._now == max(self._script):
            raise Disconnect
        super().step()


def replace_brain(server, path, model):
    save_model(model, path)
    for _ in range(2):
        server.brains.reload_changed(server.log)
