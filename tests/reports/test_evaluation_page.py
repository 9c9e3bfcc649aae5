import re

import matplotlib.image
import numpy as np
import pytest

from abcrl.metrics.bands import Band, Profile
from abcrl.metrics.curves import CUMULATIVE_REWARD_TAG
from abcrl.play import brain_evaluator
from abcrl.reports.comparison import describe_tradeoff
from abcrl.reports.evaluation import evaluate_brains
from abcrl.reports.evaluation_page import write_report
from abcrl.reports.export_instructions import build_export_instructions
from abcrl.reports.trajectory_plots import save_trajectory_plot
from onnx_models.banana_brains import make_banana_brain
from onnx_models.toy_brains import make_toy_brain, make_toy_card, save_model
from play.scheduled_game import AgentSchedule, ScheduledGame
from reports.conditioned_brains import make_conditioned_banana_brain, make_conditioned_toy_brain
from reports.event_files import write_events
from reports.pointing_players import make_player_brain, write_player_directory
from reports.scripted_demonstrations import make_steady_trajectories, save_scripted_profile

MARKUP_NAME = "</script><img src=x> $\\oops$ [/bold]"


@pytest.fixture(scope="module")
def evaluation(tmp_path_factory):
    directory = tmp_path_factory.mktemp("runs")
    profile = Profile(source="<b>a script</b>", features={"still": Band(0, 1)}, branches=[3, 3])
    save_model(make_banana_brain(), directory / "plain/Banana.onnx")
    save_model(make_conditioned_banana_brain(profile=profile), directory / "calm/Banana.onnx")
    write_events(
        directory / "plain/Banana/events.out.1", [CUMULATIVE_REWARD_TAG], [(10, 1), (20, 2)]
    )
    runs = {MARKUP_NAME: directory / "plain", "calm": directory / "calm"}
    return evaluate_brains(runs, "abcrl:banana", areas=1, episodes=4)


@pytest.fixture(params=[(1366, 768), (390, 800)], ids=["laptop", "phone"])
def open_report(browser, tmp_path, request):
    """Opens a paused report. Fails on a script error or a request for another file."""
    page = browser.new_page(viewport=dict(zip(["width", "height"], request.param, strict=True)))
    path, errors = tmp_path / "report.html", []
    page.on("pageerror", errors.append)
    page.on("request", lambda request: request.url == path.as_uri() or errors.append(request.url))

    def open_page(evaluation):
        write_report(evaluation, path)
        page.goto(path.as_uri())
        page.click(".pause")
        return page

    yield open_page
    page.close()
    assert not errors


def capture_canvases(page, seconds):
    return page.evaluate(
        """async (seconds) => {
            document.querySelector(".time").value = seconds;
            await new Promise(requestAnimationFrame);
            return [...document.querySelectorAll("canvas")]
                .map((canvas) => canvas.toDataURL()).join();
        }""",
        seconds,
    )


def get_cell_text(page, label):
    return " ".join(page.locator(f'tr[data-label="{label}"] td').last.inner_text().split())


def test_report_shows_headline_and_metric_descriptions(open_report, evaluation):
    page = open_report(evaluation)
    assert re.match(r"calm has \d+% less shaking .* score than", page.inner_text(".headline"))
    assert page.locator(".name").first.inner_text() == MARKUP_NAME
    assert page.locator("img").count() == 3  # the dial plot, the skill plot and one curve
    assert "Against play by <b>a script</b>" in page.inner_text("body")
    assert "right round" in page.inner_text(
        'tr[data-label="Circles a minute"] + .metric-description'
    )


def test_report_content_follows_both_sliders(open_report, evaluation):
    page, result = open_report(evaluation), evaluation.results[1]
    initial_canvases = capture_canvases(page, 5)
    assert initial_canvases != capture_canvases(page, 6)
    for name, results_by_value in {
        "dial": result.results_by_dial,
        "skill": result.results_by_skill,
    }.items():
        canvases, markers, holds = set(), set(), set()
        for index, value in enumerate(sorted({*results_by_value, result.conditioning[name]})):
            grid_result = results_by_value.get(value, result)
            page.locator(f"input.{name}").fill(str(index))
            for metric in (grid_result.metrics["score"], grid_result.metrics["shaking"]):
                assert get_cell_text(page, metric.title) == str(metric)
                assert str(metric).split()[0] in page.locator(".key-metrics").last.inner_text()
            dial, skill = grid_result.conditioning["dial"], grid_result.conditioning["skill"]
            assert page.inner_text(".standalone code").endswith(
                f"--dial {dial:g} --skill {skill:g}"
            )
            assert page.locator("dd").all_inner_texts() == [
                field_value
                for _, field_value in build_export_instructions(grid_result).component_fields
            ]
            canvases.add(capture_canvases(page, 5))
            markers.add(page.get_attribute(f'.plot[data-name="{name}"] .marker:visible', "style"))
            holds.add(page.inner_html(".holds"))
        assert len(canvases) == len(markers) == len(holds) == index + 1
    page.locator("input.dial").fill("0")
    page.click(".reset")
    assert capture_canvases(page, 5) == initial_canvases


