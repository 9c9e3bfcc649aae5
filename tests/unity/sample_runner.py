"""Playing the Banana Collector sample on the stand-in, with a brain's file or a script."""

import numpy as np
import onnxruntime

from abcrl.games.banana.rules import EPISODE_LENGTH
from unity.harness_client import convert_discrete_actions, stack_observations

DECISION_PERIOD = 4  # physics steps per decision


class ModelRunner:
    """Runs a brain on the given observations only. It never clears the memory."""

    def __init__(self, model, seed=0):
        onnxruntime.set_seed(seed)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        self._inputs = {node.name: node.shape[1:] for node in self._session.get_inputs()}
        self._outputs = ["discrete_actions", *["recurrent_out"] * ("recurrent_in" in self._inputs)]
        self.memory = []

    def __call__(self, sensors):
        agent_count = len(sensors[0])
        available_inputs = {f"obs_{index}": values for index, values in enumerate(sensors)}
        available_inputs["action_masks"] = np.ones(
            (agent_count, *self._inputs["action_masks"]), np.float32
        )
        zero_memory = np.zeros((agent_count, *self._inputs.get("recurrent_in", ())), np.float32)
        available_inputs["recurrent_in"] = self.memory[0] if self.memory else zero_memory
        feed = {name: available_inputs[name] for name in self._inputs}
        actions, *self.memory = self._session.run(self._outputs, feed)
        return actions


def play_sample(unity, model, areas, episodes=1, seed=3, policy=None, **settings):
    """Every bot's score in every episode, and its shaking then, as two flat arrays.

    `settings` are properties of Human Like, such as `Skill=0.5` or `TargetScore=20`. A `policy`,
    from sensors to discrete actions, replaces the model's graph.
    """
    unity.ResetProject()
    unity.Play()
    unity.AddFields(areas, seed, unity.import_model("brain.onnx", model), settings)
    policy = policy or ModelRunner(model, seed)
    unity.policy = lambda agents: convert_discrete_actions(policy(stack_observations(agents)))
    metrics = []
    for _ in range(episodes):
        unity.Step(EPISODE_LENGTH * DECISION_PERIOD)
        metrics += [[bot["reward"], bot["shaking"]] for bot in unity.GetBotMetrics()]
    assert unity.GetConsoleMessages() == []
    return np.array(metrics).T
