"""Genomes, and the mutations that grow them from empty networks (section IV-A).

Nodes are numbered in the order of evaluation: the bias, the inputs, the hidden
nodes, the outputs. Every link runs from a lower number to a higher one, and links are sorted by
their targets.
"""

import numba
import numpy as np

MAX_LINKS, MAX_HIDDEN = 128, 32
MAX_FAN_IN = 32
WEIGHT_ONE = 32  # weights are integers in units of 1/32
MAX_WEIGHT = 4 * WEIGHT_ONE

LINK = np.dtype([("source", np.int32), ("target", np.int32), ("weight", np.int32)])
GENOME = np.dtype(
    [(name, np.int32) for name in ("inputs", "hidden", "outputs", "size")]
    + [("links", LINK, (MAX_LINKS,))]  # the first `size` are in use
)

# The probability of every kind of mutation. The remainder is that of perturbing a weight.
_ADD_LINK, _SPLIT_LINK, _ADD_GATE, _REMOVE_LINK = 0.25, 0.03, 0.2, 0.15
_REPEAT_PROBABILITY = 0.5


def make_empty_genomes(count: int, inputs: int, outputs: int) -> np.ndarray:
    """`count` genomes with no links and no hidden nodes."""
    genomes = np.zeros(count, GENOME)
    genomes["inputs"], genomes["outputs"] = inputs, outputs
    return genomes


def is_valid_genome(genome: np.void) -> bool:
    """Whether a loaded genome has the link order that the compiled code assumes unchecked."""
    if genome.dtype != GENOME or genome["hidden"] not in range(MAX_HIDDEN + 1):
        return False
    links, first_hidden = genome["links"][: genome["size"]], 1 + genome["inputs"]
    source, target, first_output = links["source"], links["target"], first_hidden + genome["hidden"]
    return bool(
        len(links) == genome["size"]
        and (np.diff([first_hidden, *target, first_output + genome["outputs"] - 1]) >= 0).all()
        and ((source >= 0) & (source < np.minimum(target, first_output))).all()
    )


@numba.njit(cache=True)
def mutate_genomes(genomes: np.ndarray, rng: np.random.Generator) -> None:
    """Apply one or more mutations to every genome, in place."""
    for genome in genomes:
        while True:
            _apply_mutation(genome, rng)
            if rng.random() >= _REPEAT_PROBABILITY:
                break
        _drop_unread_nodes(genome)


@numba.njit(cache=True)
def _apply_mutation(genome: np.void, rng: np.random.Generator) -> None:
    choice, index = rng.random(), int(rng.random() * genome["size"])
    if choice < _ADD_LINK or not genome["size"]:
        first_hidden = 1 + genome["inputs"]
        target = first_hidden + int(rng.random() * (genome["hidden"] + genome["outputs"]))
        source = int(rng.random() * min(target, first_hidden + genome["hidden"]))
        _add_link(genome, source, target, _perturb_weight(0, 1.0, rng))
    elif choice < _ADD_LINK + _SPLIT_LINK:
        _split_link(genome, index)
    elif choice < _ADD_LINK + _SPLIT_LINK + _ADD_GATE:
        _add_gate(genome, rng)
    elif choice < _ADD_LINK + _SPLIT_LINK + _ADD_GATE + _REMOVE_LINK:
        _remove_link(genome, index)
    else:
        link = genome["links"][index]
        link["weight"] = _perturb_weight(link["weight"], 2 ** (1 - 5 * rng.random()), rng)


@numba.njit(cache=True)
def _perturb_weight(weight: int, std: float, rng: np.random.Generator) -> int:
    step = rng.standard_normal() * std * WEIGHT_ONE
    integer_step = int(step) + (1 if step > 0 else -1)
    return min(max(weight + integer_step, -MAX_WEIGHT), MAX_WEIGHT)


@numba.njit(cache=True)
def _add_link(genome: np.void, source: int, target: int, weight: int) -> None:
    """Add a link within MAX_LINKS and MAX_FAN_IN, or set its `weight` if it exists."""
    links = genome["links"]
    position = fan_in = 0
    for link in links[: genome["size"]]:
        if link["source"] == source and link["target"] == target:
            link["weight"] = weight
            return
        position += link["target"] <= target
        fan_in += link["target"] == target
    if genome["size"] < MAX_LINKS and fan_in < MAX_FAN_IN:
        for index in range(genome["size"], position, -1):
            links[index] = links[index - 1]
        link = links[position]
        link["source"], link["target"], link["weight"] = source, target, weight
        genome["size"] += 1


@numba.njit(cache=True)
def _remove_link(genome: np.void, position: int) -> None:
    genome["size"] -= 1
    for index in range(position, genome["size"]):
        genome["links"][index] = genome["links"][index + 1]


@numba.njit(cache=True)
def _split_link(genome: np.void, index: int) -> None:
    """Insert a node into a link, as NEAT does: a weight of 1 in, and the old weight out."""
    if genome["hidden"] == MAX_HIDDEN or genome["size"] == MAX_LINKS:
        return
    link = genome["links"][index]
    source, target, weight = link["source"], link["target"], link["weight"]
    node = min(target, 1 + genome["inputs"] + genome["hidden"])
    _remove_link(genome, index)
    _renumber_nodes(genome, node, 1)
    _add_link(genome, source, node, WEIGHT_ONE)
    _add_link(genome, node, target + 1, weight)


@numba.njit(cache=True)
def _add_gate(genome: np.void, rng: np.random.Generator) -> None:
    """Add a node that is 0 until two inputs exceed a threshold, and then feeds one output.

    It changes the actions only in some states, so a good genome can gain a behavior and stay good.
    """
    if genome["hidden"] == MAX_HIDDEN or genome["size"] + 4 > MAX_LINKS:
        return
    node = 1 + genome["inputs"] + genome["hidden"]
    _renumber_nodes(genome, node, 1)
    for _ in range(2):
        _add_link(
            genome, 1 + int(rng.random() * genome["inputs"]), node, _perturb_weight(0, 3.0, rng)
        )
    _add_link(genome, 0, node, -abs(_perturb_weight(0, 1.5, rng)))
    _add_link(
        genome, node, node + 1 + int(rng.random() * genome["outputs"]), _perturb_weight(0, 3.0, rng)
    )


@numba.njit(cache=True)
def _drop_unread_nodes(genome: np.void) -> None:
    links = genome["links"]
    for node in range(genome["inputs"] + genome["hidden"], genome["inputs"], -1):
        reader_count = 0
        for link in links[: genome["size"]]:
            reader_count += link["source"] == node
        if not reader_count:
            for index in range(genome["size"] - 1, -1, -1):
                if links[index]["target"] == node:
                    _remove_link(genome, index)
            _renumber_nodes(genome, node, -1)


@numba.njit(cache=True)
def _renumber_nodes(genome: np.void, node: int, change: int) -> None:
    """Insert (`change` = 1) or remove (-1) the index `node` among the hidden nodes."""
    genome["hidden"] += change
    for link in genome["links"][: genome["size"]]:
        link["source"] += change * (link["source"] >= node)
        link["target"] += change * (link["target"] >= node)
