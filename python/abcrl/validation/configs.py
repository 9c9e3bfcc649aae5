"""Validation of a config: its keys, the paths in it, and its compatibility with a game."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from mlagents.trainers.settings import CheckpointSettings, TrainerSettings
from mlagents_envs.base_env import BehaviorSpec

from abcrl.config.decision_rate import find_config_rate_conflicts
from abcrl.config.evolution import EvolutionConfig
from abcrl.config.human_like import HumanLike
from abcrl.config.loading import structure
from abcrl.config.overrides import get_nested
from abcrl.config.paths import ConfigPath, find_config_paths, is_in_another_run
from abcrl.config.precedence import apply_game_rate
from abcrl.config.run import RunConfig, structure_run_config
from abcrl.config.trainers import find_buffer_size_problem
from abcrl.costs.action_statistics import Amount
from abcrl.games.builds import find_executable
from abcrl.games.catalog import is_in_process
from abcrl.humans.log_capture import redirect_warnings
from abcrl.humans.recordings import read_recordings
from abcrl.metrics.feature_extractor import FeatureExtractor, UnknownCostError, create_cost
from abcrl.specs.sensor_matching import validate_sensor_changes
from abcrl.specs.sensors import get_reported_costs, remove_component_sensors
from abcrl.validation.findings import Findings, GameSpecs, inspect_game
from abcrl.validation.humans import PersonaEntry, check_humans, check_humans_without_game


def check_config(data: dict[str, Any], source: str | Path, game: GameSpecs | None) -> Findings:
    findings = Findings(str(source))
    with findings.collect_errors():
        config = structure_run_config(data, source)
        for config_path in find_config_paths(config.as_dict()):
            with findings.collect_errors():
                config_path.validate_exists(source)
        files_exist = not findings.problems
        _check_bare_init_paths(config, findings)
        with findings.collect_errors("env_settings.env_path"):
            game = game or _inspect_configured_game(
                get_nested(config.options, "env_settings", "env_path")
            )
        findings.env = game.env if game else None
        specs = {} if game is None else _group_specs_by_section(config, game, findings)
        for key, trainer in config.trainers.items():
            findings.details[key] = trainer.trainer_type
            # Defaults that only serve the listed behaviors are not a trainer of their own.
            is_trained = key != "default_settings" or key in specs or not config.behaviors
            if is_trained and (problem := find_buffer_size_problem(trainer)):
                findings.notes.append(f"{key}: {problem}")
            if settings := getattr(trainer.hyperparameters, "human_like", None):
                with (
                    findings.collect_errors(f"{key}.hyperparameters"),
                    redirect_warnings(findings.notes, f"{key}: "),
                ):
                    personas, notes = _check_human_like(
                        settings if files_exist else settings.strip_paths(),
                        specs.get(key, {}),
                        game,
                    )
                    if personas:
                        findings.details.setdefault("personas", {})[key] = personas
                    notes += _find_warnings(settings)
                    findings.notes += [f"{key}: {note}" for note in notes]
            if settings and files_exist:
                with findings.collect_errors(key), redirect_warnings(findings.notes, f"{key}: "):
                    _check_demo_paths(trainer)
    return findings


def check_evolution(data: dict[str, Any], source: str | Path, game: GameSpecs | None) -> Findings:
    findings = Findings(str(source))
    with findings.collect_errors(), redirect_warnings(findings.notes):
        evolution = structure(data, EvolutionConfig, source)
        game = game or _inspect_configured_game(evolution.env)
        findings.env = game.env if game else None
        behaviors = game.behaviors if game else {}
        specs = {
            name: spec for name, spec in behaviors.items() if evolution.behavior in (None, name)
        }
        findings.notes += _check_human_like(evolution.human_like, specs, game, is_cloned=False)[1]
    return findings


def _check_bare_init_paths(config: RunConfig, findings: Findings) -> None:
    source_run = CheckpointSettings(**config.options.get("checkpoint_settings", {})).maybe_init_path
    for key, trainer in config.trainers.items():
        if trainer.init_path is None or not is_in_another_run(trainer.init_path):
            continue
        if source_run is None or key == "default_settings":
            findings.notes.append(
                f"{key}.init_path: {trainer.init_path} will be looked for in the run that "
                "--initialize-from names."
            )
            continue
        path = Path(source_run, key.removeprefix("behaviors."), trainer.init_path)
        with findings.collect_errors():
            ConfigPath(f"{key}.init_path", {"path": path}, "path").validate_exists(findings.file)


def _inspect_configured_game(env: str | None) -> GameSpecs | None:
    """Inspect `env` if it runs in process. A build is only located: starting one needs `--env`."""
    if env and is_in_process(env):
        return inspect_game(env)
    if env:
        find_executable(env)
    return None


def _check_human_like(
    settings: HumanLike,
    specs: dict[str, BehaviorSpec],
    game: GameSpecs | None,
    is_cloned: bool = True,
) -> tuple[list[PersonaEntry], list[str]]:
    """Construct what training would, which raises for invalid costs and action indices.

    Returns the personas, and notes: on what could not be checked, on a decision rate that
    contradicts the game's and, if the personas may be cloned, on the sensors that they lack.
    """
    events, game_settings = (game.events, game.human_like) if game else ({}, None)
    settings = apply_game_rate(settings, game_settings)
    if not specs:
        personas = check_humans_without_game(settings) if settings.humans else []
        return personas, list(_check_costs_without_game(settings))
    personas, notes = [], find_config_rate_conflicts(settings, game_settings)
    for behavior, spec in specs.items():
        sensors = remove_component_sensors(spec).observation_specs
        validate_sensor_changes(settings.changed_sensors, sensors)
        reported = dict.fromkeys(get_reported_costs(spec), np.zeros(0))
        extractor = FeatureExtractor(settings, spec.action_spec, reported or events)
        if settings.humans:
            personas, sensor_notes = check_humans(settings, behavior, spec, extractor.names)
            notes += sensor_notes if is_cloned and settings.uses_default_method else []
    return personas, notes


def _check_demo_paths(trainer: TrainerSettings) -> None:
    """Read the recordings for GAIL and behavioral cloning, without their observations."""
    for section in (*trainer.reward_signals.values(), trainer.behavioral_cloning):
        if path := getattr(section, "demo_path", None):
            read_recordings(path)


def _check_costs_without_game(settings: HumanLike) -> Iterator[str]:
    """Yield a note for every unknown cost name, which may be a cost that the game reports."""
    for name, options in settings.costs.items():
        try:
            create_cost(name, options)
        except UnknownCostError:
            create_cost(name, options, Amount(name=name))  # validates `type` and the options
            yield (
                f"'{name}' is not an installed cost, so the game has to report it. "
                "Pass --env to check that it does."
            )


def _find_warnings(settings: HumanLike) -> Iterator[str]:
    """Yield notes on settings that are valid but probably unintended."""
    if settings.turn and (max_degrees := max(map(abs, settings.turn.degrees))) > 180:
        yield (
            f"it turns {max_degrees:g}° in one decision. If that is degrees a second, "
            "divide turn.degrees by the decisions a second."
        )


def _group_specs_by_section(
    config: RunConfig, game: GameSpecs, findings: Findings
) -> dict[str, dict[str, BehaviorSpec]]:
    """The game's behavior specs, keyed by the config section that would train them, and by name."""
    specs: dict[str, dict[str, BehaviorSpec]] = {}
    for behavior, spec in game.behaviors.items():
        name = behavior
        if is_in_process(game.env) and len(config.behaviors) == 1:
            (name,) = config.behaviors  # as in training
        if name in config.behaviors:
            specs.setdefault(f"behaviors.{name}", {})[behavior] = spec
        elif config.default_settings:
            specs.setdefault("default_settings", {})[behavior] = spec
        else:
            findings.problems.append(
                f"{findings.file}: behaviors: {game.env} has the behavior {name}, and the config "
                f"has {', '.join(config.behaviors)}. Name one of them {name}."
            )
    findings.notes += [
        f"behaviors.{name}: no agent of this behavior appeared, so its fit was not checked."
        for name in config.behaviors
        if f"behaviors.{name}" not in specs
    ]
    return specs
