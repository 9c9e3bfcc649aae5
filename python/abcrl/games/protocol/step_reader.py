"""Decoding a behavior's `AgentInfoProto` records into decision and terminal steps."""

import itertools
import math
from typing import NoReturn

import numpy as np
from mlagents_envs.base_env import BehaviorSpec, DecisionSteps, ObservationSpec, TerminalSteps
from mlagents_envs.communicator_objects.agent_info_pb2 import AgentInfoProto
from mlagents_envs.communicator_objects.observation_pb2 import PNG, ObservationProto

from abcrl.errors import InputError
from abcrl.games.finite import check_finite
from abcrl.games.protocol import fields, wire
from abcrl.games.protocol.png import decode_image


class StepReader:
    """Equivalent to ML-Agents' `steps_from_proto`, except that PNG images stay uint8."""

    def __init__(self, name: str, spec: BehaviorSpec, first_agent: AgentInfoProto) -> None:
        self._name, self._sensors = name, spec.observation_specs
        self._compressed = [
            observation.compression_type == PNG for observation in first_agent.observations
        ]
        edges = [0, *itertools.accumulate(spec.action_spec.discrete_branches)]
        self._branches = list(itertools.starmap(slice, itertools.pairwise(edges)))
        self.empty_steps = DecisionSteps.empty(spec), TerminalSteps.empty(spec)
        for steps, index in itertools.product(self.empty_steps, np.flatnonzero(self._compressed)):
            steps.obs[index] = steps.obs[index].astype(np.uint8)

    def read_steps(
        self, buffer: np.ndarray, agent_spans: np.ndarray
    ) -> tuple[DecisionSteps, TerminalSteps]:
        decision_steps, terminal_steps = self.empty_steps
        scalars = wire.read_scalars(buffer, agent_spans)
        if np.count_nonzero(scalars[fields.DONE]):
            done = scalars[fields.DONE] != 0
            terminal_scalars = scalars.compress(done, axis=1)
            interrupted = terminal_scalars[fields.INTERRUPTED] != 0
            terminal_steps = TerminalSteps(
                interrupted=interrupted,
                **self._read_common_fields(buffer, agent_spans[done], terminal_scalars),
            )
            agent_spans, scalars = agent_spans[~done], scalars.compress(~done, axis=1)
        if len(agent_spans):
            masks = self._read_masks(buffer, agent_spans) if self._branches else None
            decision_steps = DecisionSteps(
                action_mask=masks, **self._read_common_fields(buffer, agent_spans, scalars)
            )
        return decision_steps, terminal_steps

    def _read_common_fields(
        self, buffer: np.ndarray, agent_spans: np.ndarray, scalars: np.ndarray
    ) -> dict:
        """The constructor arguments shared by `DecisionSteps` and `TerminalSteps`."""
        agent_ids = scalars[fields.ID]
        floats = scalars.view(np.float32)
        sensor_count = len(self._sensors)
        check_finite(floats[fields.REWARD], agent_ids, self._name, "reward")
        check_finite(floats[fields.GROUP_REWARD], agent_ids, self._name, "group reward")
        observation_spans = wire.find_repeated_field(buffer, agent_spans, fields.OBSERVATIONS)
        if len(observation_spans) != len(agent_spans) * sensor_count:
            self._raise_sensor_error(f"not all of its agents have {sensor_count} sensors")
        observations = [
            (self._read_images if self._compressed[index] else self._read_floats)(
                buffer, observation_spans[index::sensor_count].copy(), agent_ids, sensor
            )
            for index, sensor in enumerate(self._sensors)
        ]
        return {
            "obs": observations,
            "reward": floats[fields.REWARD],
            "agent_id": agent_ids,
            "group_id": scalars[fields.GROUP_ID],
            "group_reward": floats[fields.GROUP_REWARD],
        }

    def _read_masks(self, buffer: np.ndarray, agent_spans: np.ndarray) -> list[np.ndarray]:
        spans = wire.find_field(buffer, agent_spans, fields.MASK)
        masks = wire.stack_payloads(buffer, spans, self._branches[-1].stop)[0].view(bool)
        return [masks[:, branch] for branch in self._branches]

    def _read_floats(
        self,
        buffer: np.ndarray,
        observation_spans: np.ndarray,
        agent_ids: np.ndarray,
        sensor: ObservationSpec,
    ) -> np.ndarray:
        spans = wire.find_field(
            buffer, wire.find_field(buffer, observation_spans, fields.FLOATS), fields.ITEM
        )
        rows, invalid_row = wire.stack_payloads(buffer, spans, 4 * math.prod(sensor.shape))
        if invalid_row >= 0:
            self._raise_shape_error(agent_ids[invalid_row], sensor)
        values = rows.view(np.float32).reshape(len(agent_ids), *sensor.shape)
        check_finite(values, agent_ids, self._name, f"sensor '{sensor.name}'")
        return values

    def _read_images(
        self,
        buffer: np.ndarray,
        observation_spans: np.ndarray,
        agent_ids: np.ndarray,
        sensor: ObservationSpec,
    ) -> np.ndarray:
        images = np.empty((len(agent_ids), *sensor.shape), np.uint8)
        for row, (start, end) in enumerate(observation_spans):
            observation = ObservationProto.FromString(buffer[start:end].tobytes())
            image = decode_image(observation) if observation.compression_type == PNG else None
            if image is None or image.shape != sensor.shape:
                self._raise_shape_error(agent_ids[row], sensor)
            images[row] = image
        return images

    def _raise_shape_error(self, agent_id: int, sensor: ObservationSpec) -> NoReturn:
        self._raise_sensor_error(
            f"agent {agent_id}'s sensor '{sensor.name}' differs from the first agent's in its "
            f"shape {sensor.shape} or its compression"
        )

    def _raise_sensor_error(self, cause: str) -> NoReturn:
        raise InputError(
            f"Behavior '{self._name}': {cause}. "
            "Give all agents that share a behavior name the same sensors."
        )
