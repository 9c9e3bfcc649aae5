"""Options that several commands share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from abcrl.errors import InputError

JsonOption = Annotated[bool, typer.Option("--json", help="Print only JSON.")]
BrainsArgument = Annotated[list[Path], typer.Argument(help=".onnx files, or directories of runs.")]
ConfigOption = Annotated[
    Path | None,
    typer.Option(help="A trainer config that says which action turns, and which lessons to play."),
]
WeightOption = Annotated[
    float | None,
    typer.Option(
        "--W", "--w", help="How much calm matters to a bot that scores well, as W in Unity."
    ),
]
WidthOption = Annotated[
    float | None,
    typer.Option("--h", help="How gradually the bot relaxes as its score passes V_th."),
]
ThresholdOption = Annotated[
    float | None,
    typer.Option(
        "--V_th", "--v-th", help="The score below which the bot gives up calm to try harder."
    ),
]
DialOption = Annotated[
    float | None, typer.Option(help="How calmly to play, from 0 (for score alone) to 1 (calmest).")
]
SkillOption = Annotated[
    float | None,
    typer.Option(help="How well to play, from 0 (weakest) to 1, if trained with skill: true."),
]
PersonaOption = Annotated[
    str | None,
    typer.Option(help="Whom to play as, if trained with humans. [default: one drawn per episode]"),
]
SeedOption = Annotated[
    int, typer.Option(min=0, max=2**31 - 1, help="Seeds the game and the brain's random choices.")
]
DeterministicOption = Annotated[
    bool,
    typer.Option("--deterministic", help="Play as Unity does with Deterministic Inference on."),
]
EnvArgsOption = Annotated[
    list[str] | None,
    typer.Option(help="Pass the rest of the line to the Unity build. Give this last."),
]
TimeoutWaitOption = Annotated[
    int | None, typer.Option(min=1, help="Seconds to wait for a silent Unity game. [default: 60]")
]
NoGraphicsOption = Annotated[
    bool, typer.Option("--no-graphics", help="Run a build without rendering.")
]


class EnvArgsCommand(TyperCommand):
    """As in `mlagents-learn`, `--env-args` takes the rest of the line, options included."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if "--env-args" in args:
            start = args.index("--env-args")
            args = [*args[:start], *(f"--env-args={argument}" for argument in args[start + 1 :])]
        return super().parse_args(ctx, args)


def check_env_args(env: str | None, env_args: list[str] | None) -> None:
    from abcrl.games.catalog import is_in_process

    if env_args and (env is None or is_in_process(env)):
        raise InputError("--env-args are for a Unity build that abcrl starts. Give one as --env.")


def check_paths_unused(paths: Iterable[Path], option: str) -> None:
    """Refuse to write over any of `paths`. `option` chooses another path."""
    for path in paths:
        if path.exists():
            raise InputError(
                f"{path} exists already. Give another {option}, or --force to replace it."
            )
