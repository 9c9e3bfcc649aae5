"""Validation of a game's values, since one NaN would propagate through a whole network."""

import numpy as np

from abcrl.errors import InputError


def check_finite(values: np.ndarray, agent_ids: np.ndarray, behavior: str, quantity: str) -> None:
    """Raise `InputError` naming `quantity` if `values` [agents, ...] has a NaN or an infinity."""
    finite = np.isfinite(values)
    if np.count_nonzero(finite) < finite.size:
        index = tuple(np.argwhere(~finite)[0].tolist())
        location = f" at index {list(index[1:])}" if values.ndim > 1 else ""
        raise InputError(
            f"Behavior '{behavior}', agent {agent_ids[index[0]]}: its {quantity} is {values[index]}"
            f"{location}. Make the game send finite numbers; a division by zero is the usual cause."
        )
