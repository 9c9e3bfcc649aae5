"""GAIL and cloning, and the example configs that ML-Agents ships."""

from pathlib import Path

import numpy as np
import pytest
import yaml
from mlagents_envs.base_env import ActionSpec

from abcrl.config.overrides import merge_sections
from abcrl.specs.sensors import SLIDER_SENSORS
from plugin.cue_game import (
    BUFFER,
    CAMERA,
    CONTINUOUS,
    DISCRETE,
    GOAL,
    GRID,
    HYBRID,
    RAYS,
    VECTOR,
    CueGame,
    Team,
    make_turn_config,
)
from plugin.recordings import write_recording

ZERO_STRENGTH = {"strength": 0}
CLONING = {
    "behavioral_cloning": {"demo_path": "play.demo"},
    "reward_signals": {"extrinsic": ZERO_STRENGTH},
}
GAIL = {"demo_path": "play.demo", "use_actions": True, "gamma": 0.1, "learning_rate": 0.01}


@pytest.mark.parametrize(
    ("settings", "actions", "recorded_sensors", "scene_sensors"),
    [
        (CLONING, DISCRETE, (), SLIDER_SENSORS),
        (CLONING, CONTINUOUS, SLIDER_SENSORS, ()),
        (
            {"reward_signals": {"extrinsic": ZERO_STRENGTH, "gail": GAIL}},
            DISCRETE,
            (),
            SLIDER_SENSORS,
        ),
        (
            {"reward_signals": {"extrinsic": ZERO_STRENGTH, "gail": GAIL}},
            DISCRETE,
            SLIDER_SENSORS,
            (),
        ),
    ],
)
def test_imitation_learns_without_extrinsic_reward(
    train, settings, actions, recorded_sensors, scene_sensors
):
    """Cues do not repeat, so actions paired one step late would carry no information."""
    write_recording("play.demo", Team((VECTOR, *recorded_sensors), actions, agent_count=1))
    run = train(Team((VECTOR, *scene_sensors), actions), **settings)
    assert np.mean(run.get_curve()[-2:]) > 7.5


@pytest.mark.parametrize(
    ("trainer_type", "actions", "decisions"),
    [("abc_ppo", HYBRID, 1300), ("abc_poca", DISCRETE, 300), ("abc_vtrace", CONTINUOUS, 1300)],
)
def test_recordings_of_other_sensors_are_imitated(train, caplog, trainer_type, actions, decisions):
    """The scripted player never turns, and was recorded with other sensors."""
    write_recording("play.demo", Team((RAYS,), actions, agent_count=1), decisions)
    human_like = {"humans": "play.demo", "decisions_per_second": 10}
    run = train(
        Team(actions=actions), trainer_type=trainer_type, human_like=human_like, max_steps=2000
    )
    assert ("the likeness will be rough" in caplog.text) == (decisions < 1200)
    card = run.load_brain().card
    assert "vector is not used" in caplog.text
    assert card.dial[-1].shaking < 0.02
    assert run.get_curve("Policy/Judge Accuracy")[-1] < 0.7
    assert (card.profile.tracks, bool(card.profile.fingerprints)) == ([], True)


BALL, WALKER = Team(actions=CONTINUOUS), Team((RAYS, VECTOR), ActionSpec(9, ()))
EXAMPLES = {
    "3DBall": BALL,
    "3DBallHard": BALL,
    "Visual3DBall": Team((CAMERA,), CONTINUOUS),
    "Crawler": WALKER,
    "Walker": WALKER,
    "Worm": WALKER,
    "GridFoodCollector": Team((GRID,), HYBRID),
    "VisualFoodCollector": Team((CAMERA, VECTOR), HYBRID),
    "GridWorld": Team((CAMERA, GOAL), is_masked=True),
    "Match3SimpleHeuristic": Team((GRID,), ActionSpec(0, (2, 60)), is_masked=True),
    "Match3SmartHeuristic": Team((GRID,), ActionSpec(0, (2, 60)), is_masked=True),
    "Sorter": Team((BUFFER, RAYS, VECTOR)),
}


@pytest.mark.parametrize("directory", ["ppo", "poca", "imitation"])
def test_example_configs_train(run_learn, reference_data, directory):
    """Each config is shortened to two updates, on a buffer of one small batch."""
    paths = sorted((reference_data / "configs" / directory).glob("*.yaml"))
    assert paths
    for path in paths:
        config, teams = yaml.safe_load(path.read_bytes()), {}
        for name, behavior_config in config["behaviors"].items():
            behavior_config = merge_sections(config.get("default_settings", {}), behavior_config)
            team = EXAMPLES.get(name, Team((RAYS, VECTOR), group_size=2 * (directory == "poca")))
            team_ids = {"SoccerTwos": [0, 1], "Striker": [1]}.get(name, [0])
            teams |= {
                f"{name}?team={index}": Team(**vars(team) | {"action_log": []})
                for index in team_ids
            }
            small = {"batch_size": 64, "buffer_size": 64}
            changes = {
                "trainer_type": f"abc_{behavior_config['trainer_type']}",
                "hyperparameters": {
                    "human_like": {"turn": make_turn_config(team.actions)},
                    **small,
                },
                "max_steps": 200,
                "summary_freq": 200,
            }
            if "self_play" in behavior_config:
                changes["self_play"] = {"team_change": 120}
            config["behaviors"][name] = merge_sections(behavior_config, changes)
            for imitation in (
                behavior_config.get("behavioral_cloning"),
                behavior_config["reward_signals"].get("gail"),
            ):
                if imitation and not Path(imitation["demo_path"]).exists():
                    player = Team(team.sensors, team.actions, agent_count=1)
                    write_recording(imitation["demo_path"], player, 70)
        run = run_learn(config, CueGame(teams), run_id=path.stem)
        for name in config["behaviors"]:
            assert run.load_brain(name).card.steps > 200, path.name
            assert run.get_curve("Losses/Value Loss", name)[0] > 0, path.name
