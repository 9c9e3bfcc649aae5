"""The harness's client. Python supplies the editor input, the game's calls and the policy."""

import json
import subprocess

import numpy as np
import onnx

from abcrl.config.human_like import HumanLike, Turn
from abcrl.onnx_models.card import DialPoint, PersonaEntry, SkillPoint
from abcrl.onnx_models.contract import validate_brain
from abcrl.specs.sensors import COMPONENT_SENSORS, SLIDER_SENSORS
from onnx_models.toy_brains import make_toy_brain, make_toy_card
from unity.compiler import ENVIRONMENT

# Indices into the observations of an agent that has no cost sensor.
DIAL_INDEX, SETTING_INDEX, PERSONA_INDEX = -3, -2, -1
TURN = Turn(branch=1, degrees=[0, 24, -24])
DIAL_POINTS = [
    DialPoint(dial=0, score=30, shaking=0.2),
    DialPoint(dial=0.5, score=28, shaking=0.06),
    DialPoint(dial=1, score=20, shaking=0.02),
]
SKILL_POINTS = [
    SkillPoint(skill=0, score=10, spread=2),
    SkillPoint(skill=0.5, score=20, spread=4),
    SkillPoint(skill=1, score=26, spread=6),
]


class CSharpError(Exception):
    pass


def make_brain(
    dial=DIAL_POINTS, continuous=0, branches=(3, 3), sensors=((4,),), component_sensors=None, **card
):
    """Return a model that fits `HarnessClient.add_bot`, with the fields of `card`."""
    card = {"human_like": HumanLike(turn=TURN), "W": 0.5, "h": 2, "V_th": 25, "score": 26} | card
    card.setdefault("has_dial", bool(dial))
    if component_sensors is None:
        available = COMPONENT_SENSORS if len(card.get("personas", [])) > 1 else SLIDER_SENSORS
        component_sensors = available if card["has_dial"] else ()
    card = make_toy_card(
        dial=dial or [], sensors=[sensor.name for sensor in component_sensors], **card
    )
    return make_toy_brain(
        [*sensors, *(sensor.shape for sensor in component_sensors)], branches, continuous, card=card
    )


def make_skill_brain(**card):
    return make_brain(
        **{"human_like": HumanLike(turn=TURN, skill=True), "skills": SKILL_POINTS} | card
    )


def make_personas():
    """At the card's dial, camper scores 16 ± 1 and rusher 36 ± 7: 26 ± 5 on average."""
    return [
        PersonaEntry(
            name=name,
            minutes=5,
            human_score=score - 2,
            has_human_score=True,
            score=score,
            spread=spread,
            dial=[DialPoint(dial=0, score=40), DialPoint(dial=1, score=score - 2)],
        )
        for name, score, spread in [("camper", 16, 1), ("rusher", 36, 7)]
    ]


def make_persona_brain(**card):
    return make_brain(**{"personas": make_personas()} | card)


def set_card_text(model, text):
    onnx.helper.set_model_props(model, {"abcrl": text})
    return model


def start_bot(unity, model):
    bot = unity.add_bot(model=unity.import_model("first.onnx", model))
    unity.Play()
    return bot


def select_bot(unity, model=None, **options):
    bot = unity.add_bot(model=unity.import_model("a.onnx", model) if model else "", **options)
    unity.Select([bot])
    return bot


def make_stock_brain():
    return make_toy_brain([(4,)], (3, 3))


def make_action(turn=0, move=0, continuous=()):
    return {
        "continuous": [float(value) for value in continuous],
        "discrete": [int(move), int(turn)],
    }


def describe_model(model):
    """Return what Unity's importer reads from `model`: shapes, constants and metadata."""
    without_metadata = onnx.ModelProto()
    without_metadata.CopyFrom(model)
    del without_metadata.metadata_props[:]
    checked = validate_brain(without_metadata)
    constants = {
        "version_number": [checked.version],
        "continuous_action_output_shape": [checked.actions.continuous_size],
        "discrete_action_output_shape": [int(n) for n in checked.actions.discrete_branches],
    }
    return {
        "inputs": {name: [-1, *shape] for name, shape in checked.inputs.items()},
        "outputs": {output.name: constants.get(output.name, []) for output in model.graph.output},
        "metadata": {entry.key: entry.value for entry in model.metadata_props},
    }


class HarnessClient:
    """`unity.Name(...)` calls the harness's static method of that name."""

    def __init__(self, command):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command, env=ENVIRONMENT, encoding="utf-8", **pipes)
        self.policy = None  # maps the deciding agents' observations to their actions

    def __getattr__(self, method):
        def call(*arguments):
            reply = self._exchange([method, *arguments])
            while "observations" in reply:
                actions = None
                try:
                    actions = self.policy(reply["observations"])
                finally:  # otherwise the harness blocks, and later tests hang
                    reply = self._exchange(actions)
            if "error" in reply:
                raise CSharpError(reply["error"])
            return reply["result"]

        return call

    def _exchange(self, message):
        print(json.dumps(message), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def import_model(self, path, model, guid="", package_installed=True):
        self.Import(path, describe_model(model), guid, package_installed)
        return path

    def add_bot(self, name="Bot", model="", sensors=None, continuous=0, branches=(3, 3), period=1):
        self.AddBot(name, sensors or {"Rays": [4]}, continuous, branches, period, model)
        return name

    def step_and_observe(self, actions, steps=1):
        """Step the only agent with `actions`, and return each of its sensors' observations."""
        observations = []
        self.policy = lambda agents: observations.append(agents[0]) or (actions and [actions])
        self.Step(steps)
        (sensors,) = observations
        return sensors

    def step_dial_sensor(self, actions, steps=1):
        """Step, and return (dial, last turn, spin progress). The agent must have no cost sensor."""
        return self.step_and_observe(actions, steps)[DIAL_INDEX]

    def observe_conditioning(self, model, **properties):
        """Return the (dial, skill) that `model` observes after setting HumanLike's `properties`."""
        checked = validate_brain(model)
        shapes = [shape for name, shape in checked.inputs.items() if name.startswith("obs_")]
        game_shapes = shapes[: len(shapes) - len(checked.card.sensors)]
        sensors = {f"Game{index:02}": shape for index, shape in enumerate(game_shapes)}
        continuous, branches = checked.actions
        self.ResetProject()
        path = self.import_model("brain.onnx", model)
        bot = self.add_bot("Bot", path, sensors, continuous, [*map(int, branches)])
        for name, value in properties.items():
            self.SetProperty(bot, name, value)
        self.Play()
        dial, skill, _ = self.step_and_observe(None)[SETTING_INDEX]
        assert self.GetConsoleMessages() == []
        return dial, skill


def stack_observations(agents):
    """Convert per-agent observations to one array [agents, n] for each sensor."""
    return [np.array(sensor, np.float32) for sensor in zip(*agents, strict=True)]


def convert_discrete_actions(discrete):
    return [make_action(turn, move) for move, turn in discrete]
