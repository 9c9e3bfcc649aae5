"""The configuration of each task's ViZDoom scenario."""

from typing import NamedTuple

TICS_PER_DECISION = 4  # at 35 tics per second
EPISODE_LENGTH = 525  # one minute
TURN_DEGREES = 10.0  # per decision
ANALOGUE_DEGREES = 30.0  # per decision, at an action of 1
TURN_BRANCH = 1  # its actions are none, left and right


class Task(NamedTuple):
    scenario: str
    buttons: tuple[tuple[str, ...], ...]  # every branch but the turn: its actions after "none"
    tags: tuple[tuple[str, ...], ...]  # the object classes that rays distinguish
    gauges: dict[str, float]  # game variables appended to the rays, and their full-scale values
    bots: int = 0  # with any, it is a deathmatch in which the reward is the change in frags


TASKS = {
    "HealthGathering": Task(
        "health_gathering_supreme",
        buttons=(("MOVE_FORWARD",),),
        tags=(("CustomMedikit",), ("Poison",)),
        gauges={"HEALTH": 100},
    ),
    "Deathmatch": Task(
        "cig",
        buttons=(("MOVE_FORWARD", "MOVE_BACKWARD"), ("MOVE_LEFT", "MOVE_RIGHT"), ("ATTACK",)),
        tags=(("DoomPlayer",), ("Rocket",), ("RocketBox", "RocketAmmo"), ("Medikit", "Stimpack")),
        gauges={"HEALTH": 100, "SELECTED_WEAPON_AMMO": 50},
        bots=7,
    ),
    "MyWayHome": Task(
        "my_way_home", buttons=(("MOVE_FORWARD",),), tags=(("GreenArmor",),), gauges={}
    ),
    "DefendTheCenter": Task(
        "defend_the_center",
        buttons=(("ATTACK",),),
        tags=(("Demon", "MarineChainsawVzd"),),
        gauges={"HEALTH": 100, "AMMO2": 26},
    ),
}
