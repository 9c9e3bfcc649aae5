"""Finding brains, and reading an untrusted ONNX file."""

import warnings
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from abcrl.errors import InputError

MAX_BYTES = 256 * 2**20  # a typical brain is under 1 MB


def find_brains(path: Path) -> list[Path]:
    """The file itself, or the final brain of each behavior in a run directory."""
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise InputError(
            f"{path} does not exist. Give an .onnx file, or a run directory such as results/RUN_ID."
        )
    brains = _glob_brains(path, "*")
    if brains:
        return brains
    nested_brains = _glob_brains(path, "*/*")
    if nested_brains:
        newest = max(nested_brains, key=lambda file: file.stat().st_mtime)
        raise InputError(f"{path} holds no final brain. The newest one below it is {newest}.")
    raise InputError(f"{path} holds no .onnx brain. Give a run directory, such as results/RUN_ID.")


def _glob_brains(directory: Path, pattern: str) -> list[Path]:
    return sorted(
        file
        for file in directory.glob(pattern)
        if file.suffix.lower() == ".onnx" and file.is_file() and not file.name.startswith(".")
    )


def read_model(path: Path) -> onnx.ModelProto:
    """The model in `path`. No other file is opened, whatever the model refers to."""
    if not path.is_file():
        raise InputError(f"{path} is not a file. Give a brain's .onnx file.")
    if path.suffix.lower() == ".pt":
        raise InputError(f"{path} is a checkpoint. Give its run directory, or an .onnx file.")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES >> 20} MB for a brain.")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if content.startswith(b"version https://git-lfs"):
        raise InputError(f"{path} is a Git LFS pointer. Fetch the brain with `git lfs pull`.")

    unreadable = InputError(f"{path} is damaged, or is no ONNX file. Export the brain again.")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # protobuf warns of damage that onnx then raises
            model = onnx.load_model_from_string(content)
    except (DecodeError, UnicodeDecodeError) as error:
        raise unreadable from error
    if not model.graph.output or not model.opset_import:
        raise unreadable
    return model
