"""A built-in game as an executable that connects to the trainer, like a Unity build.

`write_build` makes such a program. With `teams`, each arena's agents are a group. With
`fresh_ids`, an agent has a new id in every episode.
"""

import argparse
import copy
import shlex
import sys
from functools import partial
from pathlib import Path

from abcrl.games.catalog import open_built_in
from abcrl.games.trainer_client import play_for_trainer


def write_build(directory, game, *modifiers):
    build = directory / "game"
    command = shlex.join([sys.executable, str(Path(__file__).absolute()), game, *modifiers])
    build.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    build.chmod(0o755)
    return build


def open_modified_game(name, modifiers, areas, seed):
    game = open_built_in(name, areas=areas, seed=seed)
    get_steps, episode = game.get_steps, 0

    def get_modified_steps(behavior):
        nonlocal episode
        decision_steps, terminal_steps = map(copy.copy, get_steps(behavior))
        for steps in (terminal_steps, decision_steps):
            if "teams" in modifiers:
                steps.group_id = 1 + steps.agent_id // game.agents_per_area
            if "fresh_ids" in modifiers:
                episode += bool(terminal_steps) and steps is decision_steps
                steps.agent_id = steps.agent_id + episode * len(decision_steps)
        return decision_steps, terminal_steps

    game.get_steps = get_modified_steps
    return game


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("game", help="a built-in game, such as banana")
    parser.add_argument("modifiers", nargs="*", help="teams, fresh_ids, or both")
    parser.add_argument("--mlagents-port", type=int, required=True)
    options, _ = parser.parse_known_args()  # the trainer also passes Unity's flags
    open_game = partial(open_modified_game, options.game, options.modifiers)
    play_for_trainer(open_game, options.mlagents_port, 120)


if __name__ == "__main__":
    main()
