"""Validation of a brain against Unity's model contract and a game's behavior specs."""

from pathlib import Path

from abcrl.config.converter import unstructure
from abcrl.config.run import RunConfig
from abcrl.onnx_models.contract import validate_brain
from abcrl.onnx_models.runner import find_spec_mismatch
from abcrl.play.brain_policy import adapt_spec_to_brain
from abcrl.play.brain_selection import is_named_for
from abcrl.validation.findings import Findings, GameSpecs
from abcrl.validation.patches import check_patch


def check_brain_file(
    path: Path, game: GameSpecs | None, config: RunConfig | None = None
) -> Findings:
    """`config` is the one that would train the brain's run further."""
    findings = Findings(str(path), "brain", game.env if game else None)
    with findings.collect_errors():
        brain = validate_brain(path)
        findings.details = {
            "observations": unstructure(brain.observations),
            "continuous_actions": brain.actions.continuous_size,
            "branches": list(brain.actions.discrete_branches),
            "memory_size": brain.memory_size,
            "card": unstructure(brain.card),
        }
        if game:
            names = [name for name in game.behaviors if is_named_for(brain, name)]
            specs = {name: game.behaviors[name] for name in names or game.behaviors}
            behavior, *others = specs.items()
            if not others and check_patch(brain, behavior, game, config, findings):
                return findings
            mismatches = {
                name: find_spec_mismatch(brain, adapt_spec_to_brain(brain, spec))
                for name, spec in specs.items()
            }
            if all(mismatches.values()):
                reasons = "; ".join(f"as {name}, {reason}" for name, reason in mismatches.items())
                findings.problems.append(
                    f"{path} does not fit {game.env}: {reasons}. "
                    "Use the game, and the sensors, that it was trained with."
                )
    return findings
