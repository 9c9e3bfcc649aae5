"""Descriptions of metrics and brains, for a report's reader who has not seen the manual."""

from abcrl.config.human_like import Method
from abcrl.reports.persona_tables import CLASSIFIER_ACCURACY_TITLE, DISTANCE_TITLE
from abcrl.reports.result import BrainResult

_DESCRIPTIONS = {  # by lower-case title prefix, without the control's name
    "score": "The rewards that the game gave in an episode. Higher is stronger.",
    "circles": "Times that it turns right round within 4 seconds.",
    "shaking, no dead zone": "Shaking, counting even the smallest turns.",
    "shaking": "How often it turns one way and straight back, from 0 (never) to 1 (always).",
    "spins": "Full turns with no turn the other way in between.",
    "net circles": "How far it ends up turned, lefts less rights, in full turns.",
    "share of time still": "Decisions at which it presses nothing.",
    "share of time at rest": "Decisions at which this control is left alone.",
    "share of turns that are fine": "Turns of under 6° a decision, such as small changes of aim.",
    "flickers": "Presses and releases that last only one decision.",
    "flickering": "Presses and releases that last only one decision, a second, over all keys.",
    "jerkiness": "How far the analogue controls move from one decision to the next, in all.",
    "changes a second": "Times that a key is pressed, let go or swapped for another.",
    "mean change": "How far the control moves from one decision to the next. Its range is -1 to 1.",
    "presses": "Times that the button goes down.",
    "reversals": "Times that it moves one way and soon after the other.",
    "decisions an episode": "A decision is one choice of what to press.",
    "episodes": "How many were played for these figures. An episode is one life or round.",
    CLASSIFIER_ACCURACY_TITLE.lower(): (
        "How often a classifier can tell a few seconds of its play from the people's. "
        "50% is guessing, and 100% is always."
    ),
    DISTANCE_TITLE.lower(): (
        "How unlike the people's its play is. 0 is alike, and it keeps growing after told apart "
        "reaches 100%."
    ),
}


def get_metric_description(title: str) -> str:
    """Return an empty string for a `title` that the game or the config defines."""
    term = title.rpartition(": ")[2].lower()
    return next(
        (description for prefix, description in _DESCRIPTIONS.items() if term.startswith(prefix)),
        "",
    )


def get_row_descriptions(titles: list[str]) -> list[str]:
    """Return a description for each row title. Repeated descriptions are left empty."""
    descriptions = list(map(get_metric_description, titles))
    return [
        description if descriptions.index(description) == row_index else ""
        for row_index, description in enumerate(descriptions)
    ]


def describe_brain(result: BrainResult) -> str:
    card = result.brain.card
    if card is None:
        return "A brain from stock ML-Agents or another trainer, with no dial."
    trained = f" for {card.steps:,} steps" if card.steps else ""
    if card.human_like.method is Method.NONE:
        return f"A plain bot, trained{trained} for score alone."
    dials = "a dial and a skill" if "skill" in result.conditioning else "a dial"
    if card.has_persona_input:
        played = result.persona or f"one of {len(card.personas)} personas in each episode"
        return f"A human-like bot, trained{trained}. It plays as {played}."
    return (
        f"A human-like bot, trained{trained} for score and for calm play. "
        f"It has {dials if result.conditioning else 'no dial'}."
    )
