"""The card: a brain's settings and measurements, as JSON in its ONNX metadata.

Unity reads it with JsonUtility, so nothing that Unity needs is in a dictionary or changes type,
and keys without a value are omitted. Every field name below is a stored JSON key.
"""

import json
from enum import Enum
from typing import Any

import attr
import onnx

from abcrl.config.formats import validate_format_version
from abcrl.config.human_like import HumanLike
from abcrl.config.loading import structure
from abcrl.errors import InputError
from abcrl.metrics.bands import Profile
from abcrl.specs.sensors import TURN_SENSOR

CARD_KEY = "abcrl"
CARD_FORMAT = 3
CARD_EPISODES = 10  # in a game, V_avg is the mean of an agent's last scores, this many
_UNIT_INTERVAL = [attr.validators.ge(0.0), attr.validators.le(1.0)]


def _default_to_score() -> Any:
    return attr.Factory(lambda point: point.score, takes_self=True)


@attr.s(auto_attribs=True, kw_only=True)
class Conditioning:
    dial: float = attr.ib(default=0.0, validator=_UNIT_INTERVAL)
    skill: float = attr.ib(default=1.0, validator=_UNIT_INTERVAL)
    persona: str = ""  # a name; empty draws one for each episode


@attr.s(auto_attribs=True, kw_only=True)
class ControlEntry:
    name: str
    kind: str
    free: bool = False


@attr.s(auto_attribs=True, kw_only=True)
class MetricEntry:
    name: str
    title: str
    control: str = ""


@attr.s(auto_attribs=True, kw_only=True)
class DialPoint:
    """Means over the last training episodes at one level of the dial, at skill 1."""

    dial: float
    score: float
    own_score: float = _default_to_score()
    shaking: float = 0.0
    spinning: float = 0.0
    figures: list[float] = attr.Factory(list)
    score_margin: float = 0.0  # half of the 95% interval; 0 if unknown
    figure_margins: list[float] = attr.Factory(list)


@attr.s(auto_attribs=True, kw_only=True)
class SkillPoint:
    """Means over the last training episodes at one level of the skill, at the card's dial."""

    skill: float
    score: float
    own_score: float = _default_to_score()
    spread: float = 0.0  # the SD of one episode's `own_score`
    reaction_ms: float = 0.0
    aim_error: float = 0.0
    figures: list[float] = attr.Factory(list)


@attr.s(auto_attribs=True, kw_only=True)
class PersonaEntry:
    """One persona's recordings, and its means over the last training episodes at skill 1."""

    name: str
    minutes: float = 0.0  # of recordings
    human_score: float | None = None  # of the recordings, if they have rewards
    has_human_score: bool = attr.Factory(  # JsonUtility reads an omitted number as 0
        lambda entry: entry.human_score is not None, takes_self=True
    )

    # At the card's dial.
    score: float = 0.0
    own_score: float = _default_to_score()
    spread: float = 0.0  # the SD of one episode's `own_score`; 0 if unknown
    figures: list[float] = attr.Factory(list)

    dial: list[DialPoint] = attr.Factory(list)  # in ascending order


@attr.s(auto_attribs=True, kw_only=True)
class Card:
    format: int = CARD_FORMAT
    behavior: str
    steps: int = 0
    human_like: HumanLike  # as configured, without its paths
    profile: Profile | None = None  # the human bands that constrained it

    # The run-time sigmoid, configured or estimated. W and lambda_max are in reward units.
    W: float = attr.ib(default=0.0, validator=attr.validators.ge(0))
    h: float = attr.ib(default=1.0, validator=attr.validators.gt(0))
    V_th: float = 0.0
    alpha: float = 1.0
    lambda_max: float = attr.ib(default=1.0, validator=attr.validators.gt(0))
    episodes: int = attr.ib(
        default=CARD_EPISODES, validator=[attr.validators.ge(1), attr.validators.le(100_000)]
    )
    score_window: int = attr.ib(default=0, validator=attr.validators.ge(0))  # 0: whole episodes

    controls: list[ControlEntry] = attr.Factory(list)
    measures: list[MetricEntry] = attr.Factory(list)

    # Measured at the end of training, at this conditioning. With no persona, over all of them.
    setting: Conditioning = attr.Factory(Conditioning)
    score: float = 0.0
    own_score: float = _default_to_score()  # without group rewards, unknown to the component
    shaking: float = 0.0  # per decision
    spinning: float = 0.0
    figures: list[float] = attr.Factory(list)  # of the `measures`
    score_margin: float = 0.0  # half of the 95% interval; 0 if unknown
    figure_margins: list[float] = attr.Factory(list)

    has_dial: bool = False  # it reads the component's sliders
    sensors: list[str] = attr.Factory(  # the component's sensors: its last inputs
        lambda card: [TURN_SENSOR.name] * card.has_dial, takes_self=True
    )
    dial: list[DialPoint] = attr.Factory(list)  # in ascending order
    skills: list[SkillPoint] = attr.Factory(list)  # in ascending order
    personas: list[PersonaEntry] = attr.Factory(list)  # numbered from 1, in sorted order of name

    @property
    def persona_names(self) -> list[str]:
        return [persona.name for persona in self.personas]

    @property
    def has_persona_input(self) -> bool:
        return len(self.personas) > 1


def write_card(model: onnx.ModelProto, card: Card) -> None:
    fields = attr.asdict(
        card,
        filter=lambda _, value: value is not None,
        value_serializer=lambda _, __, value: value.value if isinstance(value, Enum) else value,
    )
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    onnx.helper.set_model_props(model, metadata | {CARD_KEY: json.dumps(fields, allow_nan=False)})


def read_card(model: onnx.ModelProto, source: str) -> Card | None:
    """The card of `model`, or None for a stock brain. `source` names it in error messages."""
    text = next((entry.value for entry in model.metadata_props if entry.key == CARD_KEY), None)
    if text is None:
        return None
    try:
        fields = json.loads(text)
        validate_format_version(source, fields["format"], CARD_FORMAT, "a card of format")
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{source}: its card is damaged. Export the brain again.") from error
    return structure(fields, Card, f"{source} (card)")
