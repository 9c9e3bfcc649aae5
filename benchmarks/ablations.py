"""The default method with one part removed at a time.

    python -m benchmarks.ablations [banana] [analogue] [duel] [lapses]

Each row is evaluated at dial ½, so that the rows differ only in the removed part. Attention lapses
are ablated in the runs of `benchmarks.skill`. `benchmarks.patched_learn` defines the other parts.
"""

from benchmarks import skill
from benchmarks.defaults import GAMES
from benchmarks.runs import print_table, run_reports

from abcrl.play.overrides import ConditioningOverrides

PARTS = {
    "banana": ["divergence", "reversals", "spinning", "gate", "focus"],
    "analogue": ["wide start"],
    "duel": ["warm-up"],
}


def report_lapses(output_directory):
    for name in ("duel", "banana"):
        experiment, rows = skill.GAMES[name][0], {}
        for variant, ranges in {"skill": True, "no_lapses": {"lapses": 0}}.items():
            runs = skill.train_skill_brains(name, output_directory / name / variant, ranges)
            strongest, weakest = (
                experiment.evaluate(runs, sliders=ConditioningOverrides(skill=level))["score"]
                for level in (1, 0)
            )
            percentage = 100 * weakest / strongest
            rows[variant] = {"Skill 1": strongest, "Skill 0": weakest, "%": percentage}
        print_table(name, rows)


def report_ablations(name, output_directory):
    if name == "lapses":
        return report_lapses(output_directory)
    experiment, directory = GAMES[name], output_directory / name
    runs = {"Everything": experiment.train(directory / "auto")}
    for part in PARTS[name]:
        runs[f"No {part}"] = experiment.train(directory / part, patch_flags=[f"--without={part}"])
    sliders = ConditioningOverrides(dial=0.5)
    rows = {title: experiment.evaluate(runs[title], sliders=sliders) for title in runs}
    return print_table(name, rows)


if __name__ == "__main__":
    run_reports(__doc__, [*PARTS, "lapses"], report_ablations)
