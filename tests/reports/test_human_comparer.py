import shlex

import numpy as np

from abcrl.games.banana.game import Banana
from abcrl.humans.recorder import Recorder
from abcrl.play.overrides import ConditioningOverrides
from abcrl.reports.evaluation import evaluate_brains
from abcrl.reports.export_instructions import build_export_instructions
from onnx_models.toy_brains import make_toy_brain, save_model
from reports.pointing_players import make_player_brain


def test_occupancy_map_uses_recorded_poses(tmp_path):
    game = Banana()
    game.reset()
    [(behavior, spec)] = game.behavior_specs.items()
    rng = np.random.default_rng(0)
    with Recorder(tmp_path / "random.demo", game, "abcrl:banana", "a script") as recorder:
        for _ in range(500):
            actions = spec.action_spec.empty_action(game.agents_per_area)
            actions.discrete[:] = 1, rng.integers(3)
            game.set_actions(behavior, actions)
            game.step()
            recorder.record_step(actions)
    # It always drives forward, and so stays against a wall.
    brain = make_toy_brain([(42,), (2,)], (3, 3), bias=[0, 20, 0, 20, 0, 0])
    paths = [save_model(brain, tmp_path / "Banana.onnx")]
    (result,) = evaluate_brains(
        paths, "abcrl:banana", humans=str(tmp_path), areas=2, episodes=1, for_report=False
    ).results
    assert result.observations.axis_names == []
    occupancy = result.observations.occupancy
    people, bot = (np.array(grid)[2:-2, 2:-2].sum() for grid in (occupancy.people, occupancy.bot))
    assert bot < 0.3 and bot < people


def test_export_instructions_include_persona(tmp_path):
    brain = save_model(make_player_brain(["a b", "c"]), tmp_path / "Bot.onnx")
    sliders = ConditioningOverrides(persona="A B")
    (result,) = evaluate_brains(
        [brain], "abcrl:pointing", sliders=sliders, areas=1, episodes=1, for_report=False
    ).results
    instructions = build_export_instructions(result)
    assert shlex.split(instructions.standalone_command)[-2:] == ["--persona", "a b"]
    assert ("Persona", "a b") in instructions.component_fields
