"""The curves of a sweep's report, as Matplotlib draws them."""

import numpy as np
import pytest

from abcrl.reports import plots
from abcrl.sweeps.report import write_report
from abcrl.sweeps.summary import Summary
from reports.event_files import write_events
from sweeps.test_summary import make_runs

STEPS = np.arange(1, 26) * 100
DIAL_RUN_VALUES = {
    "Environment/Score": 22,  # this and Costs/ are means over all dials
    "Costs/shaking": 0.13,
    "Costs/spinning": 0.01,
    "Controls/shaking": 0.045,
    "Dial/Score at 0": 40,
    "Dial/Score at 0.25": 36,
    "Dial/Score at 0.5": 20,
    "Dial/Score at 1": 4,
}


@pytest.fixture
def draw_report(tmp_path, monkeypatch):
    """Report one run that logged `points_by_tag`, and return its lines by panel title."""

    def draw(points_by_tag):
        (run,) = make_runs("A", [33], shaking=0.05)
        for index, (tag, points) in enumerate(points_by_tag.items()):
            write_events(tmp_path / f"Bot/events.out.{index}", [tag], points)
        lines_by_title = {}

        def record_lines(figure, _):
            lines_by_title.update({axes.get_title("left"): axes.lines for axes in figure.axes})

        monkeypatch.setattr(plots, "add_legend", record_lines)
        write_report(Summary(runs=[run._replace(directory=tmp_path)], baseline=None), tmp_path)
        return lines_by_title

    return draw


def make_constant_curves(values_by_tag):
    return {tag: [(step, value) for step in STEPS] for tag, value in values_by_tag.items()}


@pytest.mark.parametrize(
    "dial_values",
    [{"Weights/dial": 0.3}, {"Weights/Lambda": 0.18, "Weights/lambda_max": 2}],
    ids=["default_method", "paper_method"],
)
def test_report_plots_dial_run_at_its_brains_dial(draw_report, dial_values):
    lines = draw_report(make_constant_curves(DIAL_RUN_VALUES | dial_values))
    np.testing.assert_allclose(lines["Shaking"][0].get_ydata(), 0.045, rtol=1e-5)
    np.testing.assert_allclose(lines["Score"][0].get_ydata(), 0.8 * 36 + 0.2 * 20, rtol=1e-5)
    assert "Spins a decision" not in lines


def test_report_score_curve_follows_changing_dial(draw_report):
    curves = make_constant_curves(DIAL_RUN_VALUES)
    curves["Weights/dial"] = [(step, 0 if step <= 1000 else 0.5) for step in STEPS]
    curves["Dial/Score at 0"] = curves["Dial/Score at 0"][2:]  # not measured at first
    assert draw_report(curves)["Score"][0].get_ydata().tolist() == [36] * 2 + [40] * 8 + [20] * 15


def test_report_plots_run_without_dial_as_logged(draw_report):
    values = {"Environment/Score": 22, "Costs/shaking": 0.25, "Costs/spinning": 0.5}
    lines = draw_report(make_constant_curves(values))
    first_values = {title: panel[0].get_ydata()[0] for title, panel in lines.items()}
    assert first_values == {"Score": 22, "Shaking": 0.25, "Spins a decision": 0.5}
    assert lines["Score"][0].get_marker() == ""


def test_report_marks_sparse_stock_curve_and_evaluation(draw_report, tmp_path):
    curves = make_constant_curves({"Is Training": 1})
    curves["Environment/Cumulative Reward"] = [(600, 1), (1200, 5), (1800, 20), (2400, 30)]
    lines = draw_report(curves)
    training, evaluation = lines["Score"]
    assert (training.get_marker(), training.get_ydata().tolist()) == ("o", [1, 5, 20, 30])
    assert evaluation.get_xydata().tolist() == [[2500, 33]]
    assert [line.get_xydata().tolist() for line in lines["Shaking"]] == [[[2500, 0.05]]]
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "only when episodes end, so it has few points for A (4)" in page
