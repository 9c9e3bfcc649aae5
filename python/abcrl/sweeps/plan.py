"""Expanding a sweep into jobs, all validated before the first starts."""

import hashlib
import itertools
import json
import logging
import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import attr
from mlagents.trainers.settings import RunOptions

from abcrl.config.converter import prefix_error_keys, report_setting_errors, require_mapping
from abcrl.config.human_like import HumanLike
from abcrl.config.loading import read_yaml
from abcrl.config.overrides import get_nested, merge_sections, omit_keys
from abcrl.config.paths import find_config_paths
from abcrl.config.precedence import merge_human_like
from abcrl.config.run import extract_human_like, structure_run_config
from abcrl.config.sweep import MAX_RUNS, MAX_SEED, Sweep, SweepGame
from abcrl.errors import InputError
from abcrl.games.catalog import is_in_process
from abcrl.sweeps.jobs import EvaluationConfig, Job, list_files, make_slug
from abcrl.sweeps.versions import compute_abcrl_digest, compute_digest, compute_game_digest
from abcrl.validation.configs import check_config
from abcrl.validation.findings import inspect_game

Config = dict[str, Any]

logger = logging.getLogger(__name__)
_MIN_CURVE_POINTS = 25  # the minimum number of summaries per run


def plan_jobs(sweep: Sweep, source: str | Path = "sweep") -> list[Job]:
    """The jobs, seed by seed, so that a sweep that is interrupted has run every variant."""
    grid_size = math.prod(len(values) for values in sweep.grid.values())
    if grid_size * len(sweep.variants) * len(sweep.envs) * len(sweep.seed_list) > MAX_RUNS:
        raise InputError(f"{source}: asks for more than {MAX_RUNS:,} runs, the limit. Split it.")
    jobs: list[Job] = []
    for name, game in sweep.games.items():
        with report_setting_errors(source):
            jobs += _plan_game_jobs(name, game, sweep, source)
    return sorted(jobs, key=lambda job: sweep.seed_list.index(job.seed))


def _plan_game_jobs(name: str, game: SweepGame, sweep: Sweep, source: str | Path) -> Iterator[Job]:
    base = read_yaml(game.base) if isinstance(game.base, Path) else game.base
    base = _apply_overrides(base or {}, sweep.settings, game.settings)
    variant_configs = {
        variant: _apply_overrides(base, *changes) for variant, changes in _expand_variants(sweep)
    }
    location = f"{source}: {game.base if isinstance(game.base, Path) else name}"
    specs = inspect_game(game.env) if is_in_process(game.env) else None
    versions = {"abcrl": compute_abcrl_digest(), "the game": compute_game_digest(game.env)}
    logged_notes: set[str] = set()
    for variant, data in variant_configs.items():
        label = f"{location} as {variant}"
        config = _normalize_config(data, game, label)
        findings = check_config(config, label, specs)
        if findings.problems:
            raise InputError(findings.problems[0])
        for note in findings.notes:
            if note not in logged_notes:  # most notes apply to every variant
                logged_notes.add(note)
                logger.warning(f"{label}: {note}")
        input_digest = _compute_input_digest(config)
        measures = _get_evaluation_settings([base, *variant_configs.values()], config, location)
        for seed in sweep.seed_list:
            seeded = merge_sections(config, {"env_settings": {"seed": seed}})
            training_config = seeded | {
                "env_settings": omit_keys(seeded["env_settings"], {"timeout_wait"})
            }
            digest = hashlib.sha256(
                json.dumps([input_digest, versions, training_config], sort_keys=True).encode()
            )
            yield Job(
                game=name,
                variant=variant,
                seed=seed,
                config=seeded,
                # Disjoint from every seed that a training environment can use.
                evaluation=EvaluationConfig(
                    seed=10 * MAX_SEED + seed,
                    episodes=sweep.episodes,
                    measures=measures,
                    score_window=sweep.score_window,
                ),
                name=f"{make_slug(name)}_{make_slug(variant)}_seed{seed}_{digest.hexdigest()[:10]}",
                versions=versions,
            )


