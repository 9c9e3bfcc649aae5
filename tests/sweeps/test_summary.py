from pathlib import Path

import pytest
from scipy import stats
from typer.testing import CliRunner

from abcrl.cli import app
from abcrl.sweeps.jobs import BehaviorResult, EvaluationConfig, Job, RunResult
from abcrl.sweeps.report import write_report
from abcrl.sweeps.runner import Run
from abcrl.sweeps.summary import Summary


def make_runs(variant, scores, shaking=0.2, **fields):
    evaluation = EvaluationConfig(seed=0, episodes=None, measures={})
    for seed, score in enumerate(scores):
        config = {"behaviors": {}}
        job = Job(
            game="g", variant=variant, seed=seed, config=config, evaluation=evaluation, name=""
        )
        behavior_result = BehaviorResult(
            figures={"score": score, "shaking": shaking}, rate_unit="a minute", **fields
        )
        result = RunResult(evaluation=evaluation, behaviors={"Bot": behavior_result})
        yield Run(job, Path("nowhere"), None if score is None else result)


def test_summary_student_intervals_and_baseline_ratios():
    scores = [8, 19, 27]
    summary = Summary(
        runs=[*make_runs("PPO", [10, 20, 30]), *make_runs("ABC", scores, 0.05)], baseline="PPO"
    )
    row = summary.as_dict()["rows"][1]
    low, high = stats.t.interval(0.95, 2, 18, stats.sem(scores))
    assert row["figures"]["score"] == pytest.approx({"mean": 18, "low": low, "high": high})
    assert row["relative"]["score"]["mean"] == pytest.approx(0.9)
    assert row["relative"]["shaking"]["mean"] == pytest.approx(0.25)
    assert summary.build_table()[2][:5] == ["g", "ABC", "3", "18.0 ± 23.7", "0.050 ± 0.000"]
    assert summary.build_table()[2][-1] == "25 ± 0"


def test_summary_excludes_failed_seed_from_ratio():
    summary = Summary(
        runs=[*make_runs("PPO", [10, 90]), *make_runs("ABC", [5, None])], baseline="PPO"
    )
    assert summary.rows[1].relative["score"] == (0.5, None)
    assert [failure.split(":")[0] for failure in summary.failures] == ["g, ABC, seed 1"]


def test_summary_omits_ratio_to_negative_score():
    summary = Summary(runs=[*make_runs("PPO", [-10]), *make_runs("ABC", [-20])], baseline="PPO")
    assert list(summary.rows[1].relative) == ["shaking"]


def test_report_escapes_variant_names(tmp_path):
    write_report(Summary(runs=[*make_runs("<b>|x", [1, None])], baseline=None), tmp_path)
    assert "<b>" not in (tmp_path / "report.html").read_text("utf-8")
    assert r"\<b\>\|x" in (tmp_path / "table.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("baseline", "fields"),
    [
        ([0.02, 0, 0], {}),
        ([0.02], {"score_margin": 0.03}),
        ([0.08, 0.09], {"score_margin": 0.03, "random_score": 0.08, "random_margin": 0.03}),
    ],
)
def test_summary_omits_ratio_near_zero(baseline, fields):
    all_runs = [
        *make_runs("PPO", baseline, **fields),
        *make_runs("ABC", [0] * len(baseline), **fields),
    ]
    summary = Summary(runs=all_runs, baseline="PPO")
    assert summary.build_table()[2][-2] == "–"


@pytest.mark.parametrize(
    ("scores", "leader", "expected_text"),
    [
        ([[10, 11, 12], [20, 21, 22], [1, 2, 3]], "B", "B leads with the highest score: 21.0"),
        ([[10, 20, 30], [12, 22, 32], [-9, -9, -9]], None, "vary too much to tell it from A."),
        ([[10], [20], [1]], None, "it takes two seeds or more"),
        ([[5, 5], [5, 5], [5, 5]], None, "No variant leads on score"),
    ],
)
def test_ranking_requires_significant_difference(scores, leader, expected_text):
    all_runs = [
        run
        for name, variant_scores in zip("ABC", scores, strict=True)
        for run in make_runs(name, variant_scores)
    ]
    summary = Summary(runs=all_runs, baseline=None)
    assert summary.as_dict()["leads"][0]["leader"] == leader
    assert expected_text in summary.markdown()


def test_ranking_prefers_least_shaking():
    summary = Summary(
        runs=[*make_runs("PPO", [9, 7]), *make_runs("ABC", [8, 7], 0.05)], baseline=None
    )
    assert [ranking["leader"] for ranking in summary.as_dict()["leads"]] == [None, "ABC"]


def test_ranking_skipped_for_different_lessons():
    all_runs = [
        *make_runs("A", [1, 1], lessons="size = 1"),
        *make_runs("B", [9, 9], lessons="size = 2"),
    ]
    assert "scored in different games" in Summary(runs=all_runs, baseline=None).markdown()


def test_summary_lists_each_seed_and_brain():
    summary = Summary(runs=[*make_runs("ABC", [8, 19])], baseline=None)
    brain = Path("nowhere", "Bot.onnx")
    assert f"- ABC, seed 1, score 19.0, shaking 0.200: `{brain}`" in summary.markdown()
    assert summary.as_dict()["rows"][0]["runs"][1]["brain"] == str(brain)


def test_sweep_cli_prints_unescaped_names(tmp_path, monkeypatch):
    summary = Summary(runs=[*make_runs("gym:herd:Herd*", [1, 2])], baseline=None)
    monkeypatch.setattr("abcrl.sweeps.sweep.run_sweep", lambda *_, **__: summary)
    printed = CliRunner().invoke(app, ["sweep", "s.yaml", "--output", str(tmp_path)]).stdout
    assert "| gym:herd:Herd* |" in printed
    assert "\\" not in printed


def test_summary_omits_ratio_with_uninformative_interval():
    """The ratio is 267%, and its interval over two seeds is more than ±1,000%."""
    all_runs = [*make_runs("PPO", [0.25, 0.35]), *make_runs("ABC", [1.1, 0.5])]
    summary = Summary(runs=all_runs, baseline="PPO")
    assert summary.build_table()[2][-2:] == ["–", "100 ± 0"]
    assert list(summary.as_dict()["rows"][1]["relative"]) == ["shaking"]
    assert "percentage of PPO's figure is left out" in summary.markdown()


@pytest.mark.parametrize("weak_scores", [[0.05, 0.06], [0.1, 1.5]])
def test_summary_warns_of_variant_near_random_score(weak_scores):
    fields = {"score_margin": 0.1, "random_score": 0.02, "random_margin": 0.1}
    all_runs = [
        *make_runs("PPO", [30, 31], **fields),
        *make_runs("Frozen", weak_scores, shaking=0.0, **fields),
    ]
    summary = Summary(runs=all_runs, baseline="PPO")
    warning = "Frozen does not score clearly more than random actions"
    assert warning in summary.markdown()
    assert "PPO does not score" not in summary.markdown()
    assert "Random actions score 0.0200" in summary.markdown()
    assert any(warning in note for note in summary.as_dict()["notes"])
    assert [ranking["leader"] for ranking in summary.as_dict()["leads"]] == ["PPO", None]


def test_summary_warns_of_single_seed_near_random_score():
    fields = {"score_margin": 0.3, "random_score": 0.0, "random_margin": 0.3}
    summary = Summary(runs=[*make_runs("ABC", [9, 0.2, 10, 11], **fields)], baseline=None)
    assert "ABC does not score clearly more than random actions with seed 1," in summary.markdown()
