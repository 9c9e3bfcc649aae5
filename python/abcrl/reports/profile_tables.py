"""The tables of `abcrl profile`: the bands, the personas, and the variation between them."""

from typing import NamedTuple

import numpy as np

from abcrl.metrics.bands import Profile
from abcrl.reports.tables import Table


class FeatureVariation(NamedTuple):
    """Statistics of one feature's per-recording means. The field names are JSON keys."""

    sd: float
    lowest: float
    highest: float
    lowest_in: str
    highest_in: str


def compute_feature_variation(recordings: dict[str, Profile]) -> dict[str, FeatureVariation]:
    """Return each feature's variation over the named `recordings`; {} for a single recording."""
    names, variations = list(recordings), {}
    for feature in recordings[names[0]].features if len(names) > 1 else []:
        if all(feature in profile.features for profile in recordings.values()):
            means = np.array([profile.features[feature].mean for profile in recordings.values()])
            extreme_names = names[means.argmin()], names[means.argmax()]
            variations[feature] = FeatureVariation(
                means.std(ddof=1), means.min(), means.max(), *extreme_names
            )
    return variations


def build_profile_table(profile: Profile) -> Table:
    rate = profile.decisions_per_second
    samples = f"windows of about {profile.span} decisions" if profile.span else "episodes"
    caption = (
        f"Decisions: {profile.decisions:,}{f', at {rate:g} a second' if rate else ''}. "
        f"Episodes: {profile.episodes:,}. Means and SDs are over {samples}. "
        "Habits are per decision; time_spent is decisions an episode."
    )
    rows = [[name, f"{band.mean:.4f}", f"{band.sd:.4f}"] for name, band in profile.features.items()]
    return Table(f"Play by {profile.source}", caption, ["Feature", "Mean", "SD"], rows)


def build_persona_table(personas: dict[str, Profile], decision_rate: float) -> Table:
    rows = [
        [
            name,
            f"{profile.decisions / decision_rate / 60:.1f}",
            f"{profile.episodes:,}",
            "" if profile.score is None else f"{profile.score:.4g}",
        ]
        for name, profile in personas.items()
    ]
    caption = f"Minutes are at {decision_rate:g} decisions a second."
    return Table("Personas", caption, ["Persona", "Minutes", "Episodes", "Score"], rows)


def build_variation_table(variations: dict[str, FeatureVariation], unit: str) -> Table:
    """`unit` is the plural noun for what was compared."""
    rows = [
        [
            name,
            f"{sd:.4f}",
            f"{low:.4f}",
            low_name if sd else "",
            f"{high:.4f}",
            high_name if sd else "",
        ]
        for name, (sd, low, high, low_name, high_name) in variations.items()
    ]
    header = ["Feature", "SD", "Lowest", "In", "Highest", "In"]
    return Table(f"Between {unit}", f"How far the {unit}' own means differ.", header, rows)
