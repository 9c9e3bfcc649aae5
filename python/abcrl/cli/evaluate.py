"""`abcrl evaluate`: how well brains play, and how they move."""

import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from abcrl.cli._options import (
    BrainsArgument,
    ConfigOption,
    DeterministicOption,
    DialOption,
    EnvArgsOption,
    NoGraphicsOption,
    PersonaOption,
    SeedOption,
    SkillOption,
    ThresholdOption,
    TimeoutWaitOption,
    WeightOption,
    WidthOption,
    check_env_args,
    check_paths_unused,
)
from abcrl.errors import InputError

DEFAULT_REPORT = Path("abcrl-report.html")


def command(
    brains: BrainsArgument,
    env: Annotated[
        str | None,
        typer.Option(help="abcrl:NAME, gym:ID or a Unity build. Without it, the Unity editor."),
    ] = None,
    config: ConfigOption = None,
    episodes: Annotated[
        int | None,
        typer.Option(min=1, help="The fewest episodes to play, counting all agents. [default: 64]"),
    ] = None,
    seed: SeedOption = 0,
    num_areas: Annotated[
        int | None,
        typer.Option(min=1, help="Copies of the arena. [default: 16 or more; in Unity, 1]"),
    ] = None,
    score_window: Annotated[
        int | None, typer.Option(min=1, help="Score an endless game every so many decisions.")
    ] = None,
    deterministic: DeterministicOption = False,
    W: WeightOption = None,
    h: WidthOption = None,
    V_th: ThresholdOption = None,
    dial: DialOption = None,
    skill: SkillOption = None,
    persona: PersonaOption = None,
    humans: Annotated[
        str | None,
        typer.Option(help="A profile, or .demo recordings with a subdirectory for each person."),
    ] = None,
    base_port: Annotated[
        int | None,
        typer.Option(
            min=1, max=65535, help="Where a build connects, or the Editor Port in Unity's settings."
        ),
    ] = None,
    no_graphics: NoGraphicsOption = False,
    timeout_wait: TimeoutWaitOption = None,
    require: Annotated[
        list[str] | None,
        typer.Option(
            help='Exit with 1 unless this holds: "score>=30", or "score>=95%" for a share of '
            "the first brain's figure."
        ),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(help=f"The page to write. [default: {DEFAULT_REPORT}]")
    ] = None,
    gif: Annotated[
        Path | None, typer.Option(help="Also write an animation of the brains in a built-in game.")
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print only JSON, and write a page only for --report.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Replace a page or a GIF that abcrl did not make.")
    ] = False,
    env_args: EnvArgsOption = None,
) -> None:
    """Play brains, and report their scores and how they move."""
    from rich.console import Console
    from rich.text import Text

    from abcrl.games.catalog import EDITOR_PORT, get_connection_instructions, is_built_in
    from abcrl.play.overrides import ConditioningOverrides
    from abcrl.reports.evaluation import evaluate_brains
    from abcrl.reports.evaluation_tables import print_evaluation
    from abcrl.reports.requirements import check_requirements, parse_requirements

    requirements = parse_requirements(require or [], len(set(brains)))
    check_env_args(env, env_args)
    if report:
        _check_output(report, "--report", (".html", ".htm"), _is_replaceable_report, force)
    if gif:
        from abcrl.reports.animation import GIF_COMMENT, save_animation

        if not is_built_in(env):
            raise InputError("--gif needs a game that has a map to draw. Give --env abcrl:NAME.")
        _check_output(gif, "--gif", (".gif",), lambda path: GIF_COMMENT in path.read_bytes(), force)
    report = report or (None if as_json else DEFAULT_REPORT)
    console = Console(stderr=True)
    if env is None:
        console.print(
            f"No --env was given. {get_connection_instructions(base_port or EDITOR_PORT)}"
        )
    # Whatever a game prints must stay out of the JSON.
    with redirect_stdout(sys.stderr), console.status("Reading the brains") as status:
        evaluation = evaluate_brains(
            brains,
            env,
            config=config,
            humans=humans,
            sliders=ConditioningOverrides(
                W=W, h=h, V_th=V_th, dial=dial, skill=skill, persona=persona
            ),
            for_report=report is not None,
            replays=gif is not None,
            progress=lambda name: status.update(Text(f"Playing {name}")),
            episodes=episodes,
            seed=seed,
            areas=num_areas,
            score_window=score_window,
            deterministic=deterministic,
            unity_options={
                "base_port": base_port,
                "no_graphics": no_graphics,
                "additional_args": env_args,
            }
            | ({"timeout_wait": timeout_wait} if timeout_wait else {}),
        )
    if not as_json:
        print_evaluation(evaluation)
    checks = check_requirements(evaluation, requirements)
    if as_json:
        requirement_fields = {"requirements": [check.as_dict() for check in checks]}
        print(json.dumps(evaluation.as_dict() | requirement_fields, indent=2))
    for check in checks:
        typer.echo(check, err=as_json)
    if report:
        from abcrl.reports.evaluation_page import write_report

        write_report(evaluation, report)
        typer.echo(f"Report: {report}", err=as_json)
    if gif:
        save_animation(evaluation.results, gif)
        typer.echo(f"Animation: {gif}", err=as_json)
    if not all(check.is_met for check in checks):
        raise typer.Exit(1)


def _is_replaceable_report(path: Path) -> bool:
    """A study's page is abcrl's too, but its key file and its raters depend on it."""
    from abcrl.reports.pages import is_abcrl_report
    from abcrl.study.builder import get_key_path

    return is_abcrl_report(path) and not get_key_path(path).exists()


def _check_output(
    path: Path,
    option: str,
    suffixes: tuple[str, ...],
    is_replaceable: Callable[[Path], bool],
    force: bool,
) -> None:
    """`is_replaceable` recognises an earlier output of abcrl's, which needs no `force`."""
    from abcrl.files import translate_disk_errors

    if path.suffix.lower() not in suffixes:
        raise InputError(f"{option} is {path}. Give a file name that ends in {suffixes[0]}.")
    with translate_disk_errors(path):
        if not force and not (path.is_file() and is_replaceable(path)):
            check_paths_unused([path], option)
