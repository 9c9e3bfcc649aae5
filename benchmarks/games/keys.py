"""One branch of seven keys, as in Unity's PushBlock and Hallway: run to flags among boulders."""

import numpy as np
from benchmarks.games.fixed_horizon_env import FixedHorizonEnv, clip_positions, split_complex
from gymnasium.spaces import Discrete

WALL = 10.0
BOULDERS = 2
BOULDER_SPEED = 0.3  # per decision, at 10 decisions a second
VELOCITY_SMOOTHING = 0.5  # the fraction of the velocity error removed per decision
CONTACT_RADIUS = 1.5
APPROACH_REWARD = 0.05  # per metre gained on the flag
# Nothing, forward, back, turn left, turn right, strafe left, strafe right.
VELOCITIES = np.array([0, 0.8, -0.4, 0, 0, 0.5j, -0.5j])  # ahead + i · left
TURNS = np.exp(1j * np.radians([0, 0, 0, 20, -20, 0, 0]))


class Keys(FixedHorizonEnv):
    """A flag gives 1 and respawns. Each decision in contact with a boulder costs 0.2."""

    episode_length = 300
    single_action_space = Discrete(len(VELOCITIES))

    def reset_state(self) -> None:
        self.player, self.flag = self.sample_positions(WALL - 1, 2, self.num_envs)
        self.facing = np.exp(2j * np.pi * self.np_random.random(self.num_envs))
        self.velocity = np.zeros(self.num_envs, complex)
        self.boulders = self.sample_positions(WALL, self.num_envs, BOULDERS)
        self.boulder_velocities = BOULDER_SPEED * np.exp(
            2j * np.pi * self.np_random.random(self.boulders.shape)
        )

    def apply_actions(self, actions: np.ndarray) -> np.ndarray:
        previous_distance = np.abs(self.flag - self.player)
        self.facing *= TURNS[actions]
        self.velocity += VELOCITY_SMOOTHING * (VELOCITIES[actions] * self.facing - self.velocity)
        self.player = clip_positions(self.player + self.velocity, WALL)
        self.boulders += self.boulder_velocities
        self.boulder_velocities.real[np.abs(self.boulders.real) > WALL] *= -1
        self.boulder_velocities.imag[np.abs(self.boulders.imag) > WALL] *= -1
        distance = np.abs(self.flag - self.player)
        reached = distance < CONTACT_RADIUS
        self.flag[reached] = self.sample_positions(WALL - 1, np.count_nonzero(reached))
        touching = (np.abs(self.boulders - self.player[:, None]) < CONTACT_RADIUS).any(axis=1)
        return reached + APPROACH_REWARD * (previous_distance - distance) - 0.2 * touching

    def get_observation_parts(self) -> list[np.ndarray]:
        to_local = self.facing.conj()[:, None]
        offsets = (np.column_stack([self.flag, self.boulders]) - self.player[:, None]) * to_local
        motions = np.column_stack([self.velocity, self.boulder_velocities]) * to_local
        return split_complex(offsets / (np.abs(offsets) + 2), motions)
