"""Starting ViZDoom's engine. On Linux, a shell script starts it and cleans up after it."""

import shlex
import sys
from pathlib import Path

from abcrl.errors import InputError

try:
    import vizdoom
except ModuleNotFoundError as error:
    raise InputError("ViZDoom is not installed. Install the extra: abcrl[vizdoom].") from error

# If its parent is killed, an engine blocks forever, ignores SIGTERM and leaks its shared memory.
_SCRIPT = """#!/bin/sh
cd {directory} || exit
for argument; do
    [ "$previous" = +viz_instance_id ] && id=$argument
    previous=$argument
done
(
    while kill -0 $PPID; do
        kill -0 $$ || exit
        sleep 1
    done
    kill -KILL $$
    rm -rf {directory}
    rm -f "/dev/shm/ViZDoomSM$id" "/dev/shm/ViZDoomMQCtr$id" "/dev/shm/ViZDoomMQDoom$id"
) >/dev/null 2>&1 &
exec {engine} "$@"
"""


def start_engine(game: vizdoom.DoomGame, directory: Path) -> None:
    """Start headless at the lowest resolution. The engine writes files into `directory`."""
    game.set_mode(vizdoom.Mode.PLAYER)
    game.set_episode_timeout(0)  # ViZDoom's timeout would give no final observation
    game.set_window_visible(False)
    game.set_render_hud(False)
    game.set_screen_resolution(vizdoom.ScreenResolution.RES_160X120)
    game.set_doom_config_path(str(directory / "vizdoom.ini"))
    if sys.platform == "linux":
        game.set_vizdoom_path(str(_write_launcher(Path(vizdoom.root_path, "vizdoom"), directory)))
    game.init()


def _write_launcher(engine: Path, directory: Path) -> Path:
    script = directory / "vizdoom"
    paths = {"engine": shlex.quote(str(engine)), "directory": shlex.quote(str(directory))}
    script.write_text(_SCRIPT.format(**paths))
    script.chmod(0o700)
    return script
