"""Two scripted players answer the cue equally well, and differ in an idle key and axis."""

from pathlib import Path

import numpy as np
import pytest
import torch
from mlagents_envs.base_env import ActionSpec
from typer.testing import CliRunner

from abcrl.cli import app
from abcrl.onnx_models.conditioning_input import add_slider_inputs
from abcrl.training import behavior_training, checkpoints
from onnx_models.random_brains import get_actions, run_graph
from plugin.conftest import make_behavior_config
from plugin.cue_game import CAMERA, VECTOR, CueGame, Team
from plugin.recordings import write_recording

ACTIONS = ActionSpec(1, (2, 3))
IDLE_VALUES = {"calm": 0, "eager": 1}  # in the order of the personas' numbers
ERROR_RATE = 0.1
LSTM = {"network_settings": {"memory": {"sequence_length": 4, "memory_size": 16}}}
SELF_PLAY = {"self_play": {"save_steps": 400, "team_change": 800, "swap_steps": 200}}
POCA, VTRACE = {"trainer_type": "abc_poca"}, {"trainer_type": "abc_vtrace"}
CONSTANT_CUE = {"needs_memory": True, "is_cue_always_visible": True}
CASES = {  # the options of the team in the game and in the recordings, and changes to the config
    "masks": ({"is_masked": True}, {}, {}),
    "lstm": ({"needs_memory": True, "episode_length": 4}, {}, LSTM),
    "shared camera": ({"sensors": (VECTOR, CAMERA)}, {}, {}),
    "unshared camera": ({"sensors": (CAMERA, VECTOR)}, {"sensors": (VECTOR,)}, VTRACE),
    "teams": ({"group_size": 2}, {"group_size": 0}, POCA | SELF_PLAY),
    "skill": (CONSTANT_CUE, {}, POCA | {"human_like": {"skill": {"reaction_ms": [0, 200]}}}),
    "no rewards": ({}, {"reward_function": lambda _: 0.0}, VTRACE),
    "endless": ({"episode_length": 0}, {}, {}),
}


def record_players(names=IDLE_VALUES, **team_options):
    for name in names:
        team = Team(actions=ACTIONS, agent_count=1, **team_options)
        write_recording(f"Demos/{name}/play.demo", team, 600, IDLE_VALUES[name], ERROR_RATE)


def make_config(human_like=None, **changes):
    human_like = {"humans": "Demos", "decisions_per_second": 10} | (human_like or {})
    changes |= {"max_steps": 1500, "hyperparameters": {"learning_rate": 3e-4}}
    behavior = make_behavior_config(Team(actions=ACTIONS), human_like, **changes)
    return {"behaviors": {"Bot": behavior}}


def play_persona(brain, team, number):
    """An episode's accuracy at dial 1, and the means of the axis and of the idle key."""
    team.agent_count, observations, cues = 200, [], []
    CueGame(team).reset()
    for _ in range(team.episode_length or 20):
        observations.append([v / 255 if v.ndim == 4 else v for v in team.steps[0].obs])
        cues.append(team.cue.copy())
        team.step(ACTIONS.empty_action(team.agent_count))
    outputs = run_graph(add_slider_inputs(brain), observations, dial=1, persona=number)
    actions = get_actions(outputs, kind="")
    return np.mean(actions[..., 1] == cues), actions[..., [0, 2]].mean((0, 1))


@pytest.mark.parametrize("case", CASES)
def test_personas_stay_distinct_in_exported_brain(run_learn, case):
    options, recorded_options, changes = CASES[case]
    record_players(**options | recorded_options)
    team_ids = range(1 + ("self_play" in changes))
    teams = {f"Bot?team={index}": Team(actions=ACTIONS, **options) for index in team_ids}
    brain = run_learn(make_config(**changes), CueGame(teams)).load_brain()
    assert [persona.name for persona in brain.card.personas] == list(IDLE_VALUES)
    assert {persona.has_human_score for persona in brain.card.personas} == {case != "no rewards"}
    for number, idle_value in enumerate(IDLE_VALUES.values(), 1):
        accuracy, idle_means = play_persona(brain, teams["Bot?team=0"], number)
        assert accuracy > 1 - 2 * ERROR_RATE
        assert idle_means == pytest.approx(abs(idle_value - ERROR_RATE), abs=0.12)


def test_saved_profile_keeps_personas_distinct(run_learn):
    record_players()
    result = CliRunner().invoke(app, ["profile", "Demos", "--output", "players.yaml"])
    assert result.exit_code == 0, result.output
    team = Team(actions=ACTIONS)
    brain = run_learn(make_config({"humans": "players.yaml"}), CueGame(team)).load_brain()
    for number, idle_value in enumerate(IDLE_VALUES.values(), 1):
        assert play_persona(brain, team, number)[1] == pytest.approx(
            abs(idle_value - ERROR_RATE), abs=0.12
        )


def test_resume_clones_again_only_if_recordings_changed(run_learn, monkeypatch):
    clone_calls, config = [], make_config()

    def count_and_clone(*arguments, clone_policy=behavior_training.clone_policy):
        clone_calls.append(clone_policy(*arguments))

    def train_to(max_steps, *flags):
        config["behaviors"]["Bot"]["max_steps"] = max_steps
        run = run_learn(config, CueGame(Team(actions=ACTIONS)), *flags)
        saved = checkpoints.read_checkpoint(Path("results/run/Bot/checkpoint.pt"))
        return run, saved["abcrl"]["reference"]["weights"]

    monkeypatch.setattr(behavior_training, "clone_policy", count_and_clone)
    record_players(["eager"])
    _, first = train_to(300)
    _, resumed = train_to(600, "--resume")
    assert len(clone_calls) == 1
    torch.testing.assert_close(resumed, first)

    record_players(["calm"])
    run, _ = train_to(900, "--resume")
    assert len(clone_calls) == 2
    assert [persona.name for persona in run.load_brain().card.personas] == list(IDLE_VALUES)
