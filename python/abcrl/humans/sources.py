"""Resolves a `humans` value to personas and their files, without reading any."""

import logging
import os
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from abcrl.config.human_like import MAX_PERSONAS
from abcrl.errors import InputError
from abcrl.humans.recordings import find_demo_files, find_recordings, is_demo_file, is_hidden

SHIPPED_PREFIX = "abcrl:"
_SIDECAR_SUFFIXES = (".meta", ".poses.npz")
_POOLING_REMEDY = "To treat a directory as one persona, give `humans: {all: DIRECTORY}`."

#: One path, a list of paths that are one persona, or either by persona name.
HumanSource = str | Path | Sequence[str | Path] | Mapping[str, str | Path | Sequence[str | Path]]
PersonaFiles = dict[str, list[Path]]

logger = logging.getLogger(__name__)


def find_persona_files(source: HumanSource) -> PersonaFiles:
    """Each persona's recordings and profiles, sorted by name."""
    if isinstance(source, Mapping):
        return _validate_personas(
            (name, find_recordings(*_to_list(paths))) for name, paths in source.items()
        )
    if isinstance(source, str | Path) and Path(source).is_dir():
        return _validate_personas(_scan_directory(Path(source)))
    paths = _to_list(source)
    return _validate_personas([(get_default_name(paths[0]), find_recordings(*paths))])


def group_command_paths(paths: Sequence[Path]) -> HumanSource:
    """The source that several arguments stand for, such as those that `Demos/*` expands to.

    As within a directory, each directory is a persona, and the files are one more.
    """
    paths = [path for path in paths if not path.name.endswith(_SIDECAR_SUFFIXES)] or paths
    if len(paths) == 1:
        return paths[0]
    directories = [path for path in paths if path.is_dir()]
    groups: dict[str, list[Path]] = {}
    for directory in directories:
        groups.setdefault(get_default_name(directory), []).append(directory)
    covered = {file.resolve() for file in find_recordings(*directories)}
    if files := [path for path in paths if not path.is_dir() and path.resolve() not in covered]:
        groups[_name_loose_files(files[0].parent, groups)] = files
    return groups


def get_default_name(path: str | Path) -> str:
    """The name of a persona that only `path` names: a directory's name, or a file's stem."""
    if is_shipped_name(path):
        return str(path)[len(SHIPPED_PREFIX) :].lower() or str(path)
    path = Path(os.path.abspath(path))  # noqa: PTH100 (`resolve` would follow a symbolic link)
    return (path.name if path.is_dir() else path.stem).strip() or "people"


def is_shipped_name(path: str | Path) -> bool:
    return str(path).lower().startswith(SHIPPED_PREFIX)


def _to_list(paths: str | Path | Sequence[str | Path]) -> list[str | Path]:
    return [paths] if isinstance(paths, str | Path) else list(paths)


def _scan_directory(directory: Path) -> Iterator[tuple[str, list[Path]]]:
    try:
        entries = sorted(entry for entry in directory.iterdir() if not is_hidden(entry.name))
    except OSError as error:
        raise InputError(f"{directory}: cannot be read ({error.strerror}).") from None
    names, empty_directories = [], []
    for subdirectory in filter(Path.is_dir, entries):
        if files := find_demo_files(subdirectory):
            names.append(subdirectory.name)
            yield subdirectory.name, files
        else:
            empty_directories.append(subdirectory)
    if loose_files := [entry for entry in entries if is_demo_file(entry) and entry.is_file()]:
        yield _name_loose_files(directory, names), loose_files
    elif not names:
        raise InputError(f"{directory}: holds no .demo files. Give the recordings' directory.")
    for subdirectory in empty_directories:
        logger.warning(f"{subdirectory}: holds no .demo files, so it is not a persona.")


def _name_loose_files(directory: Path, other_names: Iterable[str]) -> str:
    name = get_default_name(directory)
    return f"{name} (loose files)" if _fold_name(name) in map(_fold_name, other_names) else name


def _fold_name(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _validate_personas(personas: Iterable[tuple[str, list[Path]]]) -> PersonaFiles:
    """Collect `personas`, stopping at the first error. macOS's decomposed names are composed."""
    files_by_name: PersonaFiles = {}
    names_by_folded: dict[str, str] = {}
    names_by_file: dict[Path, str] = {}
    for raw_name, files in personas:
        name = unicodedata.normalize("NFC", raw_name)
        if len(files_by_name) == MAX_PERSONAS:
            raise InputError(
                f"{files[0]}: there are over {MAX_PERSONAS} personas, the limit. {_POOLING_REMEDY}"
            )
        if any(unicodedata.category(character) == "Cs" for character in name):
            raise InputError(f"The persona name {name!r} is not valid Unicode. Rename it.")
        if (other := names_by_folded.get(_fold_name(name))) is not None:
            raise InputError(
                f"The personas {other!r} and {name!r} differ only in letter case or encoding. "
                "Rename one, or put their recordings together."
            )
        names_by_folded[_fold_name(name)] = name
        files_by_name[name] = find_recordings(*files)
        for file in files_by_name[name]:
            if (other := names_by_file.setdefault(file.resolve(), name)) != name:
                raise InputError(
                    f"{file}: is in both of the personas {other!r} and {name!r}. Keep it in one."
                )
    return dict(sorted(files_by_name.items()))
