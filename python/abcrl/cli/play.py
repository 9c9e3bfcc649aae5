"""`abcrl play`: play a built-in game by keyboard or mouse, and record it."""

import random
from pathlib import Path
from typing import Annotated

import typer


def command(
    game: Annotated[
        str, typer.Argument(help="banana, lava, duel, platformer or pointing, with any +options.")
    ],
    output: Annotated[
        Path | None,
        typer.Option(
            help="A .demo file or a directory; by default Demos/GAME. Nothing is replaced."
        ),
    ] = None,
    player: Annotated[str, typer.Option(help="Whose play this is, for reports.")] = "a player",
    episodes: Annotated[
        int | None, typer.Option(min=1, help="Stop after this many episodes.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(help="Seeds the game. [default: a new seed each time]")
    ] = None,
) -> None:
    """Play a built-in game by keyboard or mouse, and record a .demo."""
    from abcrl.games.catalog import open_built_in
    from abcrl.play.keyboard import play_by_keyboard

    built_in_game = open_built_in(game, seed=random.getrandbits(31) if seed is None else seed)
    output = output or Path("Demos", built_in_game.behavior)
    if output.suffix.lower() != ".demo":
        output /= f"{built_in_game.behavior}.demo"
    env = f"abcrl:{game.strip().lower().removeprefix('abcrl:')}"
    recorder = play_by_keyboard(built_in_game, env, output, player, episodes)
    if recorder.decision_count:
        print(f"Saved {recorder.decision_count:,} decisions to {recorder.path}.")
    else:
        print("Nothing was played, so nothing was saved.")
