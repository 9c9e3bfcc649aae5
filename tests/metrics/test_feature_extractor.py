import re
from importlib.metadata import EntryPoint, EntryPoints
from pathlib import Path

import numpy as np
import pytest
from mlagents_envs.base_env import ActionSpec

from abcrl.config.human_like import HumanLike, Turn
from abcrl.costs.cost import DecisionBatch
from abcrl.errors import InputError
from abcrl.metrics import feature_extractor as extractor_module
from abcrl.metrics.bands import Band, Profile, compute_statistical_penalty, select_bands
from abcrl.metrics.feature_extractor import FeatureExtractor

ACTIONS = ActionSpec(2, (3, 2))
STICKS = [[0, 0], [0.05, 0], [0.5, 0], [-0.5, 0], [-0.5, 0]]
BUTTONS = [[0, 0], [0, 0], [1, 1], [2, 1], [2, 1]]


def extract_feature(name, events=None, **settings):
    events = events or {}
    extractor = FeatureExtractor(HumanLike(**settings), ACTIONS, events)
    episode_start = np.arange(5) == 0
    actions = np.array(STICKS, np.float32), np.array(BUTTONS)
    values = extractor.extract_features(
        DecisionBatch(np.zeros(5, np.int64), episode_start, *actions, events)
    )
    return values[:, extractor.names.index(name)].tolist() if name else (extractor, values)


def test_action_statistics_values():
    assert extract_feature("still") == [1, 1, 0, 0, 0]
    assert extract_feature("action_changes") == [0, 0, 1, 1, 0]
    assert extract_feature("share_0_2") == [0, 0, 0, 1, 1]
    assert extract_feature("illegal", illegal=[{0: 1, 1: 1}, {0: 0, 1: 1}]) == [0, 0, 1, 0, 0]


def test_jerk_is_second_difference():
    jerk = extract_feature("jerk", costs={"jerk": {"continuous": [0]}})
    assert jerk == pytest.approx([0, 0.05, 0.4, 1.45, 1.0])


@pytest.mark.parametrize("axis", [{"branch": 0}, {"continuous": 0}])
def test_axis_shaking_on_branch_and_axis(axis):
    strafe = extract_feature("strafe", costs={"strafe": {"type": "axis_shaking", **axis}})
    assert strafe == pytest.approx([0, 0, 0, 1 / 7, 1 / 7])


@pytest.mark.parametrize(
    ("per", "expected"), [(None, [0.4, 0.6, 0.5, 5]), (10, [0.2, 0.3, 0.5, 0.5])]
)
def test_summarise_episodes_averages_counts_and_sums_amounts(per, expected):
    events = {"on_ground": np.arange(5) < 3, "coins": np.full(5, 0.1)}
    extractor, values = extract_feature(None, events)
    feature_values = dict(
        zip(extractor.names, extractor.summarise_episodes(values.sum(0)[None], per)[0], strict=True)
    )
    names = ["still", "on_ground", "coins", "time_spent"]
    assert [feature_values[name] for name in names] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"turn": Turn(branch=2, degrees=[1, -1])}, r"turn.branch is 2.*branch: 1, continuous: 0"),
        ({"turn": Turn(continuous=2, degrees=[9])}, r"turn.continuous is 2.*continuous: 1"),
        ({"turn": Turn(branch=0, degrees=[1, -1])}, r"turn.degrees has 2 numbers.*Give 3"),
        ({"costs": {"jerks": {}}}, r"costs.jerks.*action_changes, axis_shaking, jerk"),
        ({"costs": {"jerk": {"continuous": [5]}}}, r"costs.jerk.continuous.*\[0, 1\]"),
        ({"costs": {"still": {"type": "jerk"}}}, r"costs.still: a feature has that name"),
        ({"illegal": [{1: 2}]}, r"illegal has \{1: 2\}"),
    ],
)
def test_invalid_settings_name_key_and_choices(settings, message):
    with pytest.raises(InputError, match=message):
        FeatureExtractor(HumanLike(**settings), ACTIONS)


def test_documented_cost_plugin_loads(tmp_path, monkeypatch):
    documentation = (Path(__file__).parents[2] / "docs/metrics.md").read_text("utf-8")
    (tmp_path / "my_costs.py").write_text(re.search(r"```python\n(.*?)```", documentation, re.S)[1])
    monkeypatch.syspath_prepend(tmp_path)
    points = EntryPoints([EntryPoint("mashing", "my_costs:Mashing", "abcrl.costs")])
    monkeypatch.setattr(extractor_module, "entry_points", lambda group: points)
    assert extract_feature("mashing", costs={"mashing": {"branch": 1}}) == [0, 0, 1, 0, 0]


def test_statistical_penalty_is_quadratic_outside_band():
    feature_values = np.array([[8], [10], [12], [13], [7], [14], [6]])
    assert compute_statistical_penalty(feature_values, [Band(10, 2)]).tolist() == [
        0,
        0,
        0,
        1,
        1,
        4,
        4,
    ]


def test_statistical_penalty_weights_are_inverse_to_means():
    feature_values = np.array([[13, 5], [10, 8], [13, 8]])
    assert compute_statistical_penalty(feature_values, [Band(10, 2), Band(5, 2)]).tolist() == [
        1,
        2,
        3,
    ]


def test_select_bands_rejects_feature_missing_from_profile():
    profile = Profile(source="test", features={"still": Band(0, 1), "time_spent": Band(9, 1)})
    measured = ["still", "time_spent", "shaking"]
    assert list(select_bands(profile, HumanLike(), measured)) == ["still"]
    with pytest.raises(InputError, match=r"'shaking'.*still, time_spent"):
        select_bands(profile, HumanLike(humans="x", features=["shaking"]), measured)
