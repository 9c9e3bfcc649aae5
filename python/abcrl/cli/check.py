"""`abcrl check`: what is wrong with a config or a brain."""

import json
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from abcrl.cli._options import JsonOption
from abcrl.errors import InputError

if TYPE_CHECKING:
    from abcrl.config.run import RunConfig
    from abcrl.validation.findings import Findings, GameSpecs


def command(
    files: Annotated[list[Path], typer.Argument(help="Configs, .onnx brains or run directories.")],
    env: Annotated[
        str | None,
        typer.Option(help="Also check that they fit this game, and what a patch changed."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Check configs and brains, and say what to change. Exits with 1 on a problem."""
    import attr

    from abcrl.validation.findings import inspect_game

    game = inspect_game(env) if env else None
    config = _find_trainer_config(files) if game and any(map(_is_brain, files)) else None
    all_findings = [findings for file in files for findings in _check_path(file, game, config)]
    ok = not any(findings.problems for findings in all_findings)
    if as_json:
        entries = [attr.asdict(entry) | {"ok": not entry.problems} for entry in all_findings]
        print(json.dumps({"ok": ok, "files": entries}, indent=2))
    else:
        for findings in all_findings:
            for problem in findings.problems:
                typer.echo(problem, err=True)
            if not findings.problems:
                fit = f", and fits {findings.env}" if findings.env else ""
                print(f"{findings.file}: the {findings.kind} is valid{fit}.")
                _print_details(findings.details)
                for note in findings.notes:
                    print(f"Note: {note}")
    raise typer.Exit(0 if ok else 1)


def _is_brain(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in (".onnx", ".pt")


def _find_trainer_config(files: list[Path]) -> "RunConfig | None":
    """The first valid trainer config in `files`. `_check_path` reports the errors of the others."""
    from abcrl.config.loading import read_yaml
    from abcrl.config.run import structure_run_config

    for path in files:
        with suppress(InputError):
            if not _is_brain(path):
                return structure_run_config(read_yaml(path), path)
    return None


def _check_path(
    path: Path, game: "GameSpecs | None", config: "RunConfig | None"
) -> "list[Findings]":
    """A brain is recognised by its suffix, and each kind of config by its keys."""
    from abcrl.config.loading import read_yaml
    from abcrl.onnx_models.loading import find_brains
    from abcrl.validation.brains import check_brain_file
    from abcrl.validation.configs import check_config, check_evolution
    from abcrl.validation.findings import Findings

    is_brain = _is_brain(path)
    findings = Findings(str(path), "brain" if is_brain else "config")
    with findings.collect_errors():
        if is_brain:
            return [check_brain_file(brain, game, config) for brain in find_brains(path)]
        data = read_yaml(path)
        keys = {key.casefold() for key in data}
        if keys & {"variants", "envs"}:
            from abcrl.config.sweep import read_sweep
            from abcrl.sweeps.plan import plan_jobs

            findings.kind = "sweep"
            findings.details["runs"] = len(plan_jobs(read_sweep(path), path))
        elif keys & {"env", "iterations", "human_like"} and "behaviors" not in keys:
            return [check_evolution(data, path, game)]
        else:
            return [check_config(data, path, game)]
    return [findings]


def _print_details(details: dict[str, Any], indent: str = "  ") -> None:
    for key, value in details.items():
        if isinstance(value, dict) and value:
            print(f"{indent}{key}:")
            _print_details(value, indent + "  ")
        elif _is_list_of_mappings(value):
            print(f"{indent}{key}:")
            for item in value:
                nested = {name: part for name, part in item.items() if _is_list_of_mappings(part)}
                inline = {name: part for name, part in item.items() if name not in nested}
                print(f"{indent}  - {_format_inline(inline)}")
                _print_details(nested, indent + "    ")
        elif value not in (None, [], {}):
            print(f"{indent}{key}: {_format_inline(value)}")


def _is_list_of_mappings(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _format_inline(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_format_inline(entry)}" for key, entry in value.items())
    if isinstance(value, list):
        return f"[{', '.join(map(_format_inline, value))}]"
    return (
        f"{value:.4g}"
        if isinstance(value, float)
        else json.dumps(value, ensure_ascii=False).strip('"')
    )
