"""Carries what abcrl adds to ML-Agents' actor, and its outputs, across a change of either."""

import re

import torch

from abcrl.config.human_like import HumanLike, Skill
from abcrl.policy.actor import CONDITIONING_SCALES, Actor
from abcrl.policy.skill import SkillHandicap
from abcrl.training.input_resizing import remap_axis
from abcrl.training.network_shape import StateDict, get_first_bias
from abcrl.training.output_labels import get_mode_output_labels, get_mode_rows, get_output_rows
from abcrl.training.saved_policy import SavedPolicy

# A policy that had ML-Agents' Gaussian starts with these logits for rest and step, so that it plays
# as it did, and with modes that differ only enough to specialize.
_GAUSSIAN_LOGIT, _NEW_MODE_SCALE = -5.0, 0.1
_SKILL_ROWS = slice(2, 4)  # of `from_setting`: the skill and the delay


def carry_extra_inputs(
    saved: StateDict, weights: StateDict, actor: Actor, old: SavedPolicy, old_labels: list[str]
) -> None:
    """Write the weights of the conditioning, the history and the persona into `weights`.

    `old_labels` are those of the saved history. An input that is gone is folded into what remains.
    """
    if "from_setting" not in saved:
        return
    units = old.network.hidden_units
    bias, setting = get_first_bias(weights)[:units], weights["from_setting"][:, :units]
    setting[: len(saved["from_setting"])] = saved["from_setting"]
    had_skill = old.human_like is None or bool(old.human_like.skill)  # unknown without a card
    if had_skill and not actor.action_head.handicap:
        bias += _compute_top_skill_inputs(old.human_like) @ setting[_SKILL_ROWS]
    if not (had_skill and actor.action_head.handicap):
        setting[_SKILL_ROWS] = 0

    labels, history = actor.input_labels["from_history"], weights["from_history"][:, :units]
    history[...] = remap_axis(saved["from_history"], 0, old_labels, labels)
    for label, row in zip(old_labels, saved["from_history"], strict=False):
        # Actions are mostly held, so the last one stands for those before it.
        substitute = re.sub(r"( last - \d+| average)$", " last", label)
        if label not in labels and substitute in labels:
            history[labels.index(substitute)] += row

    if "from_persona" in saved:
        rows, names = saved["from_persona"], actor.action_head.persona_names
        by_name = dict(zip(old.personas, rows, strict=True))
        carried = torch.stack([by_name.get(name, rows.mean(0)) for name in names or [""]])
        if "from_persona" in weights:
            weights["from_persona"][:, :units] = carried
        else:
            bias += carried[0]


def carry_outputs(
    saved: StateDict,
    weights: StateDict,
    actor: Actor,
    old_mode_labels: list[str],
    mode_shares: list[float],
) -> None:
    """Write the saved outputs into `weights`, by label.

    An output that no longer has modes gets their mean, weighted by `mode_shares`.
    """
    rows = get_output_rows(weights)
    mode_rows = get_mode_rows(weights, get_mode_output_labels(actor.action_head))
    old_rows, old_mode_rows = get_output_rows(saved), get_mode_rows(saved, old_mode_labels)
    for label, row in rows.items():
        if label not in old_rows and label.endswith("_logit"):
            row.bias.fill_(_GAUSSIAN_LOGIT)
    for row in mode_rows.values():
        row.bias.mul_(_NEW_MODE_SCALE)
    for targets, sources in ((rows, old_rows), (mode_rows, old_mode_rows)):
        for label in targets.keys() & sources.keys():
            weight, bias = sources[label]
            if targets is rows and label in old_mode_rows.keys() - mode_rows.keys():
                shares = bias.new_tensor(mode_shares)
                weight = weight + shares @ old_mode_rows[label].weight
                bias = bias + shares @ old_mode_rows[label].bias
            targets[label].weight.zero_()[..., : weight.shape[-1]] = weight
            targets[label].bias[...] = bias


def _compute_top_skill_inputs(settings: HumanLike | None) -> torch.Tensor:
    """The inputs of _SKILL_ROWS at skill 1. A policy that had no skill has zeros in those rows."""
    settings = settings or HumanLike()
    handicap = SkillHandicap(settings.skill_range or Skill(), settings.decision_rate)
    inputs = [1, handicap.get_delay_steps(1) / max(handicap.max_delay, 1)]
    return torch.tensor(inputs, device="cpu") * torch.tensor(
        CONDITIONING_SCALES[_SKILL_ROWS], device="cpu"
    )
