"""`abcrl evaluate --require`: bounds on a brain's metrics, for continuous integration."""

import operator
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from abcrl.errors import InputError
from abcrl.onnx_models.persona_names import format_names
from abcrl.reports.evaluation import Evaluation
from abcrl.reports.human_figures import PERSONA_METRICS
from abcrl.reports.result import BrainResult

_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_EVERY_PERSONA = "*."
_REQUIREMENT_PATTERN = re.compile(
    r"([^<>=]+?)\s*([<>]=?)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,2})?)\s*(%?)", re.IGNORECASE
)


class Requirement(NamedTuple):
    text: str
    metric: str  # [BEHAVIOR.][PERSONA.]NAME
    comparison: str
    number: float
    is_relative: bool  # `number` is a percentage of the first brain's metric


class RequirementResult(NamedTuple):
    requirement: Requirement
    result: BrainResult
    metric: str  # BEHAVIOR.NAME if there are several behaviors, otherwise NAME
    value: float
    bound: float

    @property
    def is_met(self) -> bool:
        return _COMPARISONS[self.requirement.comparison](self.value, self.bound)

    def __str__(self) -> str:
        bound_text = f", and the bound is {self.bound:.6g}" * self.requirement.is_relative
        return (
            f"{'Met' if self.is_met else 'NOT MET'}: {self.requirement.text}. "
            f"{self.result.name}'s {self.metric} is {self.value:.6g}{bound_text}."
        )

    def as_dict(self) -> dict[str, Any]:
        return {
            "requirement": self.requirement.text,
            "name": self.result.name,
            "behavior": self.result.behavior,
            "value": self.value,
            "bound": self.bound,
            "met": self.is_met,
        }


def parse_requirements(texts: Sequence[str], brain_count: int) -> list[Requirement]:
    requirements = []
    for text in texts:
        # Windows' cmd does not strip single quotes.
        normalized = text.strip("' ").replace("≥", ">=").replace("≤", "<=")
        if not (match := _REQUIREMENT_PATTERN.fullmatch(normalized)):
            raise InputError(
                f"--require is {text!r}. Write a figure, a comparison and a number, as in "
                '"score>=30" or "shaking<=50%", with quotes so that the shell leaves > and < alone.'
            )
        if match[4] and brain_count < 2:
            raise InputError(
                f"--require {normalized} is a share of the first brain's figure. "
                "Give a reference brain first, and then the brain to check."
            )
        requirements.append(
            Requirement(normalized, match[1], match[2], float(match[3]), bool(match[4]))
        )
    return requirements


def check_requirements(
    evaluation: Evaluation, requirements: Sequence[Requirement]
) -> list[RequirementResult]:
    """Check each requirement against each result that has its metric.

    If any requirement is relative, the first brain is the reference and is not checked.
    """
    reference_name = (
        evaluation.results[0].name
        if any(requirement.is_relative for requirement in requirements)
        else None
    )
    references = {
        result.behavior: result for result in evaluation.results if result.name == reference_name
    }
    candidates = [
        (result, _index_means(result))
        for result in evaluation.results
        if result.name != reference_name
    ]
    outcomes, has_multiple_behaviors = [], len(evaluation.group_by_behavior()) > 1
    checked = [result for result, _ in candidates]
    for requirement in _expand_personas(requirements, checked):
        name = _fold_name(requirement.metric)
        if not any(name in means for _, means in candidates):
            valid_names = dict.fromkeys(key for result, _ in candidates for key in result.means)
            raise InputError(
                f"--require {requirement.text}: no figure {requirement.metric!r} was measured. "
                f"Valid choices: {', '.join(valid_names)}.{_describe_persona_metrics(checked)}"
            )
        for result, means in candidates:
            if name in means:
                bound = _resolve_bound(requirement, result, references.get(result.behavior))
                metric, value = means[name]
                metric = f"{result.behavior}.{metric}" if has_multiple_behaviors else metric
                outcomes.append(RequirementResult(requirement, result, metric, value, bound))
    return outcomes


def _expand_personas(
    requirements: Sequence[Requirement], results: list[BrainResult]
) -> Iterator[Requirement]:
    """Replace each requirement on [BEHAVIOR.]*.NAME with one for each persona."""
    for requirement in requirements:
        prefix, wildcard, name = requirement.metric.partition(_EVERY_PERSONA)
        metrics = dict.fromkeys(
            f"{prefix}{persona}.{name}"
            for result in results
            if wildcard and _fold_name(prefix) in ("", _fold_name(f"{result.behavior}."))
            for persona in result.personas
        )
        yield from [requirement._replace(metric=metric) for metric in metrics] or [requirement]


def _describe_persona_metrics(results: list[BrainResult]) -> str:
    names = dict.fromkeys(name for result in results for name in result.personas)
    return (
        f" Where they were measured, {', '.join(PERSONA_METRICS)} can also follow `*.`, "
        f"`persona_means.` or a persona's name and a dot: {format_names(names)}."
    ) * bool(names)


def _index_means(result: BrainResult) -> dict[str, tuple[str, float]]:
    """Return (metric name, mean) by each folded spelling. A behavior's name hides a persona's."""
    groups = {name: entry.bot.means for name, entry in result.personas.items()}
    persona_means = {
        f"{group}.{name}": value
        for group, means in (groups | {"persona_means": result.persona_means}).items()
        for name, value in means.items()
    }
    return {
        _fold_name(f"{prefix}{name}"): (name, value)
        for prefix in ("", f"{result.behavior}.")
        for name, value in (persona_means | result.means).items()
    }


def _fold_name(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _resolve_bound(
    requirement: Requirement, result: BrainResult, reference: BrainResult | None
) -> float:
    if not requirement.is_relative:
        return requirement.number
    means = _index_means(reference) if reference else {}
    _, reference_mean = means.get(_fold_name(requirement.metric), (None, None))
    if reference_mean is None or reference_mean < 0:
        raise InputError(
            f"--require {requirement.text}: as {result.behavior}, the first brain has "
            f"{'no such figure' if reference_mean is None else format(reference_mean, '.6g')}, "
            "so a share would mean nothing. Give the bound as a number."
        )
    return reference_mean * (requirement.number / 100)
