"""A kart on a narrow winding road, where a bend takes a few degrees of steering a decision."""

import numpy as np
from benchmarks.games.fixed_horizon_env import FixedHorizonEnv
from gymnasium.spaces import Box, Discrete, Tuple

STEP_SECONDS = 0.1  # per decision
FULL_LOCK = np.radians(20)  # per decision, at 4 m/s or more
ACCELERATION = np.array([0.0, 10.0, 0.0])  # m/s² when coasting, accelerating and braking
BRAKE_DRAG = np.array([0.0, 0.0, 0.8])  # more drag
ROAD_DRAG, GRASS_DRAG = 0.4, 1.5  # per second; the top speed is 25 m/s on the road
GRIP = 18.0  # m/s² sideways; the tyres scrub off speed beyond it
HALF_ROAD, FENCE = 2.0, 4.0  # metres from the middle
MAX_CURVATURE = 0.016  # per metre, of each of the sinusoids that sum to the road
WAVELENGTHS = np.array([310.0, 170.0, 90.0])
LOOK_AHEAD = np.array([0.0, 5.0, 12.0, 25.0])


class Kart(FixedHorizonEnv):
    """Steer (left is positive) and work the pedals. Every 100 m of road gives 1."""

    episode_length = 400
    single_action_space = Tuple([Box(-1, 1, (1,)), Discrete(len(ACCELERATION))])

    def reset_state(self) -> None:
        self.phases = self.np_random.uniform(0, 2 * np.pi, (self.num_envs, 1, len(WAVELENGTHS)))
        # The offset and the heading are measured from the road's middle and direction.
        self.distance, self.offset, self.heading, self.speed = np.zeros((4, self.num_envs))
        self._update_curvatures()

    def apply_actions(self, actions: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        steering, pedal = actions
        turn = steering[:, 0] * FULL_LOCK * np.minimum(self.speed / 4, 1)
        scrub = np.maximum(np.abs(turn) / STEP_SECONDS * self.speed - GRIP, 0) / 4
        drag = np.where(np.abs(self.offset) < HALF_ROAD, ROAD_DRAG, GRASS_DRAG) + BRAKE_DRAG[pedal]
        self.speed = np.maximum(
            self.speed + (ACCELERATION[pedal] - drag * self.speed - scrub) * STEP_SECONDS, 0
        )
        heading, travel, curvature = (
            self.heading + turn,
            self.speed * STEP_SECONDS,
            self.curvatures[:, 0],
        )
        progress = travel * np.cos(heading) / (1 - curvature * self.offset)
        self.offset = (self.offset + travel * np.sin(heading)).clip(-FENCE, FENCE)
        deflection = np.where(
            np.abs(self.offset) == FENCE, 0.5, 1
        )  # the fence turns the kart aside
        self.heading = deflection * heading - curvature * progress
        self.distance = self.distance + progress
        self._update_curvatures()
        return progress / 100

    def get_observation_parts(self) -> list[np.ndarray]:
        facing = [3 * np.sin(self.heading), np.cos(self.heading)]
        return [
            self.offset / HALF_ROAD,
            *facing,
            self.speed / 25,
            self.curvatures / (2 * MAX_CURVATURE),
        ]

    def _update_curvatures(self) -> None:
        distances = (self.distance[:, None] + LOOK_AHEAD)[..., None]
        self.curvatures = MAX_CURVATURE * np.sin(
            2 * np.pi * distances / WAVELENGTHS + self.phases
        ).sum(axis=2)
