"""The default method against plain PPO, in nine games, with one set of defaults.

    python -m benchmarks.defaults [GAME...]

Both use the steps and hyperparameters of the game's config. The score is compared with the higher
of `method: none` and the same brain at dial 0, and the smoothness metrics with `method: none`.
"""

import numpy as np
from benchmarks.runs import NO_PENALTY_OVERRIDE, Experiment, print_table, run_reports

from abcrl.onnx_models.contract import validate_brain
from abcrl.onnx_models.loading import find_brains
from abcrl.play.overrides import ConditioningOverrides

HELD_OUT_SEEDS = [27, 28, 29]  # lower seeds of these two games were used in tuning
GAMES = {
    "banana": Experiment("trainer_configs/banana.yaml", "abcrl:banana", 8, seeds=HELD_OUT_SEEDS),
    "analogue": Experiment(
        "trainer_configs/banana_continuous.yaml", "abcrl:banana+continuous", 8, seeds=HELD_OUT_SEEDS
    ),
    "lava": Experiment("trainer_configs/lava.yaml", "abcrl:lava", 32),
    "duel": Experiment("trainer_configs/duel.yaml", "abcrl:duel", 32, episodes=128),
    **{
        name: Experiment(f"benchmarks/games/{name}.yaml", episodes=128)
        for name in ("kart", "body", "cards", "stick", "keys")
    },
}


def report_game(name, output_directory):
    experiment = GAMES[name]
    baseline_runs = experiment.train(output_directory / name / "none", NO_PENALTY_OVERRIDE)
    default_runs = experiment.train(output_directory / name / "auto")
    rows = {"PPO": experiment.evaluate(baseline_runs), "Default": experiment.evaluate(default_runs)}
    rows["Deterministic"] = experiment.evaluate(default_runs, deterministic=True)
    rows |= {
        f"Dial {dial}": experiment.evaluate(default_runs, sliders=ConditioningOverrides(dial=dial))
        for dial in (0, 1)
    }
    print_table(name, rows)
    reference_score = max(rows["PPO"]["score"].mean(), rows["Dial 0"]["score"].mean())
    dials = [validate_brain(find_brains(run)[0]).card.setting.dial for run in default_runs]
    print(
        f"\nShare of the stronger score: {np.round(rows['Default']['score'] / reference_score, 3)}"
    )
    print(f"The card's dial: {dials}")


if __name__ == "__main__":
    run_reports(__doc__, GAMES, report_game)
