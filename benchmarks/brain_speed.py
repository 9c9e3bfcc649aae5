"""A brain's file size, and its time for a decision in onnxruntime, over those of a stock brain.

    python -m benchmarks.brain_speed

Both are untrained, with 2 layers of 128 units, and run on one thread. Only the outputs that
Unity reads are computed: the sampled actions and the recurrent state. Times are medians of three
alternating repeats.
"""

import argparse
import tempfile
import timeit
from pathlib import Path

import numpy as np
import onnx
from benchmarks.runs import ROOT
from mlagents.trainers.policy.torch_policy import TorchPolicy
from mlagents.trainers.settings import NetworkSettings
from mlagents.trainers.torch_entities.model_serialization import ModelSerializer
from mlagents.trainers.torch_entities.networks import SimpleActor
from mlagents_envs.base_env import ActionSpec, BehaviorSpec

from abcrl.config.human_like import HumanLike, Skill
from abcrl.config.run import read_human_like
from abcrl.games.catalog import open_built_in
from abcrl.onnx_models.card import Card
from abcrl.onnx_models.export import export_brain
from abcrl.onnx_models.session import open_session
from abcrl.plugin import patches
from abcrl.policy.action_head import ActionHead
from abcrl.policy.actor import Actor
from abcrl.policy.networks import prepare_network
from abcrl.specs.sensors import TURN_SENSOR

CASES = {  # the game, its config, and whether the brain has a skill dial
    "Banana": ("banana", "banana", False),
    "Analogue Banana": ("banana+continuous", "banana_continuous", False),
    "Duel": ("duel", "duel", False),
    "Duel, with skill": ("duel", "duel", True),
    "84 × 84 camera": ("banana+camera=84", "banana", False),
}
AXIS_COUNTS, OBSERVATION_SIZE = (2, 39), 8  # few observations leave the stock brain smallest
BATCH_SIZES = (1, 32)
OUTPUT_NAMES = ("continuous_actions", "discrete_actions", "recurrent_out")


def export_stock_brain(spec):
    options = {"conditional_sigma": False, "tanh_squash": False}
    policy = TorchPolicy(0, spec, NetworkSettings(), SimpleActor, options)
    with tempfile.TemporaryDirectory() as directory:
        ModelSerializer(policy).export_policy_model(f"{directory}/stock")
        return onnx.load(Path(directory, "stock.onnx"))


def make_cases():
    """Yield the name, the behavior spec and the settings of each brain."""
    for name, (game, config, has_skill) in CASES.items():
        [spec] = open_built_in(game, areas=1, seed=0).behavior_specs.values()
        settings = read_human_like(ROOT / f"trainer_configs/{config}.yaml")
        settings.skill = Skill() if has_skill else None
        yield name, spec, settings
    sensor = TURN_SENSOR._replace(shape=(OBSERVATION_SIZE,), name="VectorSensor")
    for axis_count in AXIS_COUNTS:
        yield f"{axis_count} axes", BehaviorSpec([sensor], ActionSpec(axis_count, ())), HumanLike()


def export_abcrl_brain(spec, settings):
    actor = prepare_network(
        Actor(spec, NetworkSettings(), ActionHead(settings, spec.action_spec), True, [])
    )
    for parameter in actor.parameters():  # a zero weight could be optimised away
        parameter.data += 1e-3 * parameter.requires_grad
    return export_brain(actor, spec, Card(behavior="Bot", human_like=settings))


def create_timer(model, batch_size):
    session = open_session(model, np.random.default_rng(0))
    feed = {
        node.name: np.full((batch_size, *node.shape[1:]), node.name != "recurrent_in", np.float32)
        for node in session.get_inputs()
    }
    outputs = [node.name for node in session.get_outputs() if node.name in OUTPUT_NAMES]
    return timeit.Timer(lambda: session.run(outputs, feed))


def main():
    argparse.ArgumentParser(description=__doc__.splitlines()[0]).parse_args()
    patches.apply_patches()  # ML-Agents cannot otherwise export with this torch
    columns = [f"Batch {batch_size}: stock, µs | Ours | Ratio" for batch_size in BATCH_SIZES]
    print(f"| Brain | File | {' | '.join(columns)} |\n{'|---' * (2 + 3 * len(BATCH_SIZES))}|")
    for name, spec, settings in make_cases():
        brains = export_stock_brain(spec), export_abcrl_brain(spec, settings)
        cells = [f"{brains[1].ByteSize() / brains[0].ByteSize():.2f}×"]
        for batch_size in BATCH_SIZES:
            timers = [create_timer(brain, batch_size) for brain in brains]
            repeats = [[min(timer.repeat(50, 10)) / 10 * 1e6 for timer in timers] for _ in range(3)]
            stock_time, abcrl_time = np.median(repeats, axis=0)
            cells.append(f"{stock_time:.0f} | {abcrl_time:.0f} | {abcrl_time / stock_time:.2f}×")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