def test_report_fits_viewport(open_report, evaluation):
    page = open_report(evaluation)
    width, height = page.viewport_size.values()
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.evaluate(
        "[...document.querySelectorAll('.card')]"
        ".every((card) => card.scrollWidth <= card.clientWidth)"
    )
    assert page.evaluate(
        "[...document.images].every((image) => image.width > 0.75 * image.naturalWidth)"
    )
    if width > 1000:
        page.evaluate("document.querySelector('.layout').scrollIntoView()")
        selectors = (
            'input.dial, input.skill, .key-metrics, .plot, tr[data-label="Shaking"], .fields'
        )
        for box in (element.bounding_box() for element in page.locator(selectors).all()):
            assert 0 <= box["y"] <= height - box["height"]


def test_report_has_no_line_break_inside_option_or_legend_entry(open_report, evaluation):
    page = open_report(evaluation)
    find_bad_line_breaks = """(containers, width) => containers.flatMap((container) => {
        container.style.width = `${width}px`;
        const getTop = (node, offset) => {
            const range = new Range();
            range.setStart(node, offset);
            range.setEnd(node, offset + 1);
            return range.getBoundingClientRect().top;
        };
        const texts = [container, ...container.children]
            .flatMap((element) => [...element.childNodes]);
        const options = texts.flatMap((node) => [...(node.data ?? "").matchAll(/--\\w+/g)]
            .filter(({ 0: word, index: offset }) =>
                getTop(node, offset) != getTop(node, offset + word.length - 1)));
        const swatches = [...container.querySelectorAll(".swatch")]
            .filter((swatch) =>
                getTop(swatch.nextSibling, 0) >= swatch.getBoundingClientRect().bottom);
        return [...options, ...swatches].map(String);
    })"""
    for width in range(100, 260, 8):
        assert not page.locator(".export-panel code, .legend").evaluate_all(
            find_bad_line_breaks, width
        )


def test_report_playback_pauses_during_drag(open_report, evaluation):
    page = open_report(evaluation)
    page.click(".pause")
    page.locator(".time").hover()
    page.mouse.down()
    time_before = page.input_value(".time")
    page.evaluate(
        "async () => { for (let n = 0; n < 9; n++) await new Promise(requestAnimationFrame) }"
    )
    assert page.input_value(".time") == time_before
    page.mouse.up()
    page.wait_for_function(f"document.querySelector('.time').value > {time_before}")


@pytest.fixture(scope="module")
def evaluation_without_scene(tmp_path_factory):
    directory = tmp_path_factory.mktemp("toys")
    brains = [
        save_model(make_toy_brain(card=make_toy_card()), directory / "plain.onnx"),
        save_model(make_conditioned_toy_brain(), directory / "calm.onnx"),
    ]
    demonstrations = save_scripted_profile(directory / "people.yaml", make_steady_trajectories(2))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            brain_evaluator, "open_game", lambda *_, **__: ScheduledGame(*[AgentSchedule(300)] * 3)
        )
        return evaluate_brains(brains, None, episodes=1, humans=demonstrations)


def test_report_without_scene_shows_traces_and_hold_histograms(
    open_report, evaluation_without_scene
):
    page = open_report(evaluation_without_scene)
    assert page.locator(".traces canvas").count() == 3
    assert capture_canvases(page, 1) != capture_canvases(page, 4)
    flickers = page.locator(".bins span").first.locator("i").all()
    plain, _, demonstrations = (bar.bounding_box()["height"] for bar in flickers)
    assert plain > 40
    assert demonstrations == 0


def test_report_classifier_accuracy_follows_dial_only(open_report, evaluation_without_scene):
    page, result, texts = (
        open_report(evaluation_without_scene),
        evaluation_without_scene.results[1],
        set(),
    )
    assert (
        result.clip_comparison.test.giveaways[0]
        in page.locator(".classifier-summary").last.inner_text()
    )
    for index, value in enumerate(sorted({*result.results_by_dial, result.conditioning["dial"]})):
        classifier_test = result.results_by_dial.get(value, result).clip_comparison.test
        page.locator("input.dial").fill(str(index))
        assert get_cell_text(page, "Told apart").startswith(f"{classifier_test.told_apart:.0%} (")
        assert (
            page.locator(".classifier-summary").last.inner_text()
            == classifier_test.format_summary()
        )
        texts.add(classifier_test.format_summary())
    assert len(texts) > 2
    page.locator("input.skill").fill("0")
    assert get_cell_text(page, "Told apart") == "–"
    assert "evaluate again with --skill 0." in page.locator(".classifier-summary").last.inner_text()


@pytest.fixture(scope="module")
def persona_evaluation(tmp_path_factory):
    directory = tmp_path_factory.mktemp("personas")
    people = write_player_directory(directory / "people", ["<b>camper", "rusher"])
    brain = save_model(make_player_brain(drift=2), directory / "stuck.onnx")
    return evaluate_brains([brain], "abcrl:pointing", humans=str(people), areas=4, episodes=4)


