"""What the log, the card and TensorBoard claim at the end of real training runs."""

import re

import pytest
import torch

from abcrl.algorithms.ppo import Ppo
from abcrl.specs.sensors import make_cost_sensor
from plugin.conftest import make_behavior_config
from plugin.cue_game import VECTOR, CueGame, Team

FROZEN = {"learning_rate": 1e-12, "learning_rate_schedule": "constant"}
SHARE_PATTERN = "keeps (?!learning_rate_schedule)"


def find_number(pattern, text):
    match = re.search(pattern.replace("NUMBER", r"(-?[\d.]+\d|\d)"), text)
    assert match, text
    return float(match[1])


@pytest.mark.parametrize(("episode_length", "scored_decisions"), [(10, 10), (80, 24), (0, 20)])
def test_verdict_reports_collapsed_fine_tune(
    train, caplog, monkeypatch, episode_length, scored_decisions
):
    """The first update is after 32 decisions per agent, so before an episode of 80 ends."""

    def reset_to_chance(learner, *arguments, original=Ppo.train_on_rollout):
        original(learner, *arguments)
        for parameter in learner.actor.action_model.parameters():
            if parameter.requires_grad:
                torch.nn.init.zeros_(parameter)

    train(Team(), run_id="base", human_like={"method": "none"}, max_steps=1500)
    monkeypatch.setattr(Ppo, "train_on_rollout", reset_to_chance)
    caplog.clear()
    max_steps = 8000 if episode_length == 80 else 3000
    hyperparameters = FROZEN | {"num_epoch": 1}
    run = train(
        Team(episode_length=episode_length),
        *("--initialize-from", "base"),
        hyperparameters=hyperparameters,
        max_steps=max_steps,
    )
    assert not re.search(SHARE_PATTERN, caplog.text)
    assert find_number("fell from NUMBER", caplog.text) > 0.8 * scored_decisions
    final_score = find_number("fell from .*? to NUMBER", caplog.text)
    assert final_score == pytest.approx(scored_decisions / 2, rel=0.3)
    assert run.load_brain().card.setting.dial <= 0.5


def test_verdict_gives_base_score_of_fine_tune_after_resume(train, caplog):
    base = train(Team(), run_id="base", human_like={"method": "none"}, max_steps=1500)
    train(Team(), "--initialize-from", "base", max_steps=600)
    caplog.clear()
    train(Team(), "--resume", max_steps=1800)
    assert "of the free score" in caplog.text
    base_score = find_number("Before fine-tuning it scored NUMBER", caplog.text)
    assert base_score == pytest.approx(base.get_curve()[-1], abs=0.7)


def test_verdict_gives_no_share_for_untrained_survival_policy(run_learn, caplog):
    """The first episodes to finish are the shortest, so they understate the untrained score."""
    settings = {
        "trainer_type": "abc_ppo",
        "max_steps": 20_000,
        "hyperparameters": FROZEN | {"num_epoch": 1},
        "network_settings": {"hidden_units": 8},
    }
    flags = ["--env", "gym:CartPole-v1", "--num-areas", "128"]
    run = run_learn({"behaviors": {"Bot": settings}}, None, *flags)
    assert not re.search(SHARE_PATTERN, caplog.text)
    assert "has not clearly risen" in caplog.text
    assert run.load_brain().card.setting.dial <= 0.5


def test_verdict_gives_no_share_in_self_play(run_learn, caplog):
    teams = {f"Bot?team={index}": Team(episode_length=3) for index in (0, 1)}
    config = make_behavior_config(Team(), self_play={"swap_steps": 200}, max_steps=600)
    run_learn({"behaviors": {"Bot": config}}, CueGame(teams))
    assert not re.search(SHARE_PATTERN, caplog.text)
    assert "In self-play" in caplog.text


@pytest.mark.parametrize("old_controls", [{}, {"fire": {"branch": 1}}], ids=["renamed", "moved"])
def test_verdict_does_not_claim_unmeasured_limit(train, caplog, old_controls):
    """A uniform random policy presses a two-action key 150 times a minute."""
    options = {"hyperparameters": FROZEN, "summary_freq": 100}
    train(Team(), human_like={"turn": None, "controls": old_controls}, max_steps=1600, **options)
    human_like = {"turn": None, "controls": {"fire": {"branch": 0, "presses_per_minute": 6}}}
    caplog.clear()
    card = train(Team(), "--resume", human_like=human_like, max_steps=1600, **options)
    card = card.load_brain().card
    assert "was met" not in caplog.text
    assert re.search("Not measured: .*presses_fire", caplog.text)
    assert "presses_fire" not in [metric.name for metric in card.measures]
    assert len(card.figures) == len(card.dial[0].figures) == len(card.measures)

    caplog.clear()
    run = train(Team(), "--resume", human_like=human_like, max_steps=1900, **options)
    card = run.load_brain().card
    column = [metric.name for metric in card.measures].index("presses_fire")
    assert card.dial[0].figures[column] > 100
    assert "Missed: presses_fire" in caplog.text


class ScaledCostTeam(Team):
    """Reports a cost of `cost_scale` at every second decision."""

    cost_scale = 1

    def get_observations(self, rows):
        obs = super().get_observations(rows)
        obs[-1][:, 0] = self.cost_scale * (self.episode_step[rows] % 2)
        return obs


def test_tensorboard_cost_weight_is_per_unit_of_cost(train):
    weights = []
    for scale in (1, 64):
        team = ScaledCostTeam((VECTOR, make_cost_sensor(["bump"])), agent_count=64)
        team.cost_scale = scale
        run = train(
            team,
            run_id=str(scale),
            human_like={"turn": None, "costs": {"bump": {"limit": 0.01 * scale}}},
            hyperparameters=FROZEN | {"buffer_size": 2048, "batch_size": 2048, "num_epoch": 1},
            max_steps=7000,
        )
        weights.append(run.get_curve("Weights/bump")[-1])
    assert weights[0] > 0
    assert weights[1] == pytest.approx(weights[0] / 64, rel=0.05)


def test_log_warns_when_buffer_cannot_fill(train, caplog):
    warnings = []
    for max_steps, flags in ((200, []), (600, ["--resume"]), (700, ["--resume"])):
        caplog.clear()
        train(Team(), *flags, max_steps=max_steps)
        warnings.append("can never fill buffer_size (256)" in caplog.text)
    assert warnings == [True, False, True]


def test_tensorboard_omits_best_score_until_measured(train):
    """The first episodes end at step 80, so the summary at step 50 has no scores."""
    assert min(train(Team(), max_steps=200, summary_freq=50).get_curve("Weights/V_max")) > 0
