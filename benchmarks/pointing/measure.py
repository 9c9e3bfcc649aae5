"""Measure one trained brain against each person. README.md defines the measures.

python -m benchmarks.pointing.measure RUN [--people 1-8] [--dial 1] [--plot FILE.png]
"""

import argparse
from pathlib import Path

import numpy as np
from benchmarks.pointing.bots import play_personas
from benchmarks.pointing.people import PEOPLE, get_persona_name
from benchmarks.pointing.plots import plot_paths
from benchmarks.pointing.reference import Columns, HumanReference


def add_people_option(parser: argparse.ArgumentParser) -> None:
    def parse_people(text: str) -> list[int]:
        ranges = [part.split("-") for part in text.split(",")]
        people = {person for ends in ranges for person in range(int(ends[0]), int(ends[-1]) + 1)}
        if not people or not people <= set(PEOPLE):
            raise argparse.ArgumentTypeError(f"give people from 1 to {len(PEOPLE)}, as in 1-8,11")
        return sorted(people)

    parser.add_argument(
        "--people", type=parse_people, default=list(PEOPLE), help="such as 1-8,11; by default all"
    )


def print_people_table(people: list[int], columns: Columns) -> None:
    print(f"| | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
    rows = np.column_stack(list(columns.values()))
    names = [*map(get_persona_name, people), "Mean"]
    for name, row in zip(names, [*rows, rows.mean(axis=0)], strict=True):
        print(f"| {name} | {' | '.join(f'{value:.1f}' for value in row)} |", flush=True)


def add_human_columns(reference: HumanReference, bot_columns: Columns) -> Columns:
    held_out = reference.measure_held_out_blocks()
    return {
        "person's training score": reference.train_scores,
        "person's held-out score": held_out["score"],
        **bot_columns,
        "person identified %": held_out["identified %"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("run", type=Path, help="a run directory or a brain file")
    add_people_option(parser)
    parser.add_argument("--dial", type=float, help="by default the card's")
    parser.add_argument("--plot", type=Path, help="an image file for the cursor paths")
    options = parser.parse_args()
    reference = HumanReference(options.people)
    results = play_personas(options.run, options.people, options.dial)
    print_people_table(
        options.people, add_human_columns(reference, reference.measure_bots(results))
    )
    if options.plot:
        plot_paths(results, options.plot)


if __name__ == "__main__":
    main()
