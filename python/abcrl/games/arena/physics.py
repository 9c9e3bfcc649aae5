"""Random numbers, motion and ray casting in a square arena centred on the origin, with y upwards.

An arena is float64 [entities, 6], agents first. Only + - * / and sqrt are used, in double
precision and in the order written, so that a port to another language is bit-identical.
"""

import math

import numba
import numpy as np

X, Y, FACING_X, FACING_Y, VELOCITY_X, VELOCITY_Y = range(6)

STEP_SECONDS = 0.02
STEPS_PER_DECISION = 4
TURN_DEGREES = 6  # in one step, anticlockwise
TURN_RADIANS = TURN_DEGREES * math.pi / 180
DAMPING = 0.94  # of the velocity in each step: Unity's speed limiter (0.95) and its drag (0.99)
AGENT_RADIUS = 1.0

RAY_LENGTH = 50.0
RAY_RADIUS = 0.5
# The (forward, left) unit vector of each ray, in the order of Unity's ray sensor with its default
# three rays per side over 70 degrees.
RAYS = (
    (1.0, 0.0),
    (0.918216, -0.396080),
    (0.918216, 0.396080),
    (0.686242, -0.727374),
    (0.686242, 0.727374),
    (0.342020, -0.939693),
    (0.342020, 0.939693),
)


def make_random_states(seed: int, areas: int) -> np.ndarray:
    """Generator states, uint64 [areas, 1]: `seed` in the high 32 bits, the area in the low."""
    return np.uint64(seed % 2**32 << 32) + np.arange(areas, dtype=np.uint64)[:, None]


@numba.njit(cache=True)
def sample_uniform(random_state: np.ndarray) -> float:
    """The next number in [0, 1) from SplitMix64."""
    random_state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = random_state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits = bits ^ (bits >> np.uint64(31))
    return (bits >> np.uint64(11)) / 2.0**53


@numba.njit(cache=True)
def randomize_position(entity: np.ndarray, extent: float, random_state: np.ndarray) -> None:
    """Move `entity` to a uniformly random position within ±`extent` on both axes."""
    entity[X] = (2 * sample_uniform(random_state) - 1) * extent
    entity[Y] = (2 * sample_uniform(random_state) - 1) * extent


