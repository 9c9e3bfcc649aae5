"""Analyses ratings as in the statistical penalties paper (Figures 4 and 5, Table II)."""

import itertools
import math
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import attr
import numpy as np
from matplotlib.ticker import MaxNLocator
from scipy import stats

from abcrl.reports import plots
from abcrl.reports.pages import render_page
from abcrl.reports.tables import Table
from abcrl.study.ratings import QUESTIONS, Rating

RATING_SCALE = [1, 2, 3, 4, 5]
SIGNIFICANCE_LEVEL = 0.05


@attr.s(auto_attribs=True)
class Histogram:
    counts: list[int]  # for each value of RATING_SCALE
    mean: float | None


@attr.s(auto_attribs=True)
class Comparison:
    """Two-sided t-tests. A p-value is None with fewer than two samples, or zero variance."""

    players: list[str]
    p: float | None  # Welch's test over all ratings
    p_by_rater: float | None  # paired test over rater means, as one rater's ratings correlate
    conclusion: str  # who was rated higher, and whether that could be chance


@attr.s(auto_attribs=True)
class QuestionAnalysis:
    players: dict[str, Histogram]
    comparisons: list[Comparison]


@attr.s(auto_attribs=True)
class Analysis:
    raters: int
    unfinished: dict[str, float]  # the fraction of ratings given, by rater, where it is below 1
    questions: dict[str, QuestionAnalysis]

    @property
    def conclusions(self) -> list[str]:
        return [
            comparison.conclusion
            for question_analysis in self.questions.values()
            for comparison in question_analysis.comparisons
        ]

    def describe_raters(self) -> str:
        if not self.unfinished:
            return f"Raters: {self.raters}."
        fractions = ", ".join(
            f"{rater} gave {fraction:.0%}" for rater, fraction in self.unfinished.items()
        )
        return (
            f"Raters: {self.raters - len(self.unfinished)} who finished, and "
            f"{len(self.unfinished)} who did not ({fractions} of the ratings). All are counted."
        )


def analyse_ratings(ratings: list[Rating], players: list[str], clip_count: int) -> Analysis:
    """Compare each pair of `players` on each question.

    A rater has finished if they answered every question for all `clip_count` clips.
    """
    questions = {}
    for question in QUESTIONS:
        values_by_rater: dict[str, dict[str, list[int]]] = {player: {} for player in players}
        for rating in ratings:
            if rating.question == question:
                values_by_rater[rating.player].setdefault(rating.rater, []).append(rating.value)
        pooled = {
            player: list(itertools.chain(*by_rater.values()))
            for player, by_rater in values_by_rater.items()
        }
        comparisons = []
        for pair in itertools.combinations(players, 2):
            raters = [
                rater for rater in values_by_rater[pair[0]] if rater in values_by_rater[pair[1]]
            ]
            means = [
                [np.mean(values_by_rater[player][rater]) for rater in raters] for player in pair
            ]
            welch_p = _compute_p_value(
                stats.ttest_ind, [pooled[player] for player in pair], equal_var=False
            )
            paired_p = _compute_p_value(stats.ttest_rel, means)
            conclusion = _build_conclusion(pair, question, means, paired_p)
            comparisons.append(Comparison(list(pair), welch_p, paired_p, conclusion))
        histograms = {
            player: Histogram(
                list(map(values.count, RATING_SCALE)), float(np.mean(values)) if values else None
            )
            for player, values in pooled.items()
        }
        questions[question] = QuestionAnalysis(histograms, comparisons)
    answer_counts, expected_count = (
        Counter(rating.rater for rating in ratings),
        clip_count * len(QUESTIONS),
    )
    unfinished = {
        rater: count / expected_count
        for rater, count in answer_counts.items()
        if count < expected_count
    }
    return Analysis(len(answer_counts), unfinished, questions)


