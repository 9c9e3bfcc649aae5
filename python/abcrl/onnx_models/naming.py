"""A brain's file is named after its behavior, which the game defines."""

from abcrl.errors import InputError


def validate_behavior_name(behavior: str) -> None:
    if not behavior.strip(". ") or set(behavior) & set("/\\:"):
        raise InputError(
            f"The behavior name {behavior!r} cannot name a file. Rename it in the game."
        )
