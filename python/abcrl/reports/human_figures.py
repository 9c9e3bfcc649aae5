"""The figures of `evaluate --humans`. Importing them does not load scikit-learn."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from abcrl.humans.observation_differences import ObservationDifference
from abcrl.humans.positions import OccupancyMap
from abcrl.reports.intervals import Estimate

if TYPE_CHECKING:
    from abcrl.humans.people_clips import ClipComparison

PERSONA_METRICS = ("score", "told_apart", "human_distance", "identified")


class ObservationComparison(NamedTuple):
    differences: list[ObservationDifference]  # the largest few, in descending order
    occupancy: OccupancyMap | None
    axis_names: list[str]  # the observations that are the map's x and y; [] for the game's poses

    def format_summary(self) -> str:
        parts = (
            f"{entry.name} ({entry.difference:.0%}; mean {entry.bot_mean:.3g}, "
            f"against {entry.people_mean:.3g})"
            for entry in self.differences[:2]
        )
        return f"Its observations differ most from the people's in {' and '.join(parts)}."


class PlayFigures(NamedTuple):
    """Some play, measured against one person's. None stands for a figure that was not measured."""

    score: Estimate | None
    comparison: "ClipComparison | None"
    identified: float | None  # the share of its clips that is attributed to that person

    @property
    def means(self) -> dict[str, float]:
        return {name: estimate["mean"] for name, estimate in self.as_dict().items()}

    def as_dict(self) -> dict[str, Any]:
        fields = {"score": self.score.as_dict()} if self.score else {}
        fields |= self.comparison.as_dict() if self.comparison else {}
        return fields | (
            {} if self.identified is None else {"identified": {"mean": self.identified}}
        )


class PersonaComparison(NamedTuple):
    """A brain beside one person."""

    bot: PlayFigures
    person: PlayFigures  # against their own other recordings
    others: PlayFigures | None  # the other people, pooled
    plays_persona: bool  # False if the brain has no such persona, and `bot` is its usual play
    taken_for: dict[str, float]  # the share of the bot's clips attributed to each person
    observations: ObservationComparison | None

    def as_dict(self) -> dict[str, Any]:
        fields = self.bot.as_dict() | serialize_differences(self.observations)
        fields |= {"plays_persona": self.plays_persona, "taken_for": self.taken_for}
        fields["person"] = self.person.as_dict()
        return fields | ({"other_people": self.others.as_dict()} if self.others else {})


def compute_mean_figures(figures: list[PlayFigures]) -> dict[str, float]:
    """The mean over `figures` of each of the PERSONA_METRICS that all of them have."""
    means = [entry.means for entry in figures]
    return {
        name: float(np.mean([entry[name] for entry in means]))
        for name in PERSONA_METRICS
        if means and all(name in entry for entry in means)
    }


def serialize_differences(observations: ObservationComparison | None) -> dict[str, Any]:
    if not (observations and observations.differences):
        return {}
    return {"observation_differences": [entry._asdict() for entry in observations.differences]}
