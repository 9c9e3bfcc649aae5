"""Four ViZDoom tasks as Gymnasium environments. They substitute for the paper's DMLab-30 tasks."""

import itertools

import gymnasium

from abcrl.games.doom.tasks import TASKS


def register_tasks() -> None:
    """Register `abcrl/TASK[Rays][Analogue]-v0`. ViZDoom is not imported."""
    for task, rays, analogue in itertools.product(TASKS, ["", "Rays"], ["", "Analogue"]):
        name = f"abcrl/{task}{rays}{analogue}-v0"
        if name not in gymnasium.registry:
            gymnasium.register(
                name,
                entry_point="abcrl.games.doom.env:Doom",
                vector_entry_point="abcrl.games.doom.vector_env:DoomVectorEnv",
                kwargs={"task": task, "rays": bool(rays), "analogue": bool(analogue)},
            )


register_tasks()
