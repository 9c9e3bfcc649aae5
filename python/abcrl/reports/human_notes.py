"""The caveats of `evaluate --humans`."""

from collections.abc import Iterator

from abcrl.humans.held_out import HumanPlay
from abcrl.humans.observation_columns import group_by_recording
from abcrl.onnx_models.persona_names import find_persona, format_names
from abcrl.reports.result import BrainResult
from abcrl.specs.sensor_matching import get_sensor_label

_MIN_SEPARATE_RECORDINGS = 4  # two on each side, one to train on and one to test


def build_human_notes(results: list[BrainResult], humans: HumanPlay) -> Iterator[str]:
    """`results` are those of one behavior, after `HumanComparer.compare_results`."""
    if not all(result.clip_comparison for result in results):
        yield (
            "Told apart is not measured: it needs about a minute of play by the people and by "
            "the bot."
        )
    yield from _describe_recordings(results, humans)
    yield from _describe_sensors(results[0], humans)
    for result in results:
        yield from _describe_persona_matches(result, humans)
    yield from _describe_sample_sizes(results, humans)


def _describe_recordings(results: list[BrainResult], humans: HumanPlay) -> Iterator[str]:
    held_out_count, count = sum(map(len, humans.held_out.values())), len(humans.profile.tracks)
    if held_out_count < count:
        yield (
            f"Told apart uses only the {held_out_count} of the people's {count} "
            "episodes that training did not see."
        )
    if seen := [name for name in humans.trajectories if name not in humans.held_out]:
        yield f"Left out, because training saw all of their play: {format_names(seen)}."
    unknown_provenance = [
        result.name
        for result in results
        if (card := result.brain.card) is None or (card.profile and not card.profile.fingerprints)
    ]
    if unknown_provenance and any(result.clip_comparison for result in results):
        yield (
            f"Nothing says which recordings {' or '.join(unknown_provenance)} was trained on. "
            "If it saw these, told apart is biased in its favour."
        )
    if humans.recorded_actions != humans.action_spec:
        yield "The classifier ignores the actions that were added after some of the recordings."


def _describe_sensors(result: BrainResult, humans: HumanPlay) -> Iterator[str]:
    used = {column.sensor_index for column in humans.columns}
    unused = [
        get_sensor_label(sensor, index)
        for index, sensor in enumerate(result.episodes.sensors)
        if index not in used
    ]
    if not used:
        yield (
            "The classifier sees only actions: no vector observation is in all of the recordings "
            "and varies in each."
        )
    elif unused:
        yield f"Not compared, being absent or constant in some recording: {', '.join(unused)}."


def _describe_persona_matches(result: BrainResult, humans: HumanPlay) -> Iterator[str]:
    card = result.brain.card
    if not (card and card.personas) or len(card.personas) == len(humans.held_out) == 1:
        return
    recorded = {find_persona(card, name) for name in humans.held_out}
    unrecorded = [name for name in card.persona_names if name not in recorded]
    if not result.results_by_persona:
        played = [result.persona] if result.persona else card.persona_names
        yield (
            f"{result.name} plays {format_names(played)}, and --humans has "
            f"{format_names(humans.held_out)}, so each person is compared with the same play. "
            "To pair them, name the subdirectories after the personas."
        )
    elif unrecorded and not result.persona:
        yield (
            f"--humans has no held-out play by {format_names(unrecorded)}. {result.name} draws "
            "those personas too, so judge it by each persona's figures, not the overall ones."
        )


def _describe_sample_sizes(results: list[BrainResult], humans: HumanPlay) -> Iterator[str]:
    personas = results[0].personas
    if len(personas) > 1 and (
        unmeasured := [name for name, entry in personas.items() if not entry.bot.comparison]
    ):
        yield f"Told apart needs a minute of play by each person: {format_names(unmeasured)}."
    if any(
        entry.person.comparison
        and len(group_by_recording(humans.trajectories[name])) < _MIN_SEPARATE_RECORDINGS
        for name, entry in personas.items()
    ):
        yield (
            "With fewer than four recordings of a person, the test against their own play trains "
            "and tests on the same recordings, so that figure is only a rough guide."
        )
    seconds = {result.clip_comparison.test.seconds for result in results if result.clip_comparison}
    if len(seconds) > 1:
        yield "Short episodes gave some brains shorter clips, so their distances do not compare."
