"""Five small games with different kinds of control, on which one set of defaults is checked.

From the repository's root, `--env gym:benchmarks.games:Kart-v0` opens one, and so does its config:

    mlagents-learn benchmarks/games/kart.yaml --run-id kart
"""

import gymnasium

for _game in ("Kart", "Stick", "Keys", "Body", "Cards"):
    gymnasium.register(f"{_game}-v0", vector_entry_point=f"{__name__}.{_game.lower()}:{_game}")
gymnasium.register("Pointing-v0", vector_entry_point=f"{__name__}.pointing:Pointing")
for _game in ("PatchedKeys", "PatchedStick", "PatchedPointing"):
    gymnasium.register(f"{_game}-v0", vector_entry_point=f"{__name__}.patched:{_game}")
