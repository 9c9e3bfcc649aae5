"""`abcrl serve`: the agent server."""

import math
import signal
import sys
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from abcrl.cli._options import (
    BrainsArgument,
    ConfigOption,
    DeterministicOption,
    DialOption,
    EnvArgsOption,
    NoGraphicsOption,
    PersonaOption,
    SeedOption,
    SkillOption,
    ThresholdOption,
    WeightOption,
    WidthOption,
    check_env_args,
)
from abcrl.errors import InputError

if TYPE_CHECKING:
    from rich.live import Live

    from abcrl.serving.server import Server

_TICK_SECONDS = 0.25
_LOG_WIDTH = 120


def command(
    brains: BrainsArgument,
    port: Annotated[
        int, typer.Option("--port", "--base-port", min=1, max=65535, help="The first game's port.")
    ] = 5004,
    games: Annotated[
        int,
        typer.Option(min=1, max=64, help="How many games to serve at once, on consecutive ports."),
    ] = 1,
    config: ConfigOption = None,
    W: WeightOption = None,
    h: WidthOption = None,
    V_th: ThresholdOption = None,
    dial: DialOption = None,
    skill: SkillOption = None,
    persona: PersonaOption = None,
    roster: Annotated[
        Path | None,
        typer.Option(help="A YAML file of personas and skills to deal to each behavior's agents."),
    ] = None,
    deterministic: DeterministicOption = False,
    seed: SeedOption = 0,
    num_areas: Annotated[int, typer.Option(min=1, help="Copies of the arena to ask for.")] = 1,
    env: Annotated[
        str | None,
        typer.Option(help="A Unity build to start on each port. The server ends when they quit."),
    ] = None,
    no_graphics: NoGraphicsOption = False,
    timeout_wait: Annotated[
        int | None,
        typer.Option(min=1, help="Stop if no game calls for so many seconds. [default: never]"),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the status as JSON lines, and messages to stderr.")
    ] = False,
    status_interval: Annotated[
        float,
        typer.Option(min=_TICK_SECONDS, help="Seconds between statuses, in JSON or in a log file."),
    ] = 5.0,
    env_args: EnvArgsOption = None,
) -> None:
    """Control a running game's agents from Python.

    Each brain is loaded again when its file changes.
    """
    from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
    from functools import partial

    from rich.console import Console
    from rich.live import Live

    from abcrl.games.catalog import is_in_process
    from abcrl.onnx_models.loading import find_brains
    from abcrl.onnx_models.watcher import BrainWatcher
    from abcrl.play.brain_selection import check_duplicate_behaviors
    from abcrl.play.lessons import resolve_lessons
    from abcrl.play.overrides import ConditioningOverrides
    from abcrl.play.settings_lookup import create_settings_lookup
    from abcrl.serving.roster import Roster, read_roster
    from abcrl.serving.server import Server

    if is_in_process(env):
        raise InputError(f"--env is {env}. Give a Unity build, or play this with abcrl evaluate.")
    check_env_args(env, env_args)
    files = [file for path in brains for file in find_brains(path)]
    watcher = BrainWatcher(files)
    overrides = ConditioningOverrides(W=W, h=h, V_th=V_th, dial=dial, skill=skill, persona=persona)
    overrides.check_used_by(watcher.brains)
    parsed_roster = read_roster(roster) if roster else Roster()
    parsed_roster.validate_brains(watcher.brains)
    settings, (lessons, notes) = create_settings_lookup(config), resolve_lessons(files, config)
    console = Console(markup=False, emoji=False, highlight=False, stderr=as_json)
    stop_event = threading.Event()
    if not console.is_terminal:
        console.width = _LOG_WIDTH
    log = partial(console.print, soft_wrap=True)
    for note in [*check_duplicate_behaviors(watcher.brains), *notes]:
        log(note)
    servers = [
        Server(
            port=port + index,
            brains=watcher,
            log=log,
            stop_event=stop_event,
            overrides=overrides,
            roster=parsed_roster,
            settings=settings,
            lessons=lessons,
            build=env,
            build_options={"additional_args": env_args, "no_graphics": no_graphics},
            timeout_wait=timeout_wait,
            seed=seed + index,
            areas=num_areas,
            deterministic=deterministic,
        )
        for index in range(games)
    ]
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    live = Live(console=console, auto_refresh=False, redirect_stdout=not as_json)
    with ThreadPoolExecutor(games) as pool, live:
        try:
            running = {pool.submit(server.run) for server in servers}
            status_time = -math.inf
            while True:
                done, running = wait(running, _TICK_SECONDS, FIRST_EXCEPTION)
                for future in done:
                    future.result()
                if not running:
                    break
                watcher.reload_changed(log)
                is_due = time.monotonic() - status_time >= status_interval
                status_time = time.monotonic() if is_due else status_time
                if is_due or (console.is_terminal and not as_json):
                    _print_status(servers, live, as_json)
        except KeyboardInterrupt:
            pass
        finally:
            stop_event.set()


def _print_status(servers: list["Server"], live: "Live", as_json: bool) -> None:
    from abcrl.reports.server_tables import build_status_display
    from abcrl.serving.status import format_status_line

    has_snapshots = any(server.snapshots for server in servers)
    if as_json:
        print(*map(format_status_line, servers), sep="\n", flush=True)
    elif live.console.is_terminal:
        live.update(build_status_display(servers) if has_snapshots else "", refresh=True)
    elif has_snapshots:
        live.console.print(build_status_display(servers))
