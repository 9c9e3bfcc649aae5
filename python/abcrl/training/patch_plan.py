"""Compares a saved policy with the present game and config, in the game's terms."""

from collections.abc import Mapping, Sequence

import attr
from mlagents.trainers.settings import NetworkSettings
from mlagents_envs.base_env import BehaviorSpec, ObservationSpec, ObservationType

from abcrl.config.human_like import HumanLike, SensorChange
from abcrl.humans.recordings import describe_actions
from abcrl.specs.action_changes import (
    describe_action_changes,
    intersect_action_specs,
    is_plausible_patch,
)
from abcrl.specs.controls import build_controls
from abcrl.specs.sensor_matching import (
    SensorMatch,
    find_sensor_change,
    get_sensor_label,
    match_sensors,
)
from abcrl.training.network_shape import compare_network_shapes, make_network_shape
from abcrl.training.saved_policy import SavedPolicy, SavedSensor

_KEY = "human_like.changed_sensors"


@attr.s(auto_attribs=True, eq=False)
class PatchPlan:
    """How `saved` is carried over. The lists of text hold phrases for the user."""

    saved: SavedPolicy
    matches: list[SensorMatch] = attr.Factory(list)  # one per present sensor
    changes: list[str] = attr.Factory(list)  # to the networks' layout, which --resume refuses
    notes: list[str] = attr.Factory(list)  # the other changes
    refusals: list[str] = attr.Factory(list)  # what cannot be carried over


def plan_patch(
    saved: SavedPolicy,
    spec: BehaviorSpec,
    settings: HumanLike,
    network: NetworkSettings | None = None,
    personas: Sequence[str] | None = None,
) -> PatchPlan:
    """`spec` excludes the component's sensors. `network` and `personas` are compared if given."""
    plan = PatchPlan(saved)
    if saved.sensors is None:
        plan.refusals.append(
            "the sensors have changed, and only the run's .onnx brain shows which it had; put that "
            "back beside the checkpoint's directory"
        )
    else:
        # The run that saved the policy has already applied the entries that its config had.
        applied = saved.human_like.changed_sensors if saved.human_like else {}
        entries = settings.changed_sensors.items()
        declared = {name: entry for name, entry in entries if applied.get(name) != entry}
        _compare_sensors(plan, saved.sensors, spec.observation_specs, declared)
    _compare_actions(plan, spec, settings)
    if network:
        changes, refusals = compare_network_shapes(saved.network, make_network_shape(network, spec))
        plan.changes += changes
        plan.refusals += refusals
    _compare_settings(plan, settings, saved.personas if personas is None else personas)
    return plan


def _compare_sensors(
    plan: PatchPlan,
    old: list[SavedSensor],
    sensors: Sequence[ObservationSpec],
    declared: Mapping[str, SensorChange],
) -> None:
    labels = [get_sensor_label(sensor, index) for index, sensor in enumerate(sensors)]
    entries = [find_sensor_change(declared, sensor, index) for index, sensor in enumerate(sensors)]
    plan.matches = matches = _match_saved_sensors(old, sensors, declared)
    kept = [match.old_index for match in matches if match.old_index is not None]
    gone = [i for i in range(len(old)) if i not in {match.paired_index for match in matches}]
    has_buffer = any(len(old[index].shape) == 2 for index in kept)
    for sensor, label, match, entry in zip(sensors, labels, matches, entries, strict=True):
        unnamed = [i for i in gone if not old[i].name and len(old[i].shape) == len(sensor.shape)]
        if match.old_index is not None:
            _describe_kept_sensor(plan, old[match.old_index], sensor, label, match)
        elif match.paired_index is not None:
            plan.refusals.append(
                f"{label}: {match.difference}; in {_KEY}, say which values were added or removed, "
                "or mark it as new"
            )
        elif entry.was is not None:
            names = ", ".join(get_sensor_label(*pair[::-1]) for pair in enumerate(old))
            plan.refusals.append(f"{_KEY}: {label} was {entry.was}, but the run had only {names}")
        elif len(sensor.shape) == 2 and has_buffer:
            plan.refusals.append(f"{label} is a further buffer sensor, which changes the attention")
        elif unnamed and not entry.new:
            plan.refusals.append(
                f"{label} may be new, or may be the run's sensor {unnamed[0]}, of shape "
                f"{list(old[unnamed[0]].shape)}; in {_KEY}, give it `was: {unnamed[0]}` or "
                "`new: true`"
            )
        else:
            plan.changes.append(f"{label} is new, and starts with no effect")
    plan.changes += [f"{get_sensor_label(old[index], index)} is gone" for index in gone]
    if kept != sorted(kept):
        plan.changes.append(f"the sensors are now in the order {', '.join(labels)}")
    if not (kept or plan.refusals):
        plan.refusals.append(
            f"the game has none of its sensors; if one was renamed, give it `was` in {_KEY}"
        )