def _build_conclusion(
    players: tuple[str, str], question: str, rater_means: list[list], p_value: float | None
) -> str:
    """Say who was rated higher, from the same data as the paired test that gave `p_value`.

    `rater_means` is [players, raters], over the raters who rated both players.
    """
    topic, rater_count = QUESTIONS[question].lower(), len(rater_means[0])
    if not rater_count:
        return f"No rater rated both {' and '.join(players)} for {topic}."
    source = f"from {rater_count} rater{'s' * (rater_count > 1)}"
    means = np.mean(rater_means, axis=1)
    (low, lower_player), (high, higher_player) = sorted(zip(means, players, strict=True))
    if math.isclose(low, high):
        return f"{' and '.join(players)} were rated the same for {topic} ({high:.2f}, {source})."
    if rater_count == 1:
        significance = "One rater is too few to rule out chance."
    elif p_value is None:
        significance = "Every rater gave the same difference, so a t-test cannot be made."
    elif p_value < SIGNIFICANCE_LEVEL:
        significance = f"That is unlikely to be chance (p = {p_value:.2g})."
    else:
        significance = f"That could be chance (p = {p_value:.2g})."
    return (
        f"{higher_player} was rated higher than {lower_player} for {topic} "
        f"({high:.2f} against {low:.2f}, {source}). {significance}"
    )


def _compute_p_value(
    test: Callable[..., Any], samples: list[list], **options: bool
) -> float | None:
    if min(map(len, samples)) < 2:
        return None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        result = test(*samples, **options)
    # With zero variance t is undefined, but rounding error can give a huge finite value.
    return float(result.pvalue) if math.fabs(result.statistic) < 1e9 else None


def build_question_tables(question_analysis: QuestionAnalysis, title: str) -> Iterator[Table]:
    rows = [
        [player, *map(str, histogram.counts), _format_optional(histogram.mean, ".2f")]
        for player, histogram in question_analysis.players.items()
    ]
    yield Table(
        title, "How often each rating was given.", ["", *map(str, RATING_SCALE), "Mean"], rows
    )
    rows = [
        [
            " against ".join(comparison.players),
            _format_optional(comparison.p, ".2g"),
            _format_optional(comparison.p_by_rater, ".2g"),
        ]
        for comparison in question_analysis.comparisons
    ]
    yield Table(
        f"{title}: t-tests",
        "Two-sided, uncorrected. Trust the last column: one person's ratings are not independent.",
        ["", "p, all ratings", "p, paired by rater"],
        rows,
    )


def render_analysis_page(analysis: Analysis) -> bytes:
    sections = [
        (
            plots.encode_data_url(_plot_histogram(question_analysis)),
            list(build_question_tables(question_analysis, QUESTIONS[question])),
        )
        for question, question_analysis in analysis.questions.items()
    ]
    return render_page(
        "study_results.html",
        "abcrl.study",
        conclusions=analysis.conclusions,
        rater_summary=analysis.describe_raters(),
        sections=sections,
    )


def _plot_histogram(question_analysis: QuestionAnalysis) -> bytes:
    width = 0.8 / len(question_analysis.players)
    with plots.create_figure(4.4, 2.4) as figure:
        axes = figure.subplots()
        bars = [
            axes.bar(
                np.add(RATING_SCALE, (index + 0.5) * width - 0.4),
                histogram.counts,
                width,
                color=plots.get_colour(index),
            )
            for index, histogram in enumerate(question_analysis.players.values())
        ]
        axes.set(xticks=RATING_SCALE, xlabel="Rating", ylabel="Times given", axisbelow=True)
        axes.xaxis.grid(False)
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
        plots.add_legend(
            figure,
            {
                name: bar_group[0]
                for name, bar_group in zip(question_analysis.players, bars, strict=True)
            },
        )
        return plots.render_svg(figure)


def _format_optional(value: float | None, format_spec: str) -> str:
    return "–" if value is None else format(value, format_spec)
