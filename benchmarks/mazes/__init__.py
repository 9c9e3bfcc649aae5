"""ViZDoom mazes that two people explored, one by keyboard and one by mouse. See README.md."""

import itertools

import gymnasium

for _player, _held_out, _fast in itertools.product(
    ["Keyboard", "Mouse"], ["", "HeldOut"], ["", "Fast"]
):
    gymnasium.register(
        f"{_player}{_held_out}{_fast}-v0",
        vector_entry_point=f"{__name__}.game:Mazes",
        kwargs={"player": _player.lower(), "held_out": bool(_held_out), "fast": bool(_fast)},
    )
