"""The ratings in these tests are synthetic, and only check the arithmetic."""

import html
import itertools
import json
import re
from collections import Counter

import numpy as np
import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from abcrl.cli import app
from abcrl.errors import InputError
from abcrl.games.catalog import BUILT_IN_GAMES, open_built_in
from abcrl.humans.recorder import Recorder
from abcrl.study import builder
from abcrl.study.builder import read_key, schedule_pairs
from abcrl.study.clips import GOALS, VideoClip, collect_clips
from abcrl.study.ratings import read_ratings
from onnx_models.toy_brains import make_toy_brain, save_model

MARKUP_NAME = "Zoë</td><script>alert(1)</script>$\\x$"
RECORD_VIDEO_SCRIPT = """async () => {
  const canvas = document.createElement("canvas"), context = canvas.getContext("2d");
  const chunks = [];
  const recorder = new MediaRecorder(canvas.captureStream(), { mimeType: "video/webm" });
  const timer = setInterval(() => context.fillRect(0, 0, Math.random() * 300, 9), 20);
  recorder.ondataavailable = ({ data }) => chunks.push(data) > 3 && recorder.stop();
  recorder.start(100);
  await new Promise((resolve) => (recorder.onstop = resolve));
  clearInterval(timer);
  return [...new Uint8Array(await new Blob(chunks).arrayBuffer())];
}"""


def run_study_command(*arguments):
    return CliRunner().invoke(app, ["study", *map(str, arguments)], catch_exceptions=False).stdout


def write_recording(path, env="abcrl:banana"):
    game = open_built_in(env)
    game.reset()
    [spec] = game.behavior_specs.values()
    with Recorder(path, game, env, "secret_person") as recorder:
        for _ in range(5):
            game.step()
            actions = spec.action_spec.empty_action(game.agents_per_area)
            actions.discrete[:, 0] = 1  # an all-zero recording is rejected
            recorder.record_step(actions)
    return path


@pytest.fixture(scope="module")
def study_page(tmp_path_factory):
    directory = tmp_path_factory.mktemp("study")
    brain = save_model(make_toy_brain(((42,), (2,)), (3, 3)), directory / "secret_brain.onnx")
    players = [
        brain,
        f"{MARKUP_NAME}={write_recording(directory / 'secret.demo')}",
        "--goal",
        "Eat <b>.",
    ]
    run_study_command(
        "build", *players, "--pairs", 2, "--seconds", 0.2, "--output", directory / "study.html"
    )
    return directory / "study.html"


def rate_pair(page, ratings):
    for side, side_ratings in zip(page.locator("#sides section").all(), ratings, strict=True):
        expect(side.get_by_role("radio").first).to_be_disabled()
        expect(page.locator("#next")).to_be_disabled()
        side.get_by_role("button").click()
        for question, rating in zip(side.get_by_role("group").all(), side_ratings, strict=True):
            question.get_by_label(str(rating)).check()
    page.locator("#next").click()


def test_study_page_is_blind_and_self_contained(study_page):
    content = study_page.read_text("utf-8")
    assert not re.search("secret|Zoë|Zo\\\\u|onnx|\\.demo|https?:", content)
    clips = [json.loads(text)["replay"] for text in re.findall(r"CLIPS.push\((.*)\);", content)]
    assert len({(len(clip["changes"]), len(clip["changes"][0])) for clip in clips}) == 1
    assert [pose[1] for pose in clips[0]["changes"][0]].count(0) == 1  # other agents are omitted
    assert read_key(study_page).players == ["secret_brain", MARKUP_NAME]


