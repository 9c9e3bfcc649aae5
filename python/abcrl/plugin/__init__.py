"""Adapters between `mlagents-learn` and `abcrl.training`, and every patch to ML-Agents."""

from typing import Any


def register() -> tuple[dict[str, Any], dict[str, Any]]:
    """The `mlagents.trainer_type` entry point: trainer classes and settings classes, by name."""
    from abcrl.plugin import patches

    try:
        from abcrl.config.trainers import TRAINER_SETTINGS
        from abcrl.plugin.trainer import TRAINERS

        patches.apply_patches()
    except Exception as error:
        patches.defer_load_error(error)
        raise
    return TRAINERS, TRAINER_SETTINGS
