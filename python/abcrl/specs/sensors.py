"""The sensors that the Unity component appends to the game's sensors."""

from collections.abc import Sequence

from mlagents_envs.base_env import BehaviorSpec, DimensionProperty, ObservationSpec, ObservationType

from abcrl.specs.conditioning import ConditioningSpec

_PREFIX = "zzAbcRl"  # sorts after the game's sensors
_COST_SENSOR_PREFIX = f"{_PREFIX}3 "


def _make_sensor(name: str, size: int) -> ObservationSpec:
    return ObservationSpec((size,), (DimensionProperty.NONE,), ObservationType.DEFAULT, name)


# The dial, the last turn and the spin progress, which brains with card format 1 read.
TURN_SENSOR = _make_sensor(f"{_PREFIX}1", 3)
CONDITIONING_SENSOR = _make_sensor(f"{_PREFIX}2", ConditioningSpec.SENSOR_SIZE)
SLIDER_SENSORS = (TURN_SENSOR, CONDITIONING_SENSOR)
PERSONA_SENSOR = _make_sensor(f"{_PREFIX}2Persona", 1)  # the persona's number, or 0
# The sensors that a brain can read. An older component has only the leading ones.
COMPONENT_SENSORS = (*SLIDER_SENSORS, PERSONA_SENSOR)


def make_cost_sensor(names: Sequence[str]) -> ObservationSpec:
    """The sensor for the costs reported since the agent's last decision. No brain reads it."""
    return _make_sensor(_COST_SENSOR_PREFIX + ",".join(names), len(names))


def get_reported_costs(spec: BehaviorSpec) -> list[str]:
    """The cost names of the last sensor in `spec`, if it comes from `make_cost_sensor`."""
    name = spec.observation_specs[-1].name
    return (
        name.removeprefix(_COST_SENSOR_PREFIX).split(",")
        if name.startswith(_COST_SENSOR_PREFIX)
        else []
    )


def is_component_sensor(sensor_name: str) -> bool:
    return sensor_name.startswith(_PREFIX)


def get_slider_sensors(spec: BehaviorSpec) -> list[ObservationSpec]:
    """The `COMPONENT_SENSORS` that `spec` has."""
    names = [sensor.name for sensor in spec.observation_specs]
    return [sensor for sensor in COMPONENT_SENSORS if sensor.name in names]


def remove_component_sensors(spec: BehaviorSpec) -> BehaviorSpec:
    game_sensors = [
        sensor for sensor in spec.observation_specs if not is_component_sensor(sensor.name)
    ]
    return spec._replace(observation_specs=game_sensors)


def add_component_sensors(
    spec: BehaviorSpec, sensors: Sequence[ObservationSpec] = SLIDER_SENSORS
) -> BehaviorSpec:
    return spec._replace(
        observation_specs=[*remove_component_sensors(spec).observation_specs, *sensors]
    )
