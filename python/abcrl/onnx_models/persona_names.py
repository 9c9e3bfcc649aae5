"""Matching a persona's name, as a user types it, to the names on cards."""

import unicodedata
from collections.abc import Iterable, Sequence

from abcrl.errors import InputError
from abcrl.onnx_models.card import Card
from abcrl.onnx_models.contract import ValidatedBrain


def find_persona(card: Card | None, name: str | None) -> str:
    """The card's spelling of `name`, or "" if it has no such persona.

    An exact match is preferred. Otherwise case, surrounding spaces and Unicode form are ignored.
    """
    if card is None or name is None:
        return ""
    if name in card.persona_names:
        return name
    key = _normalize_name(name)
    return next((item for item in card.persona_names if _normalize_name(item) == key), "")


def validate_persona(name: str, brains: Sequence[ValidatedBrain], origin: str) -> None:
    """Raise an `InputError` unless `name`, given in `origin`, is a persona of some of `brains`.

    Brains of other behaviors may have other personas. Those of the same behavior must have it
    too, if they have any.
    """
    cards = [(brain.source, brain.card) for brain in brains if brain.card and brain.card.personas]
    if not cards:
        raise InputError(
            f"{origin} is {name!r}, and no brain that was given has personas. Train with `humans`."
        )
    behaviors = {card.behavior for _, card in cards if find_persona(card, name)}
    lacking = [
        f"{source} has {format_names(card.persona_names)}"
        for source, card in cards
        if not find_persona(card, name) and (not behaviors or card.behavior in behaviors)
    ]
    if lacking:
        raise InputError(f"{origin} is {name!r}, an unknown persona: {'; '.join(lacking)}.")


def format_names(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))


def _normalize_name(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()
