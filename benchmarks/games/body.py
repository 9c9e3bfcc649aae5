"""A body on torques: a two-jointed arm holds its hand on a target, against gravity."""

import numpy as np
from benchmarks.games.fixed_horizon_env import FixedHorizonEnv, split_complex
from gymnasium.spaces import Box

STEP_SECONDS = 0.05  # per decision
MAX_TORQUE = np.array([[20.0], [10.0]])  # of the shoulder and the elbow, in N·m
FRICTION = np.array([[4.0], [2.0]])
ARMATURE = 0.3  # each motor's own inertia
GRAVITY = 3.0
TARGET_DECISIONS = 60  # before the target moves
HALF_REWARD_DISTANCE = 0.4  # metres from the target at which the reward is halved


class Body(FixedHorizonEnv):
    """Each link is 1 m long, with 1 kg at its end. A second with the hand on target gives 1."""

    episode_length = 300
    single_action_space = Box(-1, 1, (2,))

    def reset_state(self) -> None:
        # The shoulder's angle is from straight down, and the elbow's from the upper arm.
        self.angles = self.np_random.uniform(-1, 1, (2, self.num_envs))
        self.speeds = np.zeros((2, self.num_envs))
        self._move_target()

    def apply_actions(self, actions: np.ndarray) -> np.ndarray:
        (shoulder, elbow), (shoulder_speed, elbow_speed) = self.angles, self.speeds
        sine, cosine = np.sin(elbow), np.cos(elbow)
        shoulder_torque, elbow_torque = MAX_TORQUE * actions.T - FRICTION * self.speeds
        forearm_weight = GRAVITY * np.sin(shoulder + elbow)
        shoulder_torque += (
            sine * elbow_speed * (2 * shoulder_speed + elbow_speed)
            - 2 * GRAVITY * np.sin(shoulder)
            - forearm_weight
        )
        elbow_torque -= sine * shoulder_speed**2 + forearm_weight
        # The inertia matrix is [[m11, m12], [m12, m22]].
        m11, m12, m22 = 3 + 2 * cosine + ARMATURE, 1 + cosine, 1 + ARMATURE
        adjugate_torques = np.array(
            [m22 * shoulder_torque - m12 * elbow_torque, m11 * elbow_torque - m12 * shoulder_torque]
        )
        self.speeds = (self.speeds + STEP_SECONDS * adjugate_torques / (m11 * m22 - m12**2)).clip(
            -8, 8
        )
        self.angles += STEP_SECONDS * self.speeds
        error = np.abs(self.target - self._get_links().sum(axis=0))
        if self.episode_step % TARGET_DECISIONS == 0:
            self._move_target()
        return STEP_SECONDS / (1 + (error / HALF_REWARD_DISTANCE) ** 2)

    def get_observation_parts(self) -> list[np.ndarray]:
        links = self._get_links()
        error = self.target - links.sum(axis=0)
        # In each link's frame, the error gives the direction in which to turn its joint.
        return [*split_complex(links.T, error, (error * links.conj()).T), self.speeds.T / 4]

    def _get_links(self) -> np.ndarray:
        return -1j * np.exp(1j * self.angles.cumsum(axis=0))

    def _move_target(self) -> None:
        reach, angle = self.np_random.uniform([0.8, -2], [1.8, 2], (self.num_envs, 2)).T
        self.target = -1j * reach * np.exp(1j * angle)
