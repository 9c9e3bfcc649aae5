"""`mlagents-learn` with one part of abcrl replaced, for the ablations and for early stopping.

    python -m benchmarks.patched_learn [--without PART] [--stop-at STEP] CONFIG [FLAG...]

Every patch checks that its target exists, so a renamed target fails and cannot ablate nothing.
"""

import argparse
import contextlib
import sys
from unittest import mock

from mlagents.trainers import learn

from abcrl.penalties import advantage_penalty
from abcrl.plugin.controller import AbcTrainerController
from abcrl.policy import actor

NEGLIGIBLE_WEIGHT = 1e-9  # unlike 0, keeps the cost's value head, so the networks are the same
ABLATIONS = {  # part: the module, class or dict to patch, the attribute or key, and its new value
    "divergence": (advantage_penalty.COST_WEIGHTS, "divergence", NEGLIGIBLE_WEIGHT),
    "reversals": (advantage_penalty.COST_WEIGHTS, "shaking", NEGLIGIBLE_WEIGHT),
    "spinning": (advantage_penalty.COST_WEIGHTS, "spinning", NEGLIGIBLE_WEIGHT),
    "gate": (advantage_penalty.AdvantagePenalty, "compute_gate", lambda self: 1.0),
    "warm-up": (advantage_penalty, "MAX_WARMUP_STEPS", 1),
    "focus": (advantage_penalty, "FOCUS_COUNT", 0),
    "wide start": (actor, "INITIAL_SIGMA", 1),
}


def patch_ablation(part):
    """Return a context manager in which training runs without `part`, a key of `ABLATIONS`."""
    target, name, value = ABLATIONS[part]
    if not isinstance(target, dict):
        return mock.patch.object(target, name, value)
    if name not in target:
        raise KeyError(f"Ablation {part!r} patches the key {name!r}, but the keys are {[*target]}.")
    return mock.patch.dict(target, {name: value})


def patch_stop_step(stop_step):
    """Return a context manager in which training ends at `stop_step`, as after Ctrl-C."""

    def is_training(controller):
        return all(trainer.get_step < stop_step for trainer in controller.trainers.values())

    return mock.patch.object(AbcTrainerController, "_not_done_training", is_training)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0], allow_abbrev=False)
    parser.add_argument("--without", choices=ABLATIONS)
    parser.add_argument("--stop-at", type=int, metavar="STEP")
    options, sys.argv[1:] = parser.parse_known_args()
    with contextlib.ExitStack() as patches:
        if options.without:
            patches.enter_context(patch_ablation(options.without))
        if options.stop_at:
            patches.enter_context(patch_stop_step(options.stop_at))
        learn.main()


if __name__ == "__main__":
    main()
