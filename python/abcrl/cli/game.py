"""`abcrl game`: a built-in game in a process of its own, as a stand-in for Unity."""

from typing import Annotated

import typer

_LAUNCH_TIMEOUT_SECONDS = 60


def command(
    name: Annotated[
        str, typer.Argument(help="banana, lava, duel, platformer or pointing, with any +options.")
    ],
    port: Annotated[
        int, typer.Option(min=1, max=65535, help="Where the trainer or server listens.")
    ] = 5004,
    mlagents_port: Annotated[
        int | None,
        typer.Option(
            min=1, max=65535, help="Set by mlagents-learn when it starts this as a build."
        ),
    ] = None,
    _no_graphics: Annotated[bool, typer.Option("-nographics", hidden=True)] = False,
    _batch_mode: Annotated[bool, typer.Option("-batchmode", hidden=True)] = False,
    _log_file: Annotated[str, typer.Option("-logFile", "-logfile", hidden=True)] = "",
) -> None:
    """Play a built-in game for a trainer, as Unity would."""
    from contextlib import closing
    from functools import partial

    from abcrl.games.catalog import open_built_in
    from abcrl.games.trainer_client import play_for_trainer

    with closing(open_built_in(name)) as game:  # refuses an unknown name before connecting
        rate = game.human_like.decisions_per_second
    port, timeout_seconds = (
        (mlagents_port, _LAUNCH_TIMEOUT_SECONDS) if mlagents_port else (port, None)
    )
    typer.echo(f"Calling the trainer on port {port}. Ctrl-C quits.", err=True)
    play_for_trainer(partial(open_built_in, name), port, timeout_seconds, rate)
    typer.echo("The trainer has gone.", err=True)
