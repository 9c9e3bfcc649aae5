"""Brains from real actors with random weights, so that every input affects the actions."""

import numpy as np
import torch
from mlagents.trainers.settings import NetworkSettings
from mlagents_envs.base_env import BehaviorSpec

from abcrl.config.human_like import HumanLike
from abcrl.config.loading import structure
from abcrl.onnx_models.card import Card, Conditioning, DialPoint, PersonaEntry
from abcrl.onnx_models.export import export_brain
from abcrl.onnx_models.session import open_session
from abcrl.policy.action_head import ActionHead, ImitationSpec
from abcrl.policy.actor import Actor
from abcrl.policy.networks import prepare_network
from abcrl.specs.sensors import COMPONENT_SENSORS, SLIDER_SENSORS
from plugin.cue_game import HYBRID, VECTOR, make_turn_config

LSTM = NetworkSettings.MemorySettings(4, 8)


class RandomBrain:
    """`output_scale` is the SD of the output layer's weights.

    With `personas`, a list of names, the actor has the structure of one that imitates recordings
    whose axes have `quantization_step`.
    """

    def __init__(
        self,
        sensors=(VECTOR,),
        actions=HYBRID,
        memory=None,
        output_scale=0.5,
        normalize=True,
        personas=(),
        quantization_step=0.0,
        **human_like,
    ):
        self.spec = BehaviorSpec(list(sensors), actions)
        turn = {} if "turn" in human_like else {"turn": make_turn_config(actions)}
        settings = structure(turn | human_like, HumanLike, "test")
        network = NetworkSettings(hidden_units=16, memory=memory, normalize=normalize)
        torch.manual_seed(0)
        imitation = ImitationSpec(personas, np.full(actions.continuous_size, quantization_step))
        action_head = ActionHead(settings, actions, imitation if personas else None)
        self.actor = prepare_network(
            Actor(self.spec, network, action_head, settings.uses_default_method, [])
        )
        for name, parameter in self.actor.named_parameters():
            if name.startswith(("action_model", "from_", "to_")):
                parameter.data.normal_().mul_(0.1 if name.startswith("from_") else output_scale)
        points = [
            DialPoint(dial=0, score=10),
            DialPoint(dial=1, score=6),
        ] * settings.uses_default_method
        conditioning = Conditioning(dial=0.5 * settings.uses_default_method)
        self.card = Card(behavior="Bot", human_like=settings, setting=conditioning, dial=points)
        self.card.personas = [PersonaEntry(name=name, dial=points) for name in personas]

    def export(self, sensors=None):
        """`sensors` defaults to those of the component's that the brain reads."""
        if sensors is None:
            sensors = COMPONENT_SENSORS if len(self.card.personas) > 1 else SLIDER_SENSORS
        return export_brain(self.actor, self.spec, self.card, sensors)

    def make_observations(self, steps, agents=3, seed=0):
        """Observations [steps][sensors][agents, ...]."""
        rng, sensors = np.random.default_rng(seed), self.spec.observation_specs
        return [
            [rng.random((agents, *sensor.shape), np.float32) for sensor in sensors]
            for _ in range(steps)
        ]


def run_graph(
    model, observations, dial=None, skill=1, action_masks=None, episode_starts=(), seed=0, persona=0
):
    """Each output [steps, agents, ...]. With a `dial`, the component's sensors are fed too."""
    session = open_session(model, np.random.default_rng(seed))
    shapes = {
        value.name: (len(observations[0][0]), *value.shape[1:]) for value in session.get_inputs()
    }
    feed = {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
    names, steps = [value.name for value in session.get_outputs()], []
    for step, obs in enumerate(observations):
        component_obs = (
            [] if dial is None else [[dial, 0, 0], [dial, skill, step in episode_starts], persona]
        )
        inputs = {f"obs_{index}": values for index, values in enumerate([*obs, *component_obs])}
        inputs["action_masks"] = 1 if action_masks is None else action_masks[step]
        for name in inputs.keys() & feed.keys():
            feed[name][:] = inputs[name]
        steps.append(dict(zip(names, session.run(names, feed), strict=True)))
        if "recurrent_in" in feed:
            feed["recurrent_in"] = steps[-1]["recurrent_out"]
    return {name: np.array([step[name] for step in steps]) for name in names}


def get_actions(outputs, kind="deterministic_"):
    """[steps, agents, continuous actions and then branches]."""
    names = (f"{kind}continuous_actions", f"{kind}discrete_actions")
    return np.concatenate([outputs[name] for name in names if name in outputs], axis=2)
