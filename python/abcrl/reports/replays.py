"""Serializes replays for templates/replay.js."""

from typing import Any

import numpy as np

from abcrl.config.human_like import DEFAULT_DECISION_RATE
from abcrl.games.built_in import Scene


def serialize_replay(
    scene: Scene, poses: np.ndarray, decisions_per_second: float | None, agents: int = 1
) -> dict[str, Any]:
    """Serialize `poses` [frames, entities, 4] for JSON. The first `agents` entities have trails.

    Most entities are static, so a frame lists (entity index, *pose) only for those that changed.
    """
    poses = poses.astype(np.float64).round(2)
    changed = np.ones(poses.shape[:2], bool)
    changed[1:] = (poses[1:] != poses[:-1]).any(axis=2)
    return {
        "rate": decisions_per_second or DEFAULT_DECISION_RATE,
        "bounds": [float(edge) for edge in scene.bounds],
        "background": scene.background,
        "viewWidth": float(scene.view_width),
        "sprites": [sprite._asdict() for sprite in scene.sprites],
        "fixed": scene.fixed.astype(np.float64).round(2).tolist(),
        "agents": agents,
        "changes": [
            [
                [entity_index, *frame[entity_index].tolist()]
                for entity_index in np.flatnonzero(changed_mask).tolist()
            ]
            for frame, changed_mask in zip(poses, changed, strict=True)
        ],
    }
