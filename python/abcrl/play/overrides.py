"""The flags that override a brain's conditioning."""

import math
from collections.abc import Sequence
from typing import Any

import attr

from abcrl.config.precedence import apply_flags
from abcrl.errors import InputError
from abcrl.onnx_models.card import Card
from abcrl.onnx_models.contract import ValidatedBrain
from abcrl.onnx_models.persona_names import validate_persona


@attr.s(auto_attribs=True, frozen=True, kw_only=True)
class ConditioningOverrides:
    """Overrides of a brain's conditioning. None keeps the card's value; `dial` fixes the dial."""

    W: float | None = None
    h: float | None = None
    V_th: float | None = None
    dial: float | None = None
    skill: float | None = None
    persona: str | None = None  # a name, as the user typed it

    def __attrs_post_init__(self) -> None:
        for name, value in self.given.items():
            if name == "persona":
                continue
            expected, is_valid = {
                "W": ("0 or more", value >= 0),
                "h": ("above 0", value > 0),
                "V_th": ("finite", True),
                "dial": ("from 0 to 1", 0 <= value <= 1),
                "skill": ("from 0 to 1", 0 <= value <= 1),
            }[name]
            if not is_valid or not math.isfinite(value):
                raise InputError(f"--{name} is {value:g}, and must be {expected}.")
        if self.dial is not None and self._sigmoid_parameters:
            raise InputError(
                "--dial fixes what --W, --h and --V_th would work out: give it or them."
            )

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in attr.asdict(self).items() if value is not None}

    @property
    def _sigmoid_parameters(self) -> dict[str, Any]:
        return {name: value for name, value in self.given.items() if name in ("W", "h", "V_th")}

    def check_used_by(self, brains: Sequence[ValidatedBrain]) -> None:
        """Raise an `InputError` if an override applies to none of `brains`."""
        self.check_persona(brains)
        cards = [brain.card for brain in brains if brain.card and brain.is_adjustable]
        if self.skill is not None and not any(card.human_like.skill for card in cards):
            raise InputError("--skill sets a brain trained with `skill: true`, and none was given.")
        if self.given and not cards:
            raise InputError(
                f"--{next(iter(self.given))} sets a dial brain, and none was given. "
                "Train with the default method, which gives every brain a dial."
            )

    def check_persona(self, brains: Sequence[ValidatedBrain]) -> None:
        if self.persona is not None:
            validate_persona(self.persona, brains, "--persona")

    def apply_to_card(self, card: Card) -> Card:
        return apply_flags(card, **self._sigmoid_parameters)


NO_OVERRIDES = ConditioningOverrides()
