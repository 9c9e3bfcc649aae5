import numpy as np
from scipy.signal import lfilter

from abcrl.humans.observation_columns import ObservationColumn, ObservedTrajectory
from abcrl.humans.positions import compute_occupancy_map, find_position_columns


def find_positions(*series):
    columns = [ObservationColumn("s", 0, index) for index in range(len(series))]
    return find_position_columns(columns, [ObservedTrajectory(None, np.column_stack(series))])


def test_find_position_columns_skips_timer_heading_and_velocity():
    rng = np.random.default_rng(0)
    velocity = lfilter([1], [1, -0.7], rng.normal(size=(3, 3000)))
    x, z, angle = lfilter([0.1], [1, -0.99], velocity)
    timer, height = np.arange(3000) / 3000, np.zeros(3000)
    others = timer, np.sin(angle), np.cos(angle), velocity[0], velocity[1]
    assert find_positions(*others, x, height, z) == [5, 7]
    assert find_positions(*others) == []


def test_compute_occupancy_map_puts_bot_along_wall():
    people = np.random.default_rng(0).random((5000, 2)) * [20, 10]
    occupancy = compute_occupancy_map(people, people * [1, 0])
    assert np.shape(occupancy.bot) == (12, 24)
    assert sum(occupancy.bot[0]) > 0.99 and sum(occupancy.people[0]) < 0.12