def test_study_ratings_round_trip_from_browser(study_page, browser, tmp_path):
    page, key, errors = browser.new_page(), read_key(study_page), []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
    page.goto(study_page.as_uri())
    expect(page.get_by_text("Eat <b>.")).to_be_visible()
    for number in (1, 2):
        expect(page.locator("#progress")).to_have_text(f"Pair {number} of 2.")
        names = page.evaluate("getCurrentPair().map(([name]) => name)")
        rate_pair(
            page, [(2, 5) if key.clips[name].player == MARKUP_NAME else (4, 1) for name in names]
        )
        page.reload()
    with page.expect_download() as download:
        page.get_by_role("button", name="Save my ratings").click()
    download.value.save_as(tmp_path / "returned.csv")

    analysis = json.loads(run_study_command("analyse", study_page, tmp_path, "--json"))
    skill, human_likeness = (question["players"] for question in analysis["questions"].values())
    assert skill[MARKUP_NAME] == {"counts": [0, 2, 0, 0, 0], "mean": 2}
    assert (skill["secret_brain"]["mean"], human_likeness[MARKUP_NAME]["mean"]) == (4, 5)
    page.goto(study_page.with_name("study.results.html").as_uri())
    expect(page.get_by_role("cell", name=MARKUP_NAME, exact=True)).to_have_count(2)
    assert not errors


@pytest.fixture(params=[(1366, 768), (390, 844)], ids=["laptop", "phone"])
def open_tab(request, browser, study_page):
    """Opens the study in a new tab. All tabs share one browser context."""
    width, height = request.param
    with browser.new_context(viewport={"width": width, "height": height}) as context:

        def open_page():
            page = context.new_page()
            page.goto(study_page.as_uri())
            return page

        yield open_page


@pytest.mark.parametrize("is_suspended", [False, True])
def test_study_page_shares_ratings_between_tabs(open_tab, is_suspended):
    first, second = open_tab(), open_tab()
    if is_suspended:  # a phone suspends background tabs, which miss storage events
        second.add_init_script("addEventListener('storage', (e) => e.stopImmediatePropagation())")
        second.reload()
    first.bring_to_front()
    rate_pair(first, [(1, 2), (3, 4)])
    second.bring_to_front()
    if is_suspended:
        second.get_by_role("button", name="Watch A").click()
    expect(second.locator("#progress")).to_have_text("Pair 2 of 2.")
    rate_pair(second, [(5, 5), (5, 4)])
    for page in (first, second):
        expect(page.locator("#done")).to_be_visible()
        rows = page.locator("textarea").input_value().split()[1:]
        assert [row[-3:] for row in rows] == ["1,2", "3,4", "5,5", "5,4"]


def test_study_page_reload_keeps_unfinished_pair(open_tab):
    page = open_tab()
    watched, unwatched = page.locator("#sides section").all()
    watched.get_by_role("button").click()
    watched.get_by_label("4").first.check()
    page.reload()
    expect(watched.get_by_label("4").first).to_be_checked()
    expect(watched.get_by_label("4").last).to_be_enabled()
    expect(unwatched.get_by_label("4").first).to_be_disabled()


def test_study_page_works_without_storage(open_tab):
    page = open_tab()
    page.add_init_script("Storage.prototype.setItem = () => { throw new Error('full'); }")
    page.reload()
    rate_pair(page, [(1, 2), (3, 4)])
    expect(page.locator("#progress")).to_have_text("Pair 2 of 2.")


def test_study_page_fits_viewport_and_scrolls_to_top(open_tab):
    page = open_tab()
    for side in page.locator("#sides section").all():
        assert side.evaluate("card => card.scrollWidth <= card.clientWidth")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    rate_pair(page, [(1, 2), (3, 4)])
    expect(page.locator("#progress")).to_be_in_viewport()


def test_study_build_default_goal(study_page, tmp_path):
    demo = study_page.with_name("secret.demo")
    run_study_command("build", f"a={demo}", f"b={demo}", "--output", tmp_path / "study.html")
    assert "yellow bananas" in (tmp_path / "study.html").read_text("utf-8")
    assert "yellow bananas" not in study_page.read_text("utf-8")
    assert {open_built_in(name).behavior for name in BUILT_IN_GAMES} <= set(GOALS)


def test_study_page_plays_videos(browser, tmp_path):
    page = browser.new_page()
    video = bytes(page.evaluate(RECORD_VIDEO_SCRIPT))
    for name in ("one", "other"):
        (tmp_path / f"secret {name}.WEBM").write_bytes(video)
    output = tmp_path / "study.html"
    run_study_command(
        "build", *tmp_path.iterdir(), "--pairs", 1, "--seconds", 0.1, "--output", output
    )
    assert "secret" not in output.read_text("utf-8")
    page.goto(output.as_uri())
    rate_pair(page, [(1, 2), (3, 4)])
    expect(page.locator("#progress")).to_have_text("Pair 2 of 2.")