def test_report_shows_each_person_and_bot_at_wall(open_report, persona_evaluation):
    page = open_report(persona_evaluation)
    row = page.locator('.personas tr[data-label="<b>camper"] td').all_inner_texts()
    assert row[:2] == ["<b>camper", "stuck"] and row[3].startswith("100%")
    people, bot = page.locator(".maps canvas").evaluate_all(
        """(canvases) => canvases.map((canvas) => {
            const context = canvas.getContext("2d");
            const { data } = context.getImageData(0, 0, canvas.width - 1, canvas.height);
            return data.filter((value, index) => index % 4 === 3 && value > 64).length;
        })"""
    )
    assert people > 100 and bot < 10  # dark cells away from the right edge
    assert "[0]" in page.locator(".differences figcaption").first.inner_text()
    page.select_option(".giveaways select", label="<b>camper")
    assert page.locator(".maps figcaption").all_inner_texts() == ["<b>camper", "stuck"]
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_report_omits_standalone_command_for_component_only_brain(open_report, tmp_path):
    brain = save_model(make_banana_brain(dial=True), tmp_path / "Banana.onnx")
    page = open_report(
        evaluate_brains([brain], "abcrl:banana", areas=1, episodes=1, score_window=20)
    )
    assert page.locator(".standalone").is_hidden()
    assert page.locator("dd").all_inner_texts() == ["Episodes", "0.5", "1", "-5"]


def test_save_trajectory_plot_marks_reversals_in_red(evaluation, tmp_path):
    dial = evaluation.results[1].results_by_dial
    save_trajectory_plot(
        {"free": dial[0].episodes.replay, "calm": dial[1].episodes.replay}, tmp_path / "paths.png"
    )
    pixels = matplotlib.image.imread(tmp_path / "paths.png")
    unpenalized, penalized = np.array_split(
        (pixels[..., 0] > 0.9) & (pixels[..., 1] < 0.5), 2, axis=1
    )
    assert unpenalized.sum() > 4 * penalized.sum()


def format_score_change(result, reference):
    ratio = result.metrics["score"].value.mean / reference.metrics["score"].value.mean
    return f"{abs(ratio - 1):,.0%} {'less' if ratio < 1 else 'more'} score"


def test_report_headline_follows_sliders_without_moving_them(open_report, evaluation):
    page, (plain, result) = open_report(evaluation), evaluation.results
    slider_tops = set()
    for index, dial in [(0, 0), (6, 1)]:
        page.locator("input.dial").fill(str(index))
        expected = format_score_change(result.results_by_dial[dial], plain)
        assert expected in page.inner_text(".headline")
        slider_tops.add(page.locator("input.dial").bounding_box()["y"] + page.evaluate("scrollY"))
    assert len(slider_tops) == 1


def test_report_headline_attributes_loss_to_skill(open_report, evaluation):
    page, result = open_report(evaluation), evaluation.results[1]
    page.locator("input.skill").fill("2")
    headline = page.inner_text(".headline")
    assert "with a reaction time of 400 ms against 0 ms" in headline
    assert not re.search(r"shaking for \d", headline)
    expected = format_score_change(result.results_by_skill[0.5], result)
    note = page.inner_text(".attribution")
    assert re.match(rf"The skill alone gives .*{expected}.* skill 1 ", note)


@pytest.fixture(scope="module")
def evaluation_of_dial_brains(tmp_path_factory):
    path = save_model(make_conditioned_banana_brain(), tmp_path_factory.mktemp("run") / "B.onnx")
    return evaluate_brains(
        {"old": path, "new": path}, "abcrl:banana", areas=1, episodes=1, score_window=60
    )


def test_report_headline_follows_reference_sliders(open_report, evaluation_of_dial_brains):
    page = open_report(evaluation_of_dial_brains)
    reference = evaluation_of_dial_brains.results[0]
    for index, dial in [(0, 0), (6, 1)]:
        page.locator("input.dial").first.fill(str(index))
        expected = describe_tradeoff(
            evaluation_of_dial_brains.results[1], ("old", reference.results_by_dial[dial])
        )
        assert page.locator(".headline").last.inner_text() == f"new has {expected}"


@pytest.mark.parametrize("fixture_name", ["evaluation", "evaluation_of_dial_brains"])
def test_report_shows_skill_slider_and_replay_together(open_report, fixture_name, request):
    page = open_report(request.getfixturevalue(fixture_name))
    page.locator(".scene").last.evaluate("canvas => canvas.scrollIntoView({ block: 'end' })")
    is_unobscured = """(element) => {
        const { left, width, top, bottom } = element.getBoundingClientRect();
        return [top + 2, bottom - 2]
            .every((y) => document.elementFromPoint(left + width / 2, y) === element);
    }"""
    for selector in ("input.skill", ".scene"):
        assert page.locator(selector).last.evaluate(is_unobscured), selector
