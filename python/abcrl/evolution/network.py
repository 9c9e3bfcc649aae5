"""The network that a genome encodes.

It uses fixed point: values are multiples of 1/256 within ±16, weights are multiples of 1/32 within
±4, and a node's fan-in is at most 32. Every sum then fits float32's 24-bit significand, so the
exported brain gives identical actions in any order of summation.
"""

import math

import numba
import numpy as np
from mlagents_envs.base_env import ActionSpec, ActionTuple

from abcrl.evolution.genome import MAX_HIDDEN, WEIGHT_ONE

VALUE_ONE = 256
MAX_INPUT = 16 * VALUE_ONE
OUTPUT_ONE = VALUE_ONE * WEIGHT_ONE


def count_outputs(action_spec: ActionSpec) -> int:
    """One output per continuous action, then one per discrete action except a branch's first."""
    return (
        action_spec.continuous_size + sum(action_spec.discrete_branches) - action_spec.discrete_size
    )


@numba.njit(cache=True)
def allocate_nodes(genome: np.void) -> np.ndarray:
    return np.empty(1 + genome["inputs"] + MAX_HIDDEN + genome["outputs"], np.int32)


@numba.njit(cache=True)
def activate_network(genome: np.void, inputs: np.ndarray, nodes: np.ndarray) -> int:
    """Compute `nodes` from the float32 `inputs`, and return the first output node's index.

    Hidden nodes are clipped to 0..1. Outputs are plain sums, in units of OUTPUT_ONE.
    """
    nodes[0] = VALUE_ONE
    for index in range(len(inputs)):
        scaled = inputs[index] * np.float32(VALUE_ONE)
        nodes[1 + index] = math.floor(min(max(scaled, -MAX_INPUT), MAX_INPUT))
    first_output = 1 + len(inputs) + genome["hidden"]
    links, index = genome["links"], 0
    for node in range(1 + len(inputs), first_output + genome["outputs"]):
        total = 0
        while index < genome["size"] and links[index]["target"] == node:
            total += links[index]["weight"] * nodes[np.uint32(links[index]["source"])]
            index += 1
        if node < first_output:
            total = min(max(total // WEIGHT_ONE, 0), VALUE_ONE)
        nodes[node] = total
    return first_output


def select_actions(
    genomes: np.ndarray,
    genome_indices: np.ndarray,
    inputs: np.ndarray,
    action_spec: ActionSpec,
    action_mask: list[np.ndarray] | None = None,
) -> ActionTuple:
    """The actions for `inputs` [agents, inputs], where agent i uses `genomes[genome_indices[i]]`.

    `action_mask` is True for unavailable actions, as in `DecisionSteps`. A branch takes its
    available action with the highest output. Action 0 has an output of 0 and wins ties, so a genome
    with no links presses nothing.
    """
    outputs = _activate_all(genomes, genome_indices, inputs)
    column = action_spec.continuous_size
    discrete = np.empty((len(inputs), action_spec.discrete_size), np.int32)
    for branch, size in enumerate(action_spec.discrete_branches):
        logits = np.zeros((len(inputs), size))
        logits[:, 1:] = outputs[:, column : column + size - 1]
        if action_mask is not None:
            logits[action_mask[branch]] = -np.inf
        discrete[:, branch] = logits.argmax(axis=1)
        column += size - 1
    return ActionTuple(
        (outputs[:, : action_spec.continuous_size] / OUTPUT_ONE).clip(-1, 1), discrete
    )


@numba.njit(cache=True)
def _activate_all(
    genomes: np.ndarray, genome_indices: np.ndarray, inputs: np.ndarray
) -> np.ndarray:
    outputs = np.empty((len(inputs), genomes[0]["outputs"]), np.int32)
    nodes = allocate_nodes(genomes[0])
    for agent in range(len(inputs)):
        first_output = activate_network(genomes[genome_indices[agent]], inputs[agent], nodes)
        for output in range(outputs.shape[1]):
            outputs[agent, output] = nodes[first_output + output]
    return outputs