def test_schedule_pairs_is_balanced_shuffled_and_level_matched():
    clips = {name: [VideoClip(name + level, level) for level in "1234"] for name in "abc"}
    pairs = schedule_pairs(clips, 7, seed=0)
    matchups = Counter((left, right) for (left, _), (right, _) in pairs)
    assert matchups == dict.fromkeys(itertools.permutations("abc", 2), 2)
    assert all(left.level == right.level for (_, left), (_, right) in pairs)
    clip_counts = Counter(clip for pair in pairs for _, clip in pair)
    assert len(clip_counts) == 12
    assert max(clip_counts.values()) <= 3
    assert pairs == schedule_pairs(clips, 7, seed=0) != schedule_pairs(clips, 7, seed=1)


def test_collect_clips_brain_plays_recorded_level(tmp_path):
    [spec] = open_built_in("platformer").behavior_specs.values()
    shapes, branches = [spec.observation_specs[0].shape], spec.action_spec.discrete_branches
    move_right_bias = np.array([9, 0, 0, 9] + [9, 0] * 4)
    brain = save_model(
        make_toy_brain(shapes, branches, bias=move_right_bias), tmp_path / "brain.onnx"
    )
    players = [
        ("bot", brain),
        ("me", write_recording(tmp_path / "me.demo", "abcrl:platformer+level=3")),
    ]
    assert len(schedule_pairs(collect_clips(players, None, 1, 1, 0), 1, 0)) == 2
    with pytest.raises(InputError, match="never played the same level"):
        schedule_pairs(collect_clips(players, "abcrl:platformer+level=4", 1, 1, 0), 1, 0)


def test_collect_clips_brain_clips_differ_and_move_one_agent(tmp_path):
    brain = save_model(make_toy_brain(((42,), (2,)), (3, 3)), tmp_path / "brain.onnx")
    clips = collect_clips([("bot", brain)], "abcrl:banana", 3, 2, 0)["bot"]
    poses = np.array([clip.episode_poses.poses for clip in clips])
    assert poses.shape[:2] == (3, 25)
    assert len(np.unique(poses[:, 0, 0], axis=0)) == 3
    moved = (poses[:, 0, :4] != poses[:, -1, :4]).any(axis=2)
    assert moved.tolist() == [[True, False, False, False]] * 3


