"""The status of a server as one line of JSON. Every key below is documented."""

import json
import math
from datetime import datetime, timezone
from typing import Any

from abcrl.serving.live_stats import StatsSnapshot
from abcrl.serving.server import Server


def format_status_line(server: Server) -> str:
    snapshots = server.snapshots
    status = {
        "time": datetime.now(timezone.utc).isoformat(timespec="milliseconds"),
        "port": server.port,
        "state": "playing" if snapshots else "idle" if server.has_game else "waiting",
        "behaviors": list(map(_describe_behavior, snapshots)),
    }
    return json.dumps(status, allow_nan=False)


def _describe_behavior(snapshot: StatsSnapshot) -> dict[str, Any]:
    return {
        "behavior": snapshot.behavior,
        "brain": snapshot.brain,
        "agents": snapshot.agents,
        "speed": snapshot.speed,
        "score": _replace_non_finite(snapshot.score),
        "dial": _replace_non_finite(snapshot.dial),
        "personas": [
            persona._asdict() | {"score": _replace_non_finite(persona.score)}
            for persona in snapshot.personas
        ],
        "figures": {
            spec.name: _replace_non_finite(value) for spec, value in snapshot.figures.items()
        },
    }


def _replace_non_finite(value: float | None) -> float | None:
    """JSON has no NaN or infinity, which a game can send."""
    return value if value is not None and math.isfinite(value) else None
