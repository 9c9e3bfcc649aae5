from abcrl.metrics.curves import CUMULATIVE_REWARD_TAG, get_score_curve, read_curves
from abcrl.reports.curves import read_brain_curves
from reports.event_files import write_events


def test_read_curves_resumed_run_replaces_repeated_steps(tmp_path):
    write_events(tmp_path / "events.out.1", [CUMULATIVE_REWARD_TAG], [(10, 1), (20, 2), (30, 3)])
    write_events(tmp_path / "events.out.2", [CUMULATIVE_REWARD_TAG], [(20, 5), (30, 6), (40, 7)])
    steps, values = read_curves(tmp_path)[CUMULATIVE_REWARD_TAG]
    assert (steps.tolist(), values.tolist()) == ([10, 20, 30, 40], [1, 5, 6, 7])


def test_read_curves_orders_files_by_wall_time(tmp_path):
    write_events(
        tmp_path / "events.out.tfevents.7.pc.32.9", [CUMULATIVE_REWARD_TAG], [(1, 0), (2, 0)], 7.1
    )
    write_events(
        tmp_path / "events.out.tfevents.7.pc.32.10", [CUMULATIVE_REWARD_TAG], [(3, 0), (4, 0)], 7.6
    )
    (tmp_path / "events.out.tfevents.7.pc.32.11").touch()
    assert read_curves(tmp_path)[CUMULATIVE_REWARD_TAG].steps.tolist() == [1, 2, 3, 4]


def test_read_brain_curves_truncated_file(tmp_path):
    file = tmp_path / "Bot/events.out.1"
    write_events(file, [CUMULATIVE_REWARD_TAG], [(10, 1), (20, 2)])
    file.write_bytes(file.read_bytes()[:-9])
    for brain in ("Bot.onnx", "Bot/Bot-10.onnx"):
        assert read_brain_curves(tmp_path / brain)[CUMULATIVE_REWARD_TAG].values.tolist() == [1]
    assert read_brain_curves(tmp_path / "Other.onnx") == {}


def test_get_score_curve_adds_group_reward(tmp_path):
    write_events(tmp_path / "events.out.1", [CUMULATIVE_REWARD_TAG], [(10, 1), (20, 2)])
    write_events(tmp_path / "events.out.2", ["Environment/Group Cumulative Reward"], [(10, 5)])
    assert get_score_curve(read_curves(tmp_path)).values.tolist() == [6, 7]


def test_read_brain_curves_selects_default_dial(tmp_path):
    values_by_tag = {"Environment/Score": 5, "Dial/Score at 0": 8, "Dial/Score at 1": 0}
    for index, (tag, value) in enumerate((values_by_tag | {"Weights/dial": 0.25}).items()):
        write_events(tmp_path / f"Bot/events.out.{index}", [tag], [(10, value)])
    assert get_score_curve(read_brain_curves(tmp_path / "Bot.onnx")).values.tolist() == [6]