def test_collect_clips_stops_at_episode_end(tmp_path):
    move_forward_bias = np.array([0, 9, 0, 9, 0, 0])
    brain = save_model(
        make_toy_brain(((3,), (42,), (2,)), (3, 3), bias=move_forward_bias), tmp_path / "brain.onnx"
    )
    clips = collect_clips([("bot", brain)], "abcrl:lava", 8, 60, 0)["bot"]
    lengths = [len(clip.episode_poses.poses) for clip in clips]
    assert min(lengths) < max(lengths) == 400
    for clip in clips:
        assert abs(np.diff(clip.episode_poses.poses[:, 0, 1:3], axis=0)).max() < 2


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ("a.mp4", "at least two players"),
        ("x=a.mp4 x=b.mp4", "at least two players"),
        ("a.mp4 gone.mp4", "gone.mp4: does not exist"),
        ("a.mp4 notes.txt", "notes.txt: holds no"),
        ("a.mp4 fake.mp4", "fake.mp4: is not a .mp4 video"),
        ("a.mp4 huge.mp4", "the limit for a page"),
        ("a.mp4 bot.onnx", "would not be blind"),
        ("x=bot.onnx y=bot.onnx", "Give --env"),
        ("a.mp4 b.mp4 --pairs 201", "the limit is 200"),
        ("a.mp4 b.mp4 --output a.mp4", "ends in .html"),
        ("a.mp4 b.mp4 --output old.html", "old.key.json: exists"),
    ],
)
def test_study_build_rejects_invalid_input(tmp_path, monkeypatch, arguments, expected_message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(builder, "MAX_VIDEO_BYTES", 100)
    for name in ("a.mp4", "b.mp4", "notes.txt", "bot.onnx", "old.key.json"):
        (tmp_path / name).write_bytes(b"\0\0\0\x18ftypmp42")
    (tmp_path / "fake.mp4").write_text("not a video")
    (tmp_path / "huge.mp4").write_bytes(bytes(100))
    with pytest.raises(InputError, match=expected_message):
        run_study_command("build", *arguments.split())
    assert not list(tmp_path.glob("study*"))


def test_study_analyse_does_not_overwrite_study(study_page):
    with pytest.raises(InputError, match="a study's own page"):
        run_study_command("analyse", study_page, "ratings.csv", "--output", study_page)


def test_read_key_rejects_newer_or_invalid_file(study_page, tmp_path):
    fields = json.loads(builder.get_key_path(study_page).read_text("utf-8"))
    for change, expected_message in [
        ({"format": 2}, "Upgrade"),
        ({"players": ["x"]}, "do not match"),
    ]:
        (tmp_path / "key.json").write_text(json.dumps(fields | change))
        with pytest.raises(InputError, match=f"key.json: .*{expected_message}"):
            read_key(tmp_path / "key.json")
    with pytest.raises(InputError, match="not a study's key"):
        read_key(tmp_path / "ratings.csv")


def test_study_page_pauses_other_clip_visibly_and_resumes(open_tab):
    page = open_tab()
    page.clock.install(time=0)
    page.reload()
    page.clock.pause_at(60)
    side_a, side_b = page.locator("#sides section").all()
    side_a.get_by_role("button").dispatch_event("click")
    page.clock.run_for(100)
    side_b.get_by_role("button").dispatch_event("click")
    page.clock.run_for(500)
    expect(side_a).to_contain_text("Paused while you watch B")
    expect(side_a.get_by_role("radio").first).to_be_disabled()
    side_a.get_by_role("button", name="Resume A").dispatch_event("click")
    page.clock.run_for(120)  # less than the clip's 160 ms, so a restart would not finish
    expect(side_a.get_by_role("radio").first).to_be_enabled()
    expect(side_a).not_to_contain_text("Paused")


def save_ratings(page, path):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save my ratings").click(timeout=5000)
    download.value.save_as(path)


def test_study_page_saves_unfinished_ratings(open_tab, study_page, tmp_path):
    page = open_tab()
    rate_pair(page, [(1, 2), (3, 4)])
    side = page.locator("#sides section").first
    side.get_by_role("button").click()
    side.get_by_label("5").first.check()
    save_ratings(page, tmp_path / "early.csv")
    ratings = read_ratings([tmp_path], read_key(study_page))
    assert [rating.value for rating in ratings] == [1, 2, 3, 4, 5]


def test_study_page_warns_when_storage_is_refused(open_tab, tmp_path):
    def is_unload_prevented():
        return page.evaluate("!dispatchEvent(new Event('beforeunload', { cancelable: true }))")

    page = open_tab()
    expect(page.get_by_role("alert")).to_be_hidden()
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full'); }; }")
    rate_pair(page, [(1, 2), (3, 4)])
    expect(page.get_by_role("alert")).to_contain_text("not keeping your answers")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    assert is_unload_prevented()
    save_ratings(page, tmp_path / "early.csv")
    assert not is_unload_prevented()


def test_study_analyse_states_who_was_rated_higher(study_page, tmp_path):
    key = read_key(study_page)
    rows = [
        f"{key.study},r1,{name},{'4,1' if origin.player == 'secret_brain' else '2,5'}"
        for name, origin in key.clips.items()
    ]
    (tmp_path / "r1.csv").write_text("\n".join(["study,rater,clip,skill,human_likeness", *rows]))
    output = run_study_command("analyse", study_page, tmp_path, "--output", tmp_path / "r.html")
    for text in (output, html.unescape((tmp_path / "r.html").read_text("utf-8"))):
        assert f"secret_brain was rated higher than {MARKUP_NAME} for skill" in text
        assert f"{MARKUP_NAME} was rated higher than secret_brain for human-likeness" in text
