"""A roster file: the personas, skills and dials that the server deals to each behavior's agents."""

from collections.abc import Sequence
from pathlib import Path

import attr

from abcrl.config.loading import read_yaml, structure
from abcrl.errors import InputError
from abcrl.onnx_models.contract import ValidatedBrain
from abcrl.onnx_models.persona_names import validate_persona
from abcrl.play.brain_selection import is_named_for, strip_team
from abcrl.play.dealer import RosterEntry


@attr.s(auto_attribs=True, frozen=True)
class Roster:
    """`entries` are keyed by behavior name, with or without a suffix such as `?team=1`."""

    source: str = ""  # its name in messages
    entries: dict[str, list[RosterEntry]] = attr.Factory(dict)

    def get_entries(self, behavior: str) -> list[RosterEntry]:
        return self.entries.get(behavior) or self.entries.get(strip_team(behavior), [])

    def validate_brains(self, brains: Sequence[ValidatedBrain]) -> None:
        """Raise an `InputError` for an entry that none of `brains` can play, in any game."""
        for behavior in self.entries:
            named = [brain for brain in brains if is_named_for(brain, behavior)]
            self.validate_behavior(behavior, named or brains)

    def validate_behavior(self, behavior: str, brains: Sequence[ValidatedBrain]) -> None:
        """Raise an `InputError` for an entry of `behavior` that none of `brains` can play."""
        cards = [brain.card for brain in brains if brain.card and brain.is_adjustable]
        sources = " and ".join(brain.source for brain in brains)
        for index, entry in enumerate(self.get_entries(behavior)):
            key = f"{self.source}: {behavior}[{index}]"
            if entry.persona is not None:
                validate_persona(entry.persona, brains, f"{key}.persona")
            if entry.skill is not None and not any(card.human_like.skill for card in cards):
                raise InputError(
                    f"{key}.skill needs a brain trained with `skill: true`, unlike {sources}."
                )
            if not cards:
                raise InputError(
                    f"{key} needs a brain trained with the default method, unlike {sources}."
                )


def read_roster(path: Path) -> Roster:
    """An entry is a mapping with the keys of `RosterEntry`, or only a persona's name."""
    data = structure(read_yaml(path), dict[str, list[RosterEntry | str]], path)
    for behavior, items in data.items():
        if not items:
            raise InputError(f"{path}: {behavior} has no entries. Add one, or remove the key.")
    entries = {
        behavior: [RosterEntry(persona=item) if isinstance(item, str) else item for item in items]
        for behavior, items in data.items()
    }
    return Roster(str(path), entries)
