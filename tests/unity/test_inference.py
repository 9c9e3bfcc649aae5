"""The inference device, and the seed of the inference package's random generator."""

import pytest

from unity.harness_client import make_action, make_brain, make_stock_brain, select_bot, start_bot

DEFAULT_STATE = 1  # of the stand-in's generator, after SetSeed(0)
GPU_DEVICES = ["ComputeShader", "PixelShader"]


def run_session(unity, early_seed=None, awake_seed=None):
    """Make one decision in a new Play mode session, and return the generator's state."""
    unity.Play(False, early_seed, awake_seed)
    unity.step_and_observe(make_action())
    state = unity.GetInferenceRandomState()
    unity.StopPlaying()
    return state


def test_seed_differs_between_launches(unity):
    select_bot(unity, make_brain())
    assert len({DEFAULT_STATE, *(run_session(unity) for _ in range(3))}) == 4


def test_seed_set_by_game_is_kept(unity):
    select_bot(unity, make_brain())
    assert run_session(unity, early_seed=42) == 42
    assert run_session(unity, awake_seed=43) == 43
    assert run_session(unity, awake_seed=0) == DEFAULT_STATE


@pytest.mark.parametrize("device", GPU_DEVICES)
@pytest.mark.parametrize("model", [None, make_stock_brain()], ids=["no brain", "stock"])
def test_inspector_reports_gpu_device(unity, device, model):
    bots = [select_bot(unity, model), unity.add_bot("Other")]
    unity.Select(bots)
    unity.SetInferenceDevice("Other", device)
    assert f"Error: The Inference Device of Other is {device}" in unity.Inspect()
    for cpu_device in ("Default", "Burst"):
        unity.SetInferenceDevice("Other", cpu_device)
        assert "Error" not in unity.Inspect()


def test_gpu_device_does_not_block_brain_assignment(unity):
    bot = select_bot(unity)
    unity.SetInferenceDevice(bot, "ComputeShader")
    text = unity.Inspect({"Brain": unity.import_model("a.onnx", make_brain())})
    assert unity.GetModelName(bot) == "a"
    assert "Set it to Burst" in text


@pytest.mark.parametrize("device", GPU_DEVICES)
def test_console_reports_gpu_device_once(unity, device):
    bot = start_bot(unity, make_brain())
    unity.SetInferenceDevice(bot, device)
    for _ in range(3):
        unity.step_and_observe(make_action())
    (message,) = unity.GetConsoleMessages()
    assert message.startswith(f"Error: The Inference Device of Bot is {device}")


def test_console_ignores_gpu_device_in_training(unity):
    unity.SetInferenceDevice(select_bot(unity, make_brain()), "ComputeShader")
    unity.Play(True)
    unity.step_and_observe(make_action())
    assert unity.GetConsoleMessages() == []
