import pytest

from abcrl.metrics.curves import CUMULATIVE_REWARD_TAG
from abcrl.sweeps.report import write_report
from abcrl.sweeps.summary import Summary
from reports.event_files import write_events
from sweeps.test_summary import make_runs

LONG_NAME = "A variant with a long name learning_rate=0.0003"


@pytest.mark.parametrize("width", [390, 1280])
def test_sweep_page_names_best_variant_and_fits_viewport(browser, tmp_path, width):
    all_runs = [
        *make_runs("PPO", [10, 11]),
        *make_runs(LONG_NAME, [30, 31], titles={"shaking": "Shaking"}),
    ]
    for index, run in enumerate(all_runs):
        all_runs[index] = run._replace(directory=tmp_path / f"run{index}")
        events = all_runs[index].directory / "Bot/events.out.1"
        write_events(events, [CUMULATIVE_REWARD_TAG, "Costs/shaking"], [(10, 1), (20, index)])
    write_report(Summary(runs=all_runs, baseline="PPO"), tmp_path)

    page = browser.new_page(viewport={"width": width, "height": 800})
    page.goto((tmp_path / "report.html").as_uri())
    assert f"{LONG_NAME} leads" in page.locator(".lead").first.inner_text()
    assert page.get_by_text(str(tmp_path / "run3/Bot.onnx")).is_visible()
    overflow = "nodes => nodes.map(node => node.scrollWidth - node.clientWidth)"
    assert not any(page.locator("html, .card").evaluate_all(overflow))
    scales = page.locator("img").evaluate_all(
        "images => images.map(image => image.width / image.naturalWidth)"
    )
    assert len(scales) == 2
    assert min(scales) > 0.75
