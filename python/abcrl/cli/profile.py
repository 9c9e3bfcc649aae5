"""`abcrl profile`: the statistics of recorded play."""

from pathlib import Path
from typing import Annotated

import typer

from abcrl.cli._options import JsonOption
from abcrl.errors import InputError


def command(
    recordings: Annotated[
        list[Path],
        typer.Argument(help=".demo files, or directories of them. A subdirectory is a persona."),
    ],
    config: Annotated[
        Path | None,
        typer.Option(help="A trainer config that says which action turns, and the decision rate."),
    ] = None,
    behavior: Annotated[
        str | None, typer.Option(help="Which of the config's behaviors to use, if it has several.")
    ] = None,
    output: Annotated[Path | None, typer.Option(help="Save the profile as this .yaml.")] = None,
    player: Annotated[str | None, typer.Option(help="Whose play this is, for reports.")] = None,
    plot: Annotated[
        Path | None, typer.Option(help="Draw how long each control is held, in this .svg or .png.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Measure how people play, from their recordings."""
    import json

    import attr

    from abcrl.config.converter import unstructure
    from abcrl.config.human_like import HumanLike
    from abcrl.files import write_atomically
    from abcrl.humans.human_data import read_persona_recordings
    from abcrl.humans.profile_files import save_profile
    from abcrl.humans.profiling import (
        profile_each_persona,
        profile_each_recording,
        profile_recordings,
    )
    from abcrl.humans.sources import find_persona_files, group_command_paths
    from abcrl.reports import hold_plots, plots
    from abcrl.reports.profile_tables import (
        build_persona_table,
        build_profile_table,
        build_variation_table,
        compute_feature_variation,
    )
    from abcrl.reports.tables import print_table
    from abcrl.specs.controls import build_controls

    settings = HumanLike()
    if config:
        from abcrl.config.run import read_human_like

        settings = read_human_like(config, behavior)
    if output:
        _check_output(output)
    renderers = {".svg": plots.render_svg, ".png": plots.render_png}
    if plot and plot.suffix.lower() not in renderers:
        raise InputError(f"--plot is {plot}. Give a name that ends in .svg or .png.")
    files_by_persona = find_persona_files(group_command_paths(recordings))
    if player and len(files_by_persona) == 1:
        files_by_persona = find_persona_files({player: next(iter(files_by_persona.values()))})
    loaded_recordings = read_persona_recordings(files_by_persona)
    profile = profile_recordings(loaded_recordings, settings, source=player)
    if output:
        save_profile(profile, output)
    profile_by_recording = profile_each_recording(loaded_recordings, settings, profile.action_spec)
    profile_by_persona = profile_each_persona(loaded_recordings, settings, profile.action_spec)
    variations = {
        "recordings": compute_feature_variation(profile_by_recording),
        "personas": compute_feature_variation(profile_by_persona),
    }
    settings = attr.evolve(
        settings, turn=profile.turn, decisions_per_second=profile.decisions_per_second
    )
    controls = build_controls(settings, profile.action_spec)
    if plot:
        plotted_profiles = profile_by_persona if variations["personas"] else profile_by_recording
        if len(plotted_profiles) > len(plots.COLOURS):
            plotted_profiles = {profile.source: profile}
        players = {name: player_profile.tracks for name, player_profile in plotted_profiles.items()}
        render = renderers[plot.suffix.lower()]
        write_atomically(
            plot, hold_plots.plot_hold_lengths(players, controls, settings.decision_rate, render)
        )
    if as_json:
        truncated_paths = [
            str(recording.path) for recording in loaded_recordings if recording.is_truncated
        ]
        fields = unstructure(attr.evolve(profile, tracks=[]))
        del fields["tracks"]
        for name, persona_profile in profile_by_persona.items():
            fields["personas"][name]["features"] = unstructure(persona_profile.features)
        for unit, spreads in variations.items():
            fields[f"between_{unit}"] = {name: item._asdict() for name, item in spreads.items()}
        print(json.dumps(fields | {"cut_short": truncated_paths}, indent=2))
        return
    print_table(build_profile_table(profile))
    print_table(build_persona_table(profile_by_persona, settings.decision_rate))
    if len(profile_by_recording) == len(profile_by_persona):  # both tables would be the same
        del variations["recordings"]
    for unit, spreads in variations.items():
        if spreads:
            print_table(build_variation_table(spreads, unit))
    print_table(hold_plots.build_hold_table(profile.tracks, controls))
    if not profile.turn:
        print("For shaking and spinning, give a --config that says which action turns.")
    if plot:
        print(f"Drew the hold lengths in {plot}.")
    if output:
        print(f"Saved {output}. Give it to a trainer as `humans:`.")


def _check_output(output: Path) -> None:
    """A profile may replace a profile, and nothing else."""
    from abcrl.humans.profile_files import read_profile

    if output.suffix.lower() == ".demo":
        raise InputError(f"{output}: is a recording's name. Give --output a .yaml file.")
    if output.is_dir() or (output.exists() and output.stat().st_size):
        try:
            read_profile(output)
        except InputError:
            raise InputError(
                f"{output}: exists and is not a profile, so it is kept. Give another --output."
            ) from None
