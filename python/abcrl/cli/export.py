"""`abcrl export`: from a run to a Unity project."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from abcrl.cli._options import DialOption, PersonaOption, SkillOption
from abcrl.errors import InputError

if TYPE_CHECKING:
    from abcrl.onnx_models.card import Card
    from abcrl.onnx_models.contract import ValidatedBrain
    from abcrl.play.overrides import ConditioningOverrides


def command(
    run: Annotated[Path, typer.Argument(help="A run's directory, or one .onnx file.")],
    to: Annotated[
        Path, typer.Option(help="A directory in a Unity project, such as Assets/Brains.")
    ],
    name: Annotated[
        str | None, typer.Option(help="A name for the file, in place of its own.")
    ] = None,
    sliders: Annotated[
        bool,
        typer.Option("--sliders", help="Make the brain obey the Human Like component's sliders."),
    ] = False,
    dial: DialOption = None,
    skill: SkillOption = None,
    persona: PersonaOption = None,
    ml_agents: Annotated[
        int | None,
        typer.Option(
            min=2, max=4, help="The version of ML-Agents. [default: the project's, or else 4]"
        ),
    ] = None,
    force: Annotated[
        bool,
        typer.Option("--force", help="Replace a file even if it is a brain for another agent."),
    ] = False,
) -> None:
    """Write a run's brains into a Unity project.

    Each is checked first. Exporting again keeps your scenes' references to it.
    --dial, --skill and --persona are fixed inside the file, which then needs no component.
    """
    from abcrl.files import translate_disk_errors
    from abcrl.onnx_models.contract import validate_brain
    from abcrl.onnx_models.loading import find_brains
    from abcrl.onnx_models.unity_asset import (
        LATEST_ML_AGENTS_VERSION,
        validate_importer_support,
        validate_replacement,
        write_asset,
    )
    from abcrl.onnx_models.unity_project import detect_ml_agents_version
    from abcrl.play.overrides import ConditioningOverrides

    files = find_brains(run)
    if name is not None and (not name or name.startswith(".") or set(name) & set('/\\:*?"<>|')):
        raise InputError(f"--name is {name!r}. Give a plain file name, such as Calm.")
    if name and len(files) > 1:
        raise InputError(f"--name needs one brain, and {run} has {len(files)}. Give one's file.")
    overrides = ConditioningOverrides(dial=dial, skill=skill, persona=persona)
    brains = _apply_conditioning([validate_brain(file) for file in files], sliders, overrides)
    to = to.expanduser()
    paths = [to / f"{(name or file.stem).removesuffix('.onnx')}.onnx" for file in files]
    with translate_disk_errors(to):
        # Asked before writing, which would make the directories of a mistyped path.
        in_project = any(
            directory.name.lower() in ("assets", "packages") and directory.is_dir()
            for directory in (to.resolve(), *to.resolve().parents)
        )
        version = ml_agents or detect_ml_agents_version(to)
        if sliders and version == 2:
            raise InputError(
                "--sliders is for the Human Like component, which needs ML-Agents 3 or later. "
                "For ML-Agents 2, fix a setting inside the file with --dial, "
                "--skill and --persona."
            )
        for brain in brains:
            validate_importer_support(brain, version)
        for brain, path in () if force else zip(brains, paths, strict=True):
            validate_replacement(brain, path)
        default_version = f"{LATEST_ML_AGENTS_VERSION} (for another, give --ml-agents)"
        for brain, path in zip(brains, paths, strict=True):
            verb = "Replaced" if path.exists() else "Wrote"
            write_asset(brain, path, version)
            print(f"{verb} {path}, for ML-Agents {version or default_version}")
            if description := _describe_conditioning(brain, sliders):
                print(f"  {description}")
            if brain.card and brain.card.personas:
                print(*_describe_personas(brain.card), sep="\n")
    if not in_project:
        typer.echo(f"Note: {to} is in no Unity project's Assets folder. Is --to right?", err=True)


def _apply_conditioning(
    brains: list["ValidatedBrain"], sliders: bool, overrides: "ConditioningOverrides"
) -> list["ValidatedBrain"]:
    """In a run of several behaviors, each setting goes to the brains that have it."""
    from abcrl.onnx_models.conditioning_input import add_slider_inputs, fix_conditioning
    from abcrl.onnx_models.contract import validate_brain
    from abcrl.onnx_models.persona_names import find_persona

    if sliders and overrides.given:
        raise InputError(
            "--sliders leaves the dial, the skill and the persona to the component, and --dial, "
            "--skill and --persona fix them inside the file. Give --sliders or those."
        )
    overrides.check_used_by(brains)

    def convert_brain(brain: "ValidatedBrain") -> "ValidatedBrain":
        skill = overrides.skill if brain.card and brain.card.human_like.skill else None
        settings = overrides.dial, skill, find_persona(brain.card, overrides.persona) or None
        if sliders:
            return validate_brain(add_slider_inputs(brain), brain.source)
        if brain.is_adjustable and settings != (None, None, None):
            return validate_brain(fix_conditioning(brain, *settings), brain.source)
        return brain

    return list(map(convert_brain, brains))


def _describe_conditioning(brain: "ValidatedBrain", sliders: bool) -> str:
    card = brain.card
    if card is None or not brain.is_adjustable:
        has_component_sensors = sliders or (card and card.sensors)
        return (
            "It fits an agent with Human Like, but has no dial to obey."
            if has_component_sensors
            else ""
        )
    if brain.has_dial:
        return "It obeys the sliders of the Human Like component, which its agent must have."
    skill = f" and skill {card.setting.skill:g}" if card.human_like.skill else ""
    score = f", where training suggests a score of {card.score:.4g}" if card.dial else ""
    persona = f"as {card.setting.persona!r} " if card.setting.persona else ""
    return (
        f"It plays {persona}at dial {card.setting.dial:.3g}{skill}{score}. It is for an agent "
        "with no Human Like component; for one with it, give --sliders."
    )


def _describe_personas(card: "Card") -> list[str]:
    """A heading, then a line for each persona."""
    from abcrl.specs.sensors import PERSONA_SENSOR

    if not card.has_persona_input:
        heading = "Its one persona:"
    elif card.setting.persona:
        heading = "Its personas, for another --persona:"
    elif PERSONA_SENSOR.name in card.sensors:
        heading = "Its personas, for the component's Persona:"
    else:
        heading = "It draws one of its personas for each episode; --persona fixes one:"
    lines, width = [f"  {heading}"], max(len(repr(name)) for name in card.persona_names)
    for persona in card.personas:
        facts = [f"score {persona.score:.4g}"] if persona.dial else []
        if persona.human_score is not None:
            facts.append(f"human score {persona.human_score:.4g}")
        if persona.minutes:
            facts.append(f"{persona.minutes:.3g} min of recordings")
        lines.append(f"    {persona.name!r:{width}}  {', '.join(facts)}".rstrip())
    return lines
