import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from abcrl.errors import InputError
from abcrl.onnx_models import loading
from abcrl.onnx_models.contract import validate_brain
from abcrl.onnx_models.loading import find_brains, read_model
from onnx_models.toy_brains import make_toy_brain, make_toy_card, save_model

MODEL_BYTES = make_toy_brain(continuous=1, memory=True, card=make_toy_card()).SerializeToString()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "damaged"),
        (MODEL_BYTES[:200], "damaged"),
        (b"PK\x03\x04 a torch checkpoint", "no ONNX file"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
    ids=["empty", "cut", "foreign", "pointer"],
)
def test_read_model_error_names_file_and_cause(tmp_path, content, message):
    (tmp_path / "bot.onnx").write_bytes(content)
    with pytest.raises(InputError, match=f"bot.onnx.*{message}"):
        read_model(tmp_path / "bot.onnx")


def test_read_model_rejects_oversized_file(tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "MAX_BYTES", len(MODEL_BYTES) - 1)
    (tmp_path / "bot.onnx").write_bytes(MODEL_BYTES)
    with pytest.raises(InputError, match="over the limit"):
        read_model(tmp_path / "bot.onnx")


@settings(max_examples=200)
@given(
    st.dictionaries(
        st.integers(0, len(MODEL_BYTES) - 1), st.integers(0, 255), min_size=1, max_size=3
    )
)
def test_validate_brain_corrupt_bytes_pass_or_raise_input_error(tmp_path_factory, changes):
    path = tmp_path_factory.getbasetemp() / "damaged.onnx"
    path.write_bytes(bytes(changes.get(index, byte) for index, byte in enumerate(MODEL_BYTES)))
    try:
        assert validate_brain(path).observations == {"obs_0": (4,)}
    except InputError as error:
        assert str(error).startswith(str(path))


def test_find_brains_returns_final_brains(tmp_path):
    names = ["Goalie.onnx", "Striker.ONNX", "Goalie/Goalie-500.onnx", "._Goalie.onnx"]
    files = [save_model(make_toy_brain(), tmp_path / "run [1]" / name) for name in names]
    assert find_brains(tmp_path / "run [1]") == files[:2]
    assert find_brains(files[2]) == [files[2]]


def test_read_model_identifies_checkpoint(tmp_path):
    (tmp_path / "checkpoint.pt").write_bytes(b"PK")
    with pytest.raises(InputError, match="is a checkpoint"):
        read_model(tmp_path / "checkpoint.pt")


def test_find_brains_unfinished_run_names_latest(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        find_brains(tmp_path / "missing")
    with pytest.raises(InputError, match=r"holds no \.onnx"):
        find_brains(tmp_path)
    save_model(make_toy_brain(), tmp_path / "Goalie/Goalie-500.onnx")
    with pytest.raises(InputError, match=r"Goalie-500\.onnx"):
        find_brains(tmp_path)