def _match_saved_sensors(
    old: list[SavedSensor], sensors: Sequence[ObservationSpec], declared: Mapping[str, SensorChange]
) -> list[SensorMatch]:
    """As for recordings, but a sensor may be renamed, and a buffer sensor's capacity may change."""
    matches = match_sensors(old, sensors, declared)
    for index, (sensor, match) in enumerate(zip(sensors, matches, strict=True)):
        old_index = match.incompatible_index if len(sensor.shape) == 2 else None
        if old_index is not None and old[old_index].shape[1:] == tuple(sensor.shape[1:]):
            matches[index] = SensorMatch(old_index)
    paired = {match.paired_index for match in matches}
    for index, sensor in enumerate(sensors if len(old) == len(sensors) else []):
        is_unpaired = matches[index].paired_index is None and index not in paired
        is_declared = find_sensor_change(declared, sensor, index) != SensorChange()
        if is_unpaired and not is_declared and old[index].shape == tuple(sensor.shape):
            matches[index] = SensorMatch(index)
    return matches


def _describe_kept_sensor(
    plan: PatchPlan, old: SavedSensor, sensor: ObservationSpec, label: str, match: SensorMatch
) -> None:
    if match.difference:
        plan.changes.append(f"{label} {match.describe_values()}")
    elif old.name and old.name != sensor.name:
        plan.notes.append(f"{label} is taken to be {old.name}, renamed")
    is_goal = sensor.observation_type is ObservationType.GOAL_SIGNAL
    if old.is_goal not in (None, is_goal):
        plan.changes.append(f"{label} is {'now' if is_goal else 'no longer'} a goal")


def _compare_actions(plan: PatchPlan, spec: BehaviorSpec, settings: HumanLike) -> None:
    old, current = plan.saved.action_spec, spec.action_spec
    if not is_plausible_patch(old, current):
        plan.refusals.append(
            f"it had {describe_actions(old)}, and the game has {describe_actions(current)}; too "
            "few controls are unchanged, as they can be added or removed only at the end"
        )
        return
    plan.changes += describe_action_changes(old, current, build_controls(settings, current))
    if intersect_action_specs(old, current) != current:
        plan.notes.append("new actions are taken to be last, and rest until training explores them")


def _compare_settings(plan: PatchPlan, settings: HumanLike, personas: Sequence[str]) -> None:
    old, old_personas = plan.saved.human_like, plan.saved.personas
    # The default method builds a rate into the policy, even one that it has assumed.
    old_rate = old and (old.decision_rate if old.uses_default_method else old.decisions_per_second)
    if old_rate and (rate := settings.decisions_per_second) and old_rate != rate:
        plan.notes.append(
            f"the decision rate went from {old_rate:g} to {rate:g} a second; training adapts to it"
        )
    had_skill = bool(old and old.skill)
    if settings.skill and not had_skill:
        plan.notes.append("skill is new; training adapts it to the reaction time")
    elif had_skill and not settings.skill:
        plan.notes.append("skill is gone; it plays as at skill 1, with no reaction time")
    plan.notes += [f"persona {name!r} is new" for name in personas if name not in old_personas]
    plan.notes += [f"persona {name!r} is gone" for name in old_personas if name not in personas]
