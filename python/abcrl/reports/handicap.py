"""The skill handicap with which a result was played."""

from typing import NamedTuple

from abcrl.config.human_like import Skill
from abcrl.reports.result import BrainResult


class Handicap(NamedTuple):
    """Two results with equal handicaps have the same delay, aim noise and lapses."""

    skill: float
    skill_range: Skill
    reaction_ms: float  # rounded up to whole decisions


def get_handicap(result: BrainResult) -> Handicap | None:
    """Return None for a brain that was trained without `skill`."""
    card = result.brain.card
    if card is None or card.human_like.skill_range is None:
        return None
    from abcrl.policy.skill import SkillHandicap  # torch is slow to import

    skill_range, rate = card.human_like.skill_range, card.human_like.decision_rate
    skill = result.conditioning.get("skill", card.setting.skill)
    delay_steps = SkillHandicap(skill_range, rate).get_delay_steps(skill)
    return Handicap(skill, skill_range, 1000 * delay_steps / rate)
