"""The skill dial: score, smoothness and reaction time at each skill level.

    python -m benchmarks.skill [GAME...]

In the duel, skill 1 is also compared with a brain trained for that setting alone, and with the
ordinary brain of `benchmarks.defaults` when the same delay is added afterwards.
"""

from collections import deque

import numpy as np
from benchmarks import defaults
from benchmarks.runs import (
    Experiment,
    make_human_like_override,
    print_table,
    run_reports,
    stack_seed_metrics,
)

from abcrl.config.human_like import Skill
from abcrl.games.duel import rules, sensors
from abcrl.play.brain_evaluator import evaluate_brain
from abcrl.play.overrides import ConditioningOverrides
from abcrl.specs.conditioning import ConditioningSpec

CONTROL_LIMITS = {"jump": {"presses_per_minute": 6}}
HELD_OUT_SEEDS = [34, 35, 36]  # not used in tuning the skill dial
GAMES = {  # and the steps that a skill brain trains for
    "duel": (
        Experiment("trainer_configs/duel.yaml", "abcrl:duel", 32, 128, HELD_OUT_SEEDS),
        2_000_000,
    ),
    "banana": (
        Experiment("trainer_configs/banana.yaml", "abcrl:banana", 8, seeds=HELD_OUT_SEEDS),
        1_500_000,
    ),
    "defend": (
        Experiment(
            "trainer_configs/vizdoom/defend_the_center_analogue.yaml",
            seeds=HELD_OUT_SEEDS,
            episodes=96,
        ),
        1_000_000,
    ),
}
LAG_COUNT = 12


def measure_reactions(run, **options):
    """Kills a minute, and the decisions from an opponent's appearing to the turn towards it.

    The *onset* is the first lag at which the mean turn is significantly towards the opponent.
    The *median* is of the first decision that turns towards it by over 3°.
    """
    observations, turns = [], []
    inner_wrapper = options.pop("wrap", lambda policy: policy)

    def record_steps(policy):
        def select_actions(inputs):
            actions = policy(inputs)
            observations.append(inputs.obs[0][:, [sensors.PRESENT, sensors.LEFT]])
            turns.append(actions.continuous[:, rules.YAW] * rules.YAW_DEGREES)
            return actions

        return select_actions

    episodes = evaluate_brain(
        run,
        "abcrl:duel",
        seed=5000,
        areas=64,
        wrap=lambda policy: record_steps(inner_wrapper(policy)),
        **options,
    )
    present, left = np.moveaxis(observations, -1, 0)
    step, agent = np.nonzero(np.diff(present[:-LAG_COUNT], axis=0, prepend=1) > 0)
    subsequent_turns = np.array(turns)[step[:, None] + np.arange(LAG_COUNT), agent[:, None]]
    turns_towards = subsequent_turns * np.sign(left[step, agent])[:, None]
    standard_error = turns_towards.std(axis=0) / np.sqrt(len(turns_towards))
    is_significant = turns_towards.mean(axis=0) > 4 * standard_error
    has_turned = np.append(turns_towards > 3, np.ones((len(turns_towards), 1)), axis=1)
    first_turn_lags = has_turned.argmax(axis=1)
    decision_ms = 1000 / rules.DECISIONS_PER_SECOND
    kills = episodes.get_total("kills").mean()
    return {
        "kills": kills,
        "onset ms": decision_ms * is_significant.argmax(),
        "median ms": decision_ms * np.median(first_turn_lags),
    }


def measure_reactions_by_seed(runs, **options):
    return stack_seed_metrics([measure_reactions(run, **options) for run in runs])


def make_delay_wrapper(decisions):
    def wrap(policy):
        history = deque(maxlen=decisions + 1)

        def select_actions(inputs):
            history.append(inputs.obs)
            return policy(inputs._replace(obs=history[0]))

        return select_actions

    return wrap


def train_skill_brains(name, directory, skill=True, **settings):
    experiment, steps = GAMES[name]
    limits = {"controls": CONTROL_LIMITS} if name == "duel" else {}
    return experiment.train(
        directory,
        make_human_like_override(skill=skill, **limits, **settings) | {"max_steps": steps},
    )


def report_game(name, output_directory):
    experiment, runs = GAMES[name][0], train_skill_brains(name, output_directory / name / "skill")
    options_by_skill = {
        f"Skill {skill:g}": {"sliders": ConditioningOverrides(skill=skill)}
        for skill in ConditioningSpec.LEVELS[::-1].tolist()
    }
    rows = {
        title: experiment.evaluate(runs, **options) for title, options in options_by_skill.items()
    }
    print_table(name, rows)
    for measure in ("score", "presses_jump")[: 1 + (name == "duel")]:
        print(f"\n{measure}, by seed:\n{np.round([row[measure] for row in rows.values()], 1).T}")
    if name == "duel":
        rows = {
            title: measure_reactions_by_seed(runs, **options)
            for title, options in options_by_skill.items()
        }
        reaction, error = Skill().reaction_ms[0], Skill().aim_error[0]
        fixed_ranges = {"reaction_ms": [reaction] * 2, "aim_error": [error] * 2}
        rows["Trained for skill 1 alone"] = measure_reactions_by_seed(
            train_skill_brains(name, output_directory / name / "alone", fixed_ranges)
        )
        ordinary_runs = defaults.GAMES[name].train(output_directory / name / "auto")
        rows["Ordinary brain"] = measure_reactions_by_seed(ordinary_runs)
        delay_wrapper = make_delay_wrapper(round(reaction / 1000 * rules.DECISIONS_PER_SECOND))
        rows["Ordinary brain, delayed afterwards"] = measure_reactions_by_seed(
            ordinary_runs, wrap=delay_wrapper
        )
        print_table("Kills and reactions", rows)


if __name__ == "__main__":
    run_reports(__doc__, GAMES, report_game)
