"""The live status display of `abcrl serve`."""

from pathlib import Path

from rich.console import Group
from rich.table import Column, Table
from rich.text import Text

from abcrl.reports.metric_estimates import format_metric_title, get_rate_unit
from abcrl.serving.live_stats import PersonaStats
from abcrl.serving.server import Server


def build_status_display(servers: list[Server]) -> Group:
    """Build a table row for each behavior, then a line of each one's metrics and personas."""
    lines = [
        f"{server.port} {snapshot.behavior}. "
        + "; ".join(
            f"{format_metric_title(spec)} {value:.{spec.decimals}f}"
            for spec, value in snapshot.figures.items()
        )
        for server in servers
        for snapshot in server.snapshots
        if snapshot.figures
    ]
    lines += [
        f"{server.port} {snapshot.behavior}. " + "; ".join(map(_format_persona, snapshot.personas))
        for server in servers
        for snapshot in server.snapshots
        if len(snapshot.personas) > 1
    ]
    return Group(build_status_table(servers), *map(Text, lines))


def _format_persona(persona: PersonaStats) -> str:
    score = "" if persona.score is None else f", score {persona.score:.3g}"
    return f"{persona.name}: {persona.agents} playing{score}"


def build_status_table(servers: list[Server]) -> Table:
    def format_optional(value: float | None, format_spec: str) -> str:
        return "" if value is None else format(value, format_spec)

    headers = ("Agents", "Decisions/s", "Score", "Dial", "Shaking", "Spins")
    columns = [Column(name, justify="right") for name in headers]
    table = Table("Port", "Behavior", "Brain", *columns, box=None)
    for server in servers:
        for snapshot in server.snapshots:
            unit, decisions_per_unit = get_rate_unit(snapshot.decisions_per_second)
            spinning = snapshot.costs.get("spinning")
            table.add_row(
                str(server.port),
                Text(snapshot.behavior),
                Text(Path(snapshot.brain).name),
                str(snapshot.agents),
                f"{snapshot.speed:,.0f}",
                format_optional(snapshot.score, ".3g"),
                format_optional(snapshot.dial, ".2f"),
                format_optional(snapshot.costs.get("shaking"), ".3f"),
                "" if spinning is None else f"{spinning * decisions_per_unit:.2f} {unit}",
            )
    return table
