"""Runs of a three-lesson curriculum, in which the parameter `pay` is 2, 3 and then 5."""

import json

import cattr
import yaml
from mlagents.trainers.settings import EnvironmentParameterSettings

from onnx_models.toy_brains import make_toy_brain, save_model

COMPLETION = {"completion_criteria": {"measure": "progress", "behavior": "Toy", "threshold": 0.9}}
PARAMETERS = {
    "pay": {
        "curriculum": [
            {"name": "Easy", "value": 2.0} | COMPLETION,
            {"name": "Fair", "value": 3.0} | COMPLETION,
            {"name": "Hard", "value": 5.0},
        ]
    },
    "wind": {
        "sampler_type": "multirangeuniform",
        "sampler_parameters": {"intervals": [[0, 1], [4, 5]]},
    },
}


def write_curriculum_run(lesson, directory):
    """A run directory, as ML-Agents writes it, whose curriculum reached `lesson`."""
    save_model(make_toy_brain(), directory / "Toy.onnx")
    save_model(make_toy_brain(), directory / "Toy/Toy-500.onnx")
    parameters = cattr.unstructure(EnvironmentParameterSettings.structure(PARAMETERS, dict))
    (directory / "configuration.yaml").write_text(yaml.dump({"environment_parameters": parameters}))
    (directory / "run_logs").mkdir()
    status = {"pay": {"lesson_num": lesson}, "wind": {"lesson_num": 0}}
    (directory / "run_logs/training_status.json").write_text(json.dumps(status))
    return directory
