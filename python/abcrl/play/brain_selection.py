"""Assigning brains to the behaviors of a game."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from mlagents_envs.base_env import BehaviorSpec

from abcrl.errors import InputError
from abcrl.onnx_models.contract import ValidatedBrain
from abcrl.onnx_models.runner import find_spec_mismatch
from abcrl.play.brain_policy import adapt_spec_to_brain

logger = logging.getLogger(__name__)

_AMBIGUITY_REMEDY = "Give only one, or name the files after their behaviors."


def strip_team(behavior: str) -> str:
    return behavior.partition("?")[0]


def is_named_for(brain: ValidatedBrain, behavior: str) -> bool:
    """Whether its card, or a file name such as Striker.onnx or Striker-50000.onnx, matches."""
    return strip_team(behavior) in _get_candidate_names(brain)


def rank_name_match(brain: ValidatedBrain, behavior: str, behaviors: Iterable[str]) -> int:
    """The priority with which `brain` is named for `behavior`, one of the game's `behaviors`.

    It is 3 for the file name, 2 for the card, 1 for a checkpoint's name and 0 for no match.
    Bot-2.onnx is a checkpoint of Bot only if `behaviors` has no Bot-2.
    """
    behavior_names = set(map(strip_team, behaviors))
    for rank, name in zip((3, 2, 1), _get_candidate_names(brain), strict=False):
        if name in behavior_names:
            return rank if name == strip_team(behavior) else 0
    return 0


def _get_candidate_names(brain: ValidatedBrain) -> list[str]:
    """The behavior names that `brain` may be meant for, in descending priority."""
    stem = Path(brain.source).stem
    names = [stem, brain.card.behavior if brain.card else stem]
    if not brain.card or brain.card.behavior != stem:
        names.append(re.sub(r"-\d+$", "", stem))
    return names


def is_compatible(brain: ValidatedBrain, spec: BehaviorSpec) -> bool:
    return find_spec_mismatch(brain, adapt_spec_to_brain(brain, spec)) is None


def select_brain(
    behavior: str, specs: Mapping[str, BehaviorSpec], brains: Sequence[ValidatedBrain]
) -> ValidatedBrain | None:
    """The brain that is named for `behavior`, or else the one that is compatible with its spec.

    If no behavior in `specs` has a brain, the first is returned, so that loading it reports the
    mismatch.
    """

    def find_candidates(name: str) -> list[ValidatedBrain]:
        best_rank = max(1, *(rank_name_match(brain, name, specs) for brain in brains))
        named = [brain for brain in brains if rank_name_match(brain, name, specs) == best_rank]
        return named or [brain for brain in brains if is_compatible(brain, specs[name])]

    candidates = find_candidates(behavior)
    if len(candidates) > 1:
        raise _make_ambiguity_error(candidates, strip_team(behavior))
    if candidates:
        return candidates[0]
    if not any(map(find_candidates, specs)):
        return brains[0]
    logger.warning(f"No brain fits the behavior {behavior!r}, so its agents do nothing.")
    return None


def check_duplicate_behaviors(brains: Sequence[ValidatedBrain]) -> list[str]:
    """Warnings about `brains` whose cards name the same behavior, before any game has connected.

    Different file names may still assign them to different behaviors of the game. With equal file
    names nothing can, and an `InputError` is raised.
    """
    brains_by_behavior = defaultdict(list)
    for brain in brains:
        if brain.card:
            brains_by_behavior[brain.card.behavior].append(brain)
    warnings = []
    for behavior, group in brains_by_behavior.items():
        stems = [Path(brain.source).stem for brain in group]
        duplicates = [
            brain for brain, stem in zip(group, stems, strict=True) if stems.count(stem) > 1
        ]
        if duplicates:
            raise _make_ambiguity_error(duplicates, behavior)
        if len(group) > 1:
            warnings.append(
                f"{_join_sources(group)} were trained for the same behavior, {behavior!r}, and "
                f"only one brain can play it. {_AMBIGUITY_REMEDY}"
            )
    return warnings


def _make_ambiguity_error(brains: Sequence[ValidatedBrain], behavior: str) -> InputError:
    return InputError(
        f"{_join_sources(brains)} could each play the behavior {behavior!r}. {_AMBIGUITY_REMEDY}"
    )


def _join_sources(brains: Sequence[ValidatedBrain]) -> str:
    return " and ".join(brain.source for brain in brains)