def _compute_input_digest(config: Config) -> list[str]:
    """The digest of the files that `config` names, and their subdirectories, which are personas."""
    roots = [named_path.path for named_path in find_config_paths(config)]
    files = [(root, file) for root in roots for file in list_files(root)]
    directories = [file.relative_to(root).parent.as_posix() for root, file in files]
    return [compute_digest(file for _, file in files), *directories]


def _expand_variants(sweep: Sweep) -> Iterator[tuple[str, list[Config]]]:
    """Each variant at each point of the grid. The baseline is not expanded."""
    short_keys = [key.rpartition(".")[2] for key in sweep.grid]
    labels = short_keys if len(set(short_keys)) == len(short_keys) else list(sweep.grid)
    for name, changes in sweep.variants.items():
        if name == sweep.baseline:
            yield name, [changes]
            continue
        for point in itertools.product(*sweep.grid.values()):
            suffix = "".join(f" {key}={value}" for key, value in zip(labels, point, strict=True))
            yield name + suffix, [changes, dict(zip(sweep.grid, point, strict=True))]


def _apply_overrides(config: Config, *overrides: Mapping[str, Any]) -> Config:
    """A top-level key changes the config itself, and any other changes each of its behaviors."""
    for dotted_key, value in (item for changes in overrides for item in changes.items()):
        keys = re.sub(r"(?i)^(?=human_like\b)", "hyperparameters.", dotted_key).split(".")
        change = value
        for key in reversed(keys):
            change = {key: change}
        if keys[0].casefold() not in attr.fields_dict(RunOptions):
            trainers: Config = {"behaviors": dict.fromkeys(_get_behaviors(config), change)}
            if get_nested(config, "default_settings") is not None:
                trainers["default_settings"] = change
            change = trainers
        config = merge_sections(config, change)
    return config


def _get_behaviors(config: Config) -> Mapping[str, Any]:
    with prefix_error_keys("base", "behaviors"):
        return require_mapping(get_nested(config, "behaviors"))


def _normalize_config(data: Config, game: SweepGame, label: str) -> Config:
    """The config in full, with its game. The sweep sets `checkpoint_settings` itself."""
    changes: Config = {
        "behaviors": {
            name: _strip_human_like(trainer, data) for name, trainer in _get_behaviors(data).items()
        },
        "default_settings": _strip_human_like(get_nested(data, "default_settings"), data),
    }
    config = structure_run_config(omit_keys(data, set(changes)) | changes, label).as_dict()
    if config.pop("checkpoint_settings", {}).get("initialize_from"):
        raise InputError(f"{label}: a sweep cannot use initialize_from. Give init_path instead.")
    for trainer in filter(None, [*config["behaviors"].values(), config["default_settings"]]):
        max_interval = max(1, trainer["max_steps"] // _MIN_CURVE_POINTS)
        trainer["summary_freq"] = min(trainer["summary_freq"], max_interval)
    areas = {"num_areas": game.areas} if game.areas else {}
    return merge_sections(config, {"env_settings": {"env_path": game.env, **areas}})


def _strip_human_like(trainer: Any, config: Config) -> Any:
    """Remove abcrl's settings from a stock trainer. The base's block still defines the metrics."""
    trainer_type = get_nested(trainer, "trainer_type") or get_nested(
        config, "default_settings", "trainer_type"
    )
    hyperparameters = get_nested(trainer, "hyperparameters")
    if hyperparameters is None or str(trainer_type).casefold() not in ("ppo", "poca", "sac"):
        return trainer
    stock = omit_keys(hyperparameters, {"human_like"})
    if str(get_nested(stock, "learning_rate_schedule")).casefold() == "adaptive":
        stock = omit_keys(stock, {"learning_rate_schedule"})
    return omit_keys(trainer, {"hyperparameters"}) | {"hyperparameters": stock}


def _get_evaluation_settings(
    candidates: list[Config], config: Config, location: str
) -> dict[str, HumanLike]:
    """Each behavior's `human_like`; earlier `candidates` take precedence. "" is the default."""
    measures = {}
    for behavior in [*config["behaviors"], *([""] if config["default_settings"] else [])]:
        blocks = (extract_human_like(data, behavior, location) for data in candidates)
        if defined_blocks := list(filter(None, blocks)):
            measures[behavior] = merge_human_like(*defined_blocks).strip_paths()
    return measures
