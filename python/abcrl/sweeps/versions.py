"""Digests of what a run depends on, so that a sweep detects changes."""

import ast
import contextlib
import hashlib
import sys
from collections.abc import Iterable
from pathlib import Path

import abcrl
from abcrl.errors import InputError
from abcrl.games.builds import find_executable
from abcrl.games.catalog import is_built_in, is_in_process
from abcrl.sweeps.jobs import list_files

# Files that Python, ML-Agents and games generate in a game's directory at run time.
_GENERATED_DIRECTORIES = {"__pycache__", "ML-Agents", "Demonstrations"}
_GENERATED_SUFFIXES = (".log", "output_log.txt")
_BUILD_FILE_PATTERNS = ("*_Data", "Data", "UnityPlayer.*", "GameAssembly.*")


def compute_digest(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            while block := file.read(1 << 20):  # recordings and builds can run to gigabytes
                digest.update(block)
    return digest.hexdigest()


def compute_abcrl_digest() -> str:
    """A digest of the source files, since a clone can change without a new version number."""
    files = _list_static_files(Path(abcrl.__file__).parent)
    return compute_digest(file for file in files if file.suffix in (".py", ".yaml"))


def compute_game_digest(env: str) -> str:
    """A built-in game is part of abcrl. A build that is missing fails in its own runs."""
    if is_built_in(env):
        return ""
    if is_in_process(env):
        from abcrl.games.gym.registry import import_env_modules

        return compute_digest(_list_module_files(import_env_modules(env.partition(":")[2].strip())))
    with contextlib.suppress(InputError):
        return compute_digest(_list_build_files(find_executable(env)))
    return ""


def _list_build_files(executable: Path) -> list[Path]:
    if executable.parent.name == "MacOS":
        return _list_static_files(executable.parents[1])
    parts = [
        part for pattern in _BUILD_FILE_PATTERNS for part in sorted(executable.parent.glob(pattern))
    ]
    if (
        data_directory := executable.with_name(f"{executable.stem}_Data")
    ) in parts:  # builds may share a directory
        parts = [
            part for part in parts if part == data_directory or not part.name.endswith("_Data")
        ]
    return [file for part in (executable, *parts) for file in _list_static_files(part)]


def _list_module_files(modules: Iterable[str]) -> list[Path]:
    """Each module's whole package, and the user's own modules beside it that those import."""
    top_level_modules = (sys.modules[name.partition(".")[0]] for name in modules)
    search_paths = (
        getattr(module, "__path__", None) or [getattr(module, "__file__", None)]
        for module in top_level_modules
    )
    pending_paths = [Path(path) for paths in search_paths for path in paths if path]
    files_by_root: dict[Path, list[Path]] = {}
    while pending_paths:
        root = pending_paths.pop()
        if root in files_by_root or not root.exists():
            continue
        files_by_root[root] = _list_static_files(root)
        if root.parent.name not in ("site-packages", "dist-packages"):
            names = {name for file in files_by_root[root] for name in _find_imports(file)}
            pending_paths += [
                root.parent / f"{name}{suffix}" for name in names for suffix in ("", ".py")
            ]
    return [file for root in sorted(files_by_root) for file in files_by_root[root]]


def _find_imports(file: Path) -> set[str]:
    names = []
    with contextlib.suppress(SyntaxError, ValueError):  # then it is not part of the game either
        for node in ast.walk(ast.parse(file.read_bytes() if file.suffix == ".py" else b"")):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                names.append(node.module)
    return {name.partition(".")[0] for name in names}


def _list_static_files(root: Path) -> list[Path]:
    def is_generated(part: str) -> bool:
        return (
            part in _GENERATED_DIRECTORIES
            or part.startswith(".")
            or part.endswith(_GENERATED_SUFFIXES)
        )

    return [
        file
        for file in list_files(root)
        if not any(map(is_generated, file.relative_to(root).parts))
    ]