@numba.njit(cache=True)
def spawn_agent(agent: np.ndarray, extent: float, random_state: np.ndarray) -> None:
    """Put `agent` at rest at a random position, facing a random multiple of TURN_DEGREES."""
    randomize_position(agent, extent, random_state)
    agent[FACING_X], agent[FACING_Y], agent[VELOCITY_X], agent[VELOCITY_Y] = 1.0, 0.0, 0.0, 0.0
    for _ in range(int(sample_uniform(random_state) * (360 // TURN_DEGREES))):
        _rotate_agent(agent, TURN_RADIANS)


@numba.njit(cache=True, inline="always")
def _rotate_agent(agent: np.ndarray, radians: float) -> None:
    """Rotate by a small angle with Taylor series, since sin and cos differ among platforms."""
    square = radians * radians
    sine = radians * (1 - square / 6 * (1 - square / 20 * (1 - square / 42)))
    cosine = 1 - square / 2 * (1 - square / 12 * (1 - square / 30))
    x, y = agent[FACING_X], agent[FACING_Y]
    agent[FACING_X], agent[FACING_Y] = x * cosine - y * sine, x * sine + y * cosine


@numba.njit(cache=True, inline="always")
def move_agent(agent: np.ndarray, move: float, turn: float, thrust: float, wall: float) -> None:
    """One physics step: turn, accelerate by up to `thrust`, move, and clamp to ±`wall`."""
    _rotate_agent(agent, min(max(turn, -1.0), 1.0) * TURN_RADIANS)
    acceleration = min(max(move, -1.0), 1.0) * thrust
    limit = wall - AGENT_RADIUS
    for axis in range(2):
        velocity = (agent[VELOCITY_X + axis] + acceleration * agent[FACING_X + axis]) * DAMPING
        position = agent[X + axis] + velocity * STEP_SECONDS
        if abs(position) > limit:
            position, velocity = math.copysign(limit, position), 0.0
        agent[X + axis], agent[VELOCITY_X + axis] = position, velocity


@numba.njit(cache=True, inline="always")
def is_within_distance(
    arena: np.ndarray, first_index: int, second_index: int, distance: float
) -> bool:
    x, y = (
        arena[second_index, X] - arena[first_index, X],
        arena[second_index, Y] - arena[first_index, Y],
    )
    return x * x + y * y < distance * distance


@numba.njit(cache=True, inline="always")
def to_local(agent: np.ndarray, x: float, y: float) -> tuple[float, float]:
    """The (forward, left) components of the world vector (`x`, `y`) in `agent`'s frame."""
    return x * agent[FACING_X] + y * agent[FACING_Y], y * agent[FACING_X] - x * agent[FACING_Y]


@numba.njit(cache=True, inline="always")
def to_world(agent: np.ndarray, forward: float, left: float) -> tuple[float, float]:
    x, y = agent[FACING_X], agent[FACING_Y]
    return forward * x - left * y, forward * y + left * x


@numba.njit(cache=True, inline="always")
def compute_wall_distance(position: float, direction: float, wall: float) -> float:
    """Along one axis, in multiples of `direction`."""
    if direction == 0:
        return math.inf
    return (math.copysign(wall, direction) - position) / direction


@numba.njit(cache=True, inline="always")
def _find_ray_candidates(
    arena: np.ndarray, agent_index: int, radii: np.ndarray, candidates: np.ndarray
) -> int:
    """Fill `candidates` with the indices of the entities that a ray can hit; return the count."""
    agent, candidate_count = arena[agent_index], 0
    for entity in range(len(arena)):
        forward, left = to_local(agent, arena[entity, X] - agent[X], arena[entity, Y] - agent[Y])
        hit_radius = radii[entity] + RAY_RADIUS
        near = forward * forward + left * left < (RAY_LENGTH + hit_radius) ** 2
        candidates[candidate_count] = entity
        candidate_count += near & (forward > -hit_radius) & (entity != agent_index)
    return candidate_count


@numba.njit(cache=True)
def cast_rays(
    arenas: np.ndarray, agents_per_area: int, tags: np.ndarray, radii: np.ndarray, wall: float
) -> np.ndarray:
    """Every agent's ray sensor: float32 [areas * agents, rays * (tags + 2)].

    `tags` and `radii` are [entities], and the walls take the tag after the highest. Each ray gives
    a one-hot of the tag that it hits, then 1 for a miss, then the distance over `RAY_LENGTH`.
    """
    wall_tag = tags.max() + 1
    miss_index, width = wall_tag + 1, wall_tag + 3
    observations = np.zeros((len(arenas) * agents_per_area, len(RAYS) * width), np.float32)
    candidates = np.empty(len(tags), np.uint32)
    for row in range(len(observations)):
        arena, agent_index = arenas[row // agents_per_area], row % agents_per_area
        x, y = arena[agent_index, X], arena[agent_index, Y]
        candidate_count = _find_ray_candidates(arena, agent_index, radii, candidates)
        for ray in range(len(RAYS)):
            ray_x, ray_y = to_world(arena[agent_index], RAYS[ray][0], RAYS[ray][1])
            nearest = min(
                compute_wall_distance(x, ray_x, wall - RAY_RADIUS),
                compute_wall_distance(y, ray_y, wall - RAY_RADIUS),
            )
            hit_index = wall_tag
            if nearest >= RAY_LENGTH:
                nearest, hit_index = RAY_LENGTH, miss_index
            for index in range(candidate_count):
                entity = candidates[index]
                to_x, to_y = arena[entity, X] - x, arena[entity, Y] - y
                along, lateral = to_x * ray_x + to_y * ray_y, to_y * ray_x - to_x * ray_y
                hit_radius = radii[entity] + RAY_RADIUS
                if abs(lateral) < hit_radius and along > 0:
                    distance = max(
                        0.0, along - math.sqrt(hit_radius * hit_radius - lateral * lateral)
                    )
                    if distance < nearest:
                        nearest, hit_index = distance, tags[entity]
            observations[row, ray * width + hit_index] = 1
            observations[row, ray * width + width - 1] = nearest / RAY_LENGTH
    return observations


@numba.njit(cache=True)
def compute_local_velocities(arenas: np.ndarray, agents_per_area: int, thrust: float) -> np.ndarray:
    """Each agent's (forward, left) velocity divided by its top speed: float32 [agents, 2]."""
    top_speed = thrust * DAMPING / (1 - DAMPING)
    velocities = np.empty((len(arenas) * agents_per_area, 2), np.float32)
    for row in range(len(velocities)):
        agent = arenas[row // agents_per_area, row % agents_per_area]
        forward, left = to_local(agent, agent[VELOCITY_X], agent[VELOCITY_Y])
        velocities[row, 0], velocities[row, 1] = forward / top_speed, left / top_speed
    return velocities
