"""Builds the commands and inspector values that reproduce an evaluated result in Unity."""

import os
import re
import shlex
import subprocess
from typing import NamedTuple

from abcrl.errors import InputError
from abcrl.onnx_models.conditioning_input import fix_conditioning
from abcrl.penalties.adaptive_weight import compute_adaptive_weight, convert_weight_to_dial
from abcrl.reports.result import BrainResult

EXPORT_DIRECTORY = "Assets/Brains"


class ExportInstructions(NamedTuple):
    component_fields: list[tuple[str, str]]  # (inspector label, value) in the Human Like component
    component_command: str  # exports a brain that reads the component's sensors
    standalone_command: str | None  # exports one with constant conditioning, if the brain allows it


def build_export_instructions(result: BrainResult) -> ExportInstructions:
    """`result` must be of a brain that has a dial."""
    conditioning, card = result.conditioning, result.brain.card
    assert card is not None, "result.brain has no card, so it has no dial"
    if "dial" in conditioning:
        fields = {"Score From": "Fixed", "W": f"{card.lambda_max * conditioning['dial'] ** 2:.4g}"}
    else:
        fields = {"Score From": "Window" if card.score_window else "Episodes"}
        fields |= {name: f"{conditioning[name]:.4g}" for name in ("W", "h", "V_th")}
    constants = {"dial": f"{compute_initial_dial(result):.4g}"}
    if "skill" in conditioning:
        fields["Skill"] = constants["skill"] = f"{conditioning['skill']:g}"
    if result.persona:
        fields["Persona"] = constants["persona"] = result.persona
    return ExportInstructions(
        component_fields=[*fields.items()],
        component_command=_format_command(result, {"sliders": ""}),
        standalone_command=_format_command(result, constants)
        if _can_fix_conditioning(result)
        else None,
    )


def compute_initial_dial(result: BrainResult) -> float:
    """Return the fixed dial, or the adaptive rule's dial at the card's `own_score`."""
    conditioning, card = result.conditioning, result.brain.card
    if "dial" in conditioning or card is None:
        return conditioning["dial"]
    score = card.skills[-1].own_score if card.skills else card.own_score
    weight = compute_adaptive_weight(
        score, conditioning["W"], conditioning["h"], conditioning["V_th"]
    )
    return float(convert_weight_to_dial(weight, card.lambda_max))


def _format_command(result: BrainResult, options: dict[str, str]) -> str:
    """Format `abcrl export` with `options`, in which a flag has an empty value.

    `--name` includes the brain's name and the options, so that one export does not replace another.
    """
    name_parts = [*dict.fromkeys([result.name, result.behavior]), *map("".join, options.items())]
    file_name = re.sub(r"[^\w.-]+", "_", "-".join(name_parts)).lstrip("._-")
    arguments = ["abcrl", "export", result.brain.source, "--to", EXPORT_DIRECTORY]
    arguments += ["--name", file_name]
    for option, value in options.items():
        arguments += [f"--{option}", value] if value else [f"--{option}"]
    return subprocess.list2cmdline(arguments) if os.name == "nt" else shlex.join(arguments)


def _can_fix_conditioning(result: BrainResult) -> bool:
    try:
        fix_conditioning(result.brain, None, None)
    except InputError:
        return False
    return True
