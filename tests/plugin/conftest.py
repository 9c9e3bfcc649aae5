import signal
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml
from mlagents.trainers import learn
from mlagents.trainers.cli_utils import DetectDefault
from mlagents.trainers.settings import TrainerSettings
from mlagents.trainers.stats import StatsReporter, StatsWriter
from mlagents.trainers.training_status import GlobalTrainingStatus

from abcrl.config.overrides import merge_sections
from abcrl.onnx_models.contract import validate_brain
from abcrl.plugin import controller, env_worker
from plugin.cue_game import CueGame, make_turn_config


class CurveRecorder(StatsWriter):
    def __init__(self):
        self.values = defaultdict(list)

    def write_stats(self, category, values, step):
        for name, summary in values.items():
            self.values[category, name].append(summary.aggregated_value)


@dataclass
class Run:
    directory: Path
    game: CueGame
    trainers: dict
    curves: dict

    def get_curve(self, name="Environment/Cumulative Reward", behavior="Bot"):
        assert self.curves[behavior, name], f"{name} was never written"
        return self.curves[behavior, name]

    def load_brain(self, behavior="Bot"):
        return validate_brain(self.directory / f"{behavior}.onnx")

    @property
    def training(self):
        return controller._unwrap_trainer(self.trainers["Bot"]).training


def make_behavior_config(team, human_like=None, **changes):
    """A behavior's config that learns the cue game quickly, with `changes` merged in."""
    hyperparameters = {"batch_size": 64, "buffer_size": 256, "learning_rate": 0.01}
    if changes.get("trainer_type", "abc").startswith("abc"):
        hyperparameters["human_like"] = {
            "turn": make_turn_config(team.actions),
            **(human_like or {}),
        }
    base = {
        "trainer_type": "abc_ppo",
        "max_steps": 4000,
        "summary_freq": 500,
        "time_horizon": 8,
        "hyperparameters": hyperparameters,
        "network_settings": {"hidden_units": 16, "num_layers": 1},
        "reward_signals": {"extrinsic": {"gamma": 0.5}},
    }
    return merge_sections(base, changes)


@pytest.fixture
def run_learn(tmp_path, monkeypatch):
    """Runs `mlagents-learn` in this process, on `game` or, if that is None, on --env."""
    monkeypatch.chdir(tmp_path)
    handlers = {
        stop_signal: signal.getsignal(stop_signal)
        for stop_signal in (signal.SIGINT, signal.SIGTERM)
    }

    def run(config, game, *flags, run_id="run"):
        Path("config.yaml").write_text(yaml.dump(config))
        curves, trainers = CurveRecorder(), {}
        create_trainers = controller.AbcTrainerController._create_trainers_and_managers

        def record_trainers(self, *arguments):
            create_trainers(self, *arguments)
            trainers.update(self.trainers)

        with monkeypatch.context() as patch:
            patch.setattr(
                controller.AbcTrainerController, "_create_trainers_and_managers", record_trainers
            )
            if game is not None:
                patch.setattr(env_worker, "open_game", lambda *_, **__: game)
            patch.setattr(StatsReporter, "writers", [curves])
            patch.setattr(GlobalTrainingStatus, "saved_state", defaultdict(dict))
            patch.setattr(TrainerSettings, "default_override", None)
            patch.setattr(DetectDefault, "non_default_args", set())
            StatsReporter.stats_dict.clear()
            arguments = ["config.yaml", "--run-id", run_id, "--seed", "1", *flags]
            patch.setattr(sys, "argv", ["mlagents-learn", *arguments])
            try:
                learn.main()
            finally:
                for stop_signal, handler in handlers.items():
                    signal.signal(stop_signal, handler)
        return Run(tmp_path / "results" / run_id, game, trainers, curves.values)

    return run


@pytest.fixture
def train(run_learn):
    """Train `Bot` on a `Team`. Keyword arguments override its config."""

    def run(team, *flags, run_id="run", **changes):
        config = {"behaviors": {"Bot": make_behavior_config(team, **changes)}}
        return run_learn(config, CueGame(team), *flags, run_id=run_id)

    return run
