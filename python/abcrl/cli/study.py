"""`abcrl study`: let people rate players blind, and analyse what they return."""

from pathlib import Path
from typing import Annotated

import typer

from abcrl.cli._options import JsonOption
from abcrl.errors import InputError

command = typer.Typer(
    help="Have people rate clips without knowing who played them.", no_args_is_help=True
)


@command.command()
def build(
    players: Annotated[
        list[str],
        typer.Argument(
            help="[NAME=]PATH of a brain, a run, recordings or videos, for each player."
        ),
    ],
    env: Annotated[
        str | None, typer.Option(help="The built-in game for brains; by default the recordings'.")
    ] = None,
    output: Annotated[
        Path, typer.Option(help="The page to write. A file beside it says who played each clip.")
    ] = Path("study.html"),
    pairs: Annotated[
        int,
        typer.Option(
            min=1,
            help="How many pairs of clips, rounded up so that all players meet equally often.",
        ),
    ] = 6,
    seconds: Annotated[
        float, typer.Option(min=0.1, max=600, help="The longest that a clip may be, in seconds.")
    ] = 20,
    goal: Annotated[
        str | None,
        typer.Option(help="Tells raters what the players try to do. Built-in games have one."),
    ] = None,
    seed: Annotated[int, typer.Option(help="Seeds the choice and order of clips.")] = 0,
) -> None:
    """Build a page on which people rate pairs of clips."""
    from abcrl.study import builder
    from abcrl.study.clips import collect_clips, get_default_goal

    named_paths = _parse_players(players)
    builder.check_study_path_unused(_validate_page_path(output))
    pair_count = builder.compute_pair_count(len(dict(named_paths)), pairs)
    clips = collect_clips(named_paths, env, pair_count, seconds, seed)
    goal = get_default_goal(clips) if goal is None else goal
    builder.write_study(
        builder.schedule_pairs(clips, pair_count, seed), list(clips), output, seconds, goal
    )
    print(f"Send {output} ({pair_count} pairs) to your raters.")
    print(f"Keep {builder.get_key_path(output)} from them: it says who played each clip.")


@command.command()
def analyse(
    key: Annotated[Path, typer.Argument(help="The study's .key.json.")],
    ratings: Annotated[
        list[Path], typer.Argument(help="Returned .csv files, or directories of them.")
    ],
    output: Annotated[
        Path | None, typer.Option(help="The report; by default STUDY.results.html.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Turn returned ratings into histograms and t-tests."""
    import json

    from abcrl.config.converter import unstructure
    from abcrl.files import write_atomically
    from abcrl.reports.tables import print_table
    from abcrl.study import analysis, builder
    from abcrl.study.ratings import QUESTIONS, read_ratings

    study_key = builder.read_key(key)
    output = _validate_page_path(
        output or key.with_name(f"{key.stem.removesuffix('.key')}.results.html")
    )
    if builder.get_key_path(output).exists():
        raise InputError(f"{output}: is a study's own page. Give another --output.")
    result = analysis.analyse_ratings(
        read_ratings(ratings, study_key), study_key.players, len(study_key.clips)
    )
    write_atomically(output, analysis.render_analysis_page(result))
    if as_json:
        print(json.dumps(unstructure(result), indent=2))
        return
    for question, answers in result.questions.items():
        for table in analysis.build_question_tables(answers, QUESTIONS[question]):
            print_table(table)
    print(*result.conclusions, sep="\n")
    print(f"{result.describe_raters()} The histograms are in {output}.")


def _parse_players(players: list[str]) -> list[tuple[str, Path]]:
    """Paths under one NAME are one player. Bare paths are never merged."""
    stems = [Path(text).stem for text in players]
    named_paths = []
    for text, stem in zip(players, stems, strict=True):
        name, _, path = text.partition("=")
        if not (name and path) or Path(text).exists():
            name, path = stem if stem and stems.count(stem) == 1 else text, text
        named_paths.append((name.strip(), Path(path).expanduser()))
    return named_paths


def _validate_page_path(output: Path) -> Path:
    if output.suffix.lower() != ".html":
        raise InputError(f"--output is {output}. Give a name that ends in .html.")
    return output
