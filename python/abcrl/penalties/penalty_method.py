"""The base class of the penalty methods: score thresholds, statistics and checkpoint state."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from abcrl.metrics.bands import Profile, select_bands
from abcrl.metrics.feature_extractor import FeatureExtractor
from abcrl.metrics.score_statistics import EpisodeResults, ScoreStatistics
from abcrl.specs.conditioning import ConditioningSpec


class Baseline(NamedTuple):
    """The untrained score `V_0` and the best score `V_max` of an unpenalized run."""

    V_0: float
    V_max: float
    decisions: float  # the number of decisions that one score covers
    episodic: bool

    def convert_scores(self, scores: ScoreStatistics) -> tuple[float, float]:
        """`V_0` and `V_max`, rescaled to the episode or window length of `scores`."""
        window = scores.history.window
        is_same_unit = self.episodic and not window
        scale = 1 if is_same_unit else (window or scores.compute_mean_length()) / self.decisions
        return self.V_0 * scale, self.V_max * scale


class SigmoidParameters(NamedTuple):
    """The parameters of Equations 16 and 20, in the game's reward units."""

    W: float
    h: float
    V_th: float
    alpha: float
    lambda_max: float


class PenaltyMethod(ABC):
    """Sets the weight of the behavioral costs from the score.

    A `RewardPenalty` subtracts the costs from the reward. `AdvantagePenalty` subtracts their
    advantages from the reward's advantage.
    """

    default_keep = 0.8  # the fraction of the score gained in training that V_th preserves

    def __init__(
        self,
        feature_extractor: FeatureExtractor,
        profile: Profile | None,
        scores: ScoreStatistics,
        baseline: Baseline | None = None,
        *,
        has_component: bool = False,
        self_play: bool = False,
    ) -> None:
        """`has_component` is whether the scene's Unity component can set the dial at run time."""
        self.settings = settings = feature_extractor.settings
        self.feature_extractor, self.profile, self.scores = feature_extractor, profile, scores
        self.baseline, self.is_self_play = baseline, self_play
        # With trajectories, the default method imitates them and uses bands only on request.
        imitates = (
            settings.uses_default_method and profile and profile.tracks and not settings.features
        )
        self.bands = (
            select_bands(profile, settings, feature_extractor.names)
            if profile and not imitates
            else {}
        )
        self.per = profile.per if profile else None
        self.samples_dial = self._is_dial_sampled(has_component)  # one level per episode
        has_turn = any(
            control.is_turn and not control.free for control in feature_extractor.controls
        )
        requested_costs = [*(["shaking", "spinning"] if has_turn else []), *settings.costs]
        self.requested_cost_names = [name for name in requested_costs if name not in self.bands]
        self.feature_cost_names: list[str] = []  # the features that have a value head
        self.state: dict[str, Any] = {}  # checkpointed; JSON types only

    @abstractmethod
    def compute_weight(self) -> float:
        """The current Λ. If the dial is sampled, this is Λ at dial 1."""

    @property
    @abstractmethod
    def has_threshold(self) -> bool:
        """Whether there are enough scores to compare V_avg with V_th."""

    @abstractmethod
    def select_default_dial(self) -> float:
        """The dial that the exported brain uses unless the game sets one."""

    def compute_sigmoid_parameters(self) -> SigmoidParameters:
        """The configured parameters, with estimates from the scores for those left unset."""
        settings, scores = self.settings, self.scores
        V_max, gain = self.estimate_unpenalized_score()
        V_th = V_max - (1 - (settings.keep or self.default_keep)) * gain
        return SigmoidParameters(
            W=settings.W or 0.0,
            h=settings.h or max(scores.compute_std() / scores.k**0.5, 0.02 * gain) or 1.0,
            V_th=V_th if settings.V_th is None else settings.V_th,
            alpha=1.0 if settings.alpha is None else settings.alpha,
            lambda_max=settings.W or 1.0,
        )

    def estimate_unpenalized_score(self) -> tuple[float, float]:
        """V_max, the score with no penalty, and its gain over the untrained score."""
        V_0, V_max = self.baseline.convert_scores(self.scores) if self.baseline else (None, None)
        V_max = self._measure_unpenalized_score() if V_max is None else V_max
        return V_max, self.scores.compute_gain(V_max, V_0)

    def record_episodes(self, results: EpisodeResults) -> None:
        """Add `results` to the score statistics; under dial 0 if the dial is not sampled."""
        if not self.samples_dial:
            results = results._replace(
                conditioning=ConditioningSpec.replace_dial(results.conditioning, 0)
            )
        self.scores.record_episodes(results)

    def get_dial_counts(self) -> tuple[int, ...]:
        """The relative number of episodes to sample at each dial level."""
        return (1,) * ConditioningSpec.LEVEL_COUNT

    def begin_lesson(self) -> None:
        """Discard the score statistics, which describe the previous lesson's task."""
        self.scores.begin_lesson()

    def update_multipliers(self, policy_loss: float) -> None:  # noqa: B027
        """Step the Lagrange multipliers, if the method has any, after a policy update."""

    def get_stats(self) -> dict[str, float]:
        """Statistics by their TensorBoard tags under `Weights/`."""
        parameters, V_avg = self.compute_sigmoid_parameters(), self.scores.recent_mean_score
        V_max = self.estimate_unpenalized_score()[0]
        stats = {"Lambda": self.compute_weight(), "V_max": V_max, **parameters._asdict()}
        return stats if V_avg is None else stats | {"V_avg": V_avg}

    def state_dict(self) -> dict[str, Any]:
        return {"scores": self.scores.state_dict(), **self.state}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.scores.load_state_dict(saved["scores"])
        self.scores.k = self.settings.episodes or self.scores.k
        self.state |= {key: saved[key] for key in self.state if key in saved}

    def _is_dial_sampled(self, has_component: bool) -> bool:
        return False

    @abstractmethod
    def _measure_unpenalized_score(self) -> float:
        """V_max from this run's scores, for use without a baseline."""
