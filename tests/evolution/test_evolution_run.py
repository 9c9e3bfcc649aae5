import json

import attr
import numpy as np
import pytest

from abcrl.config.evolution import EvolutionConfig
from abcrl.config.human_like import ControlSettings, HumanLike, Method
from abcrl.errors import InputError
from abcrl.evolution.run import evolve_brain
from abcrl.metrics.bands import compute_band_distance
from abcrl.metrics.curves import CUMULATIVE_REWARD_TAG, read_curves
from abcrl.onnx_models.contract import validate_brain
from abcrl.play.brain_evaluator import evaluate_brain

FREE = HumanLike(humans="abcrl:platformer-free")
SHORT = EvolutionConfig(env="abcrl:platformer", iterations=12, human_like=FREE)
BANANA = EvolutionConfig(
    env="abcrl:banana+continuous+dial", iterations=4, population=4, max_decisions=60
)


def make_stop_callback(iteration):
    return lambda progress: progress.iteration < iteration


def test_evolve_penalty_reduces_band_distance_and_export_matches(tmp_path):
    distances = []
    for method in (Method.NONE, Method.ABC):
        humans = attr.evolve(FREE, method=method)
        settings = attr.evolve(SHORT, iterations=150, human_like=humans)
        result = evolve_brain(settings, tmp_path / method.value)
        episodes = evaluate_brain(tmp_path / method.value, SHORT.env, episodes=1, areas=1)
        metric_values = {name: values[0] for name, values in episodes.features(3000).items()}
        assert episodes.scores[0] == pytest.approx(result.progress.score, abs=0.05)
        assert metric_values == pytest.approx(result.metric_values)
        assert result.progress.score > 3000
        banded = np.array([metric_values[name] for name in result.bands])
        distances.append(compute_band_distance(banded, list(result.bands.values())).sum())
    assert distances[1] < distances[0] / 2
    card = validate_brain(result.brain).card
    assert (card.score, len(card.profile.features)) == (result.progress.score, 8)


def test_evolve_learns_gymnasium_game(tmp_path):
    evolve_brain(EvolutionConfig(env="gym:CartPole-v1", iterations=8, max_decisions=150), tmp_path)
    assert evaluate_brain(tmp_path, "gym:CartPole-v1", episodes=8, areas=8).scores.mean() > 100


@pytest.mark.parametrize("settings", [SHORT, BANANA])
def test_evolve_resume_matches_uninterrupted_run(settings, tmp_path):
    uninterrupted = evolve_brain(settings, tmp_path / "whole")
    assert (
        evolve_brain(
            settings, tmp_path / "cut", on_iteration=make_stop_callback(2)
        ).progress.iteration
        == 2
    )
    resumed = evolve_brain(settings, tmp_path / "cut", resume=True)
    assert resumed.brain.read_bytes() == uninterrupted.brain.read_bytes()
    assert resumed.progress == uninterrupted.progress
    curve = read_curves(resumed.brain.with_suffix(""))[CUMULATIVE_REWARD_TAG]
    assert list(curve.steps) == list(range(1, settings.iterations + 1))
    validate_brain(resumed.brain)


def test_evolve_existing_run_seed_mismatch_and_force(tmp_path):
    first = evolve_brain(SHORT, tmp_path).brain.read_bytes()
    with pytest.raises(InputError, match="--resume"):
        evolve_brain(SHORT, tmp_path)
    with pytest.raises(InputError, match="seed = 0, and now it is 1"):
        evolve_brain(attr.evolve(SHORT, seed=1), tmp_path, resume=True)
    assert (tmp_path / "Platformer.onnx").read_bytes() == first
    assert (
        evolve_brain(attr.evolve(SHORT, seed=1), tmp_path, force=True).brain.read_bytes() != first
    )
    assert len(list(tmp_path.glob("*/events.out.*"))) == 1


@pytest.mark.parametrize("kept_fraction", [0, 0.5, 0.99])
def test_evolve_corrupt_checkpoint_falls_back_to_previous(kept_fraction, tmp_path, caplog):
    uninterrupted = evolve_brain(SHORT, tmp_path).brain.read_bytes()
    latest, previous = (tmp_path / "Platformer" / f"population{s}.npz" for s in ("", "-before"))
    truncated = latest.read_bytes()[: int(kept_fraction * latest.stat().st_size)]
    latest.write_bytes(truncated)
    assert evolve_brain(SHORT, tmp_path, resume=True).brain.read_bytes() == uninterrupted
    assert "population.npz is damaged" in caplog.text

    latest.write_bytes(truncated), previous.write_bytes(truncated)
    with pytest.raises(InputError, match="no valid checkpoint"):
        evolve_brain(SHORT, tmp_path, resume=True)
    assert (tmp_path / "Platformer.onnx").read_bytes() == uninterrupted


def test_evolve_rejects_newer_checkpoint_format(tmp_path):
    (tmp_path / "Platformer").mkdir()
    np.savez(tmp_path / "Platformer" / "population.npz", format=2)
    with pytest.raises(InputError, match=r"population\.npz: has format 2"):
        evolve_brain(SHORT, tmp_path, resume=True)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"env": "abcrl:banana+camera"}, "needs vectors"),
        ({"behavior": "Platfromer"}, "Did you mean Platformer"),
        ({"human_like": HumanLike(humans="nobody.yaml")}, "nobody.yaml"),
    ],
)
def test_evolve_invalid_settings_write_nothing(changes, message, tmp_path):
    with pytest.raises(InputError, match=message):
        evolve_brain(attr.evolve(SHORT, **changes), tmp_path)
    assert not any(tmp_path.iterdir())


def test_evolve_resumes_checkpoint_with_fewer_features_and_config_keys(tmp_path):
    """Version 0.4.1 had neither the feature `held_NAME` nor the config key `hold`."""
    controls = {"jump": ControlSettings(branch=0, presses_per_minute=6)}
    settings = attr.evolve(SHORT, human_like=attr.evolve(FREE, controls=controls))
    expected = evolve_brain(settings, tmp_path / "uninterrupted")
    evolve_brain(settings, tmp_path / "old", on_iteration=make_stop_callback(2))
    path = tmp_path / "old/Platformer/population.npz"
    with np.load(path) as archive:
        saved = dict(archive)
    identity = json.loads(saved["identity"].item())
    saved["totals"] = np.delete(saved["totals"], identity["features"].index("held_jump"), axis=-1)
    identity["features"].remove("held_jump")
    del identity["human_like.controls"]["jump"]["hold"]
    np.savez(path, **saved | {"identity": json.dumps(identity)})

    changed = {"jump": attr.evolve(controls["jump"], hold=True)}
    with pytest.raises(InputError, match=r"human_like\.controls"):
        other_settings = attr.evolve(SHORT, human_like=attr.evolve(FREE, controls=changed))
        evolve_brain(other_settings, tmp_path / "old", resume=True)
    resumed = evolve_brain(settings, tmp_path / "old", resume=True)
    assert resumed.brain.read_bytes() == expected.brain.read_bytes()
