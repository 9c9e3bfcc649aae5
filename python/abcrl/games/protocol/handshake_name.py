"""The `name` in a handshake, in which a built-in game declares its decision rate.

Unity's protocol has no field for the rate, and stock trainers ignore the name.
"""

import re

_NAME = "abcrl"
_NAME_WITH_RATE = re.compile(rf"{_NAME} decisions_per_second=(\d{{1,6}}(?:\.\d+)?)")


def format_handshake_name(decisions_per_second: float | None) -> str:
    if decisions_per_second is None:
        return _NAME
    return f"{_NAME} decisions_per_second={decisions_per_second:f}"


def parse_decision_rate(handshake_name: str) -> float | None:
    """The declared rate, or None for any other name, such as a Unity game's."""
    match = _NAME_WITH_RATE.fullmatch(handshake_name)
    return (float(match[1]) or None) if match else None
