"""What a patch changed since a run was trained, and whether `--initialize-from` can carry it."""

from pathlib import Path

from mlagents.trainers.model_saver.torch_model_saver import DEFAULT_CHECKPOINT_NAME
from mlagents.trainers.settings import TrainerSettings
from mlagents_envs.base_env import BehaviorSpec

from abcrl.config.human_like import HumanLike
from abcrl.config.precedence import apply_game_rate
from abcrl.config.run import RunConfig
from abcrl.onnx_models.contract import ValidatedBrain
from abcrl.specs.sensors import remove_component_sensors
from abcrl.validation.findings import Findings, GameSpecs


def check_patch(
    brain: ValidatedBrain,
    behavior: tuple[str, BehaviorSpec],
    game: GameSpecs,
    config: RunConfig | None,
    findings: Findings,
) -> bool:
    """Compare the checkpoint beside `brain` with `behavior`. Returns whether it added a problem."""
    brain_path, (name, scene_spec) = Path(brain.source), behavior
    paths = brain_path.with_suffix(".pt"), brain_path.with_suffix("") / DEFAULT_CHECKPOINT_NAME
    if not (path := next(filter(Path.is_file, paths), None)):
        return False
    from abcrl.training.checkpoints import read_checkpoint
    from abcrl.training.patch_plan import plan_patch
    from abcrl.training.patch_report import format_phrases
    from abcrl.training.saved_policy import read_saved_policy

    saved = read_saved_policy(path, read_checkpoint(path), scene_spec)
    spec = remove_component_sensors(scene_spec)
    trainer = _find_trainer(config, name, brain_path.stem) if config else None
    settings = getattr(trainer and trainer.hyperparameters, "human_like", None)
    settings = settings or HumanLike(skill=saved.human_like.skill if saved.human_like else None)
    settings = apply_game_rate(settings, game.human_like)
    plan = plan_patch(saved, spec, settings, trainer.network_settings if trainer else None)
    changes = plan.changes + plan.notes
    if changes or plan.refusals:
        findings.details["patch"] = {
            "changes": changes,
            "refusals": plan.refusals,
            "can_carry_over": not plan.refusals,
        }
    game_plan = plan_patch(saved, spec, settings)
    if not (game_plan.changes or game_plan.refusals):  # the brain is not affected by the config
        return False
    run_id = path.absolute().parent.parent.name
    verdict = (
        f"The run cannot be carried over:{format_phrases(plan.refusals)}"
        if plan.refusals
        else f"The run can be carried over: train a new --run-id with --initialize-from {run_id}."
    )
    heading = f"{brain_path} does not fit {game.env}"
    findings.problems.append(
        f"{heading}{':' if changes else '.'}{format_phrases(changes)}\n{verdict}"
    )
    return True


def _find_trainer(config: RunConfig, *names: str) -> TrainerSettings | None:
    return next(filter(None, map(config.behaviors.get, names)), config.default_settings)
