"""A maze's walls, read from its WAD file."""

import struct

import numpy as np
from benchmarks.mazes.players import find_data_file

MAP = "MAP06"  # the one that the people played
RADIUS = 16  # half the side of the player, and of each of the four landmarks
_PLAYER_START, _BLOCKING, _NO_SIDE = 1, 1, 0xFFFF


def read_walls(maze: str) -> np.ndarray:
    """All that blocks the player, as lines [n, 4] from (x, y) to (x, y). The floor is level."""
    lumps = _read_lumps(find_data_file(f"{maze}.wad").read_bytes())
    corners = list(struct.iter_unpack("<2h", lumps["VERTEXES"]))
    walls = [
        corners[start] + corners[end]
        for start, end, flags, back in struct.iter_unpack("<3H8xH", lumps["LINEDEFS"])
        if flags & _BLOCKING or back == _NO_SIDE
    ]
    square = RADIUS * np.array([[-1, -1, 1, -1], [1, -1, 1, 1], [1, 1, -1, 1], [-1, 1, -1, -1]])
    for x, y, kind in struct.iter_unpack("<2x2h4xh8x", lumps["THINGS"]):
        if kind != _PLAYER_START:
            walls.extend(square + np.array([x, y, x, y]))
    return np.array(walls, float)


def _read_lumps(wad: bytes) -> dict[str, bytes]:
    """The map's parts, which are in Hexen's format and follow its name in the directory."""
    count, start = struct.unpack_from("<4x2i", wad)
    directory = struct.iter_unpack("<2i8s", wad[start : start + 16 * count])
    lumps = [
        (name.rstrip(b"\0").decode(), wad[offset : offset + size])
        for offset, size, name in directory
    ]
    first = [name for name, _ in lumps].index(MAP)
    return dict(lumps[first + 1 : first + 5])
