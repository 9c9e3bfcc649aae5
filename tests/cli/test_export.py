import json

import pytest
import yaml

from abcrl.cli.export import command as export
from abcrl.errors import InputError
from abcrl.onnx_models.contract import validate_brain
from onnx_models.banana_brains import make_banana_brain
from onnx_models.toy_brains import make_toy_brain, make_toy_card, save_model


def read_guid(path):
    return yaml.load(path.with_suffix(".onnx.meta").read_text(), yaml.BaseLoader)["guid"]


def test_export_again_keeps_guid(tmp_path):
    run, assets = tmp_path / "run", tmp_path / "Mön jeu/Assets/Brains"
    save_model(make_toy_brain(), run / "Goalie.onnx")
    save_model(make_toy_brain(card=make_toy_card(steps=1)), run / "Striker.onnx")
    export(run, assets)
    first = read_guid(assets / "Striker.onnx")
    assert len(first) == 32
    assert first != read_guid(assets / "Goalie.onnx")

    save_model(make_toy_brain(card=make_toy_card(steps=2)), run / "Striker.onnx")
    export(run, assets)
    assert read_guid(assets / "Striker.onnx") == first
    assert validate_brain(assets / "Striker.onnx").card.steps == 2


def test_export_outside_project_warns(tmp_path, capsys):
    brain = save_model(make_toy_brain(), tmp_path / "run/Bot.onnx")
    (tmp_path / "Game/Assets").mkdir(parents=True)
    export(brain, tmp_path / "Game/Assets/Brains")
    assert not capsys.readouterr().err
    export(brain, tmp_path / "Gmae/Assets/Brains")
    assert "Is --to right?" in capsys.readouterr().err


def test_export_writes_nothing_if_a_brain_is_invalid(tmp_path):
    save_model(make_toy_brain(), tmp_path / "run/Goalie.onnx")
    (tmp_path / "run/Striker.onnx").write_bytes(b"half a file")
    with pytest.raises(InputError, match=r"Striker\.onnx"):
        export(tmp_path / "run", tmp_path / "Assets")
    assert not (tmp_path / "Assets").exists()


def test_export_name_cannot_leave_directory(tmp_path):
    brain = save_model(
        make_toy_brain(card=make_toy_card(behavior="../Out")), tmp_path / "run/Bot.onnx"
    )
    with pytest.raises(InputError, match="plain file name"):
        export(brain, tmp_path / "Assets", name="../Calm")
    export(brain, tmp_path / "Assets", name="Calm")
    assert {file.name for file in (tmp_path / "Assets").iterdir()} == {
        "Calm.onnx",
        "Calm.onnx.meta",
    }


@pytest.mark.parametrize(
    "other",
    [
        make_toy_brain(shapes=[(9,)]).SerializeToString(),
        make_toy_brain(branches=(2, 2)).SerializeToString(),
        make_toy_brain(card=make_toy_card(behavior="Kart")).SerializeToString(),
        b"version https://git-lfs.github.com/spec/v1",
    ],
    ids=["sensors", "actions", "behavior", "unreadable"],
)
def test_export_over_other_brain_requires_force(tmp_path, other):
    run, assets = tmp_path / "run", tmp_path / "Assets"
    for name in ("A", "Bot"):
        save_model(make_toy_brain(card=make_toy_card()), run / f"{name}.onnx")
    assets.mkdir()
    (assets / "Bot.onnx").write_bytes(other)
    with pytest.raises(InputError, match=r"Bot\.onnx .*--force"):
        export(run, assets)
    assert [file.read_bytes() for file in assets.iterdir()] == [other]
    export(run, assets, force=True)
    assert validate_brain(assets / "Bot.onnx").card.behavior == "Toy"


def read_importer(path):
    fields = yaml.load(path.with_suffix(".onnx.meta").read_text(), yaml.BaseLoader)
    fields = fields["ScriptedImporter"]
    return fields["script"]["guid"][:4], "optimizeModel" in fields, "dynamicDimConfigs" in fields


BARRACUDA, SENTIS, INFERENCE = ("683b", True, False), ("683b", False, False), ("f224", False, True)
NAME, GIT = "com.unity.ml-agents", "https://example.com/ml-agents.git?path=com.unity.ml-agents"
LOCK = {"dependencies": {NAME: {"version": GIT, "dependencies": {"com.unity.sentis": "2.1.0"}}}}


@pytest.mark.parametrize(
    ("dependency", "files", "expected"),
    [
        ("2.0.1", {}, BARRACUDA),
        ("3.0.0-exp.1", {}, SENTIS),
        ("4.0.1", {"packages-lock.json": LOCK}, INFERENCE),
        (GIT, {"packages-lock.json": LOCK}, SENTIS),
        ("file:../ml", {"../ml/package.json": {"name": NAME, "version": "2.3.0-exp.3"}}, BARRACUDA),
        ("4.0.0", {"copy/package.json": {"name": NAME, "version": "3.0.0"}}, SENTIS),
    ],
)
def test_export_meta_matches_project_importer(tmp_path, dependency, files, expected):
    for name, content in {"manifest.json": {"dependencies": {NAME: dependency}}, **files}.items():
        (tmp_path / "Packages" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "Packages" / name).write_text(json.dumps(content), "utf-8-sig")
    export(save_model(make_toy_brain(), tmp_path / "Bot.onnx"), tmp_path / "Assets/Brains")
    assert read_importer(tmp_path / "Assets/Brains/Bot.onnx") == expected


def test_export_corrects_importer_and_keeps_guid(tmp_path):
    brain, asset = save_model(make_toy_brain(), tmp_path / "Bot.onnx"), tmp_path / "Assets/Bot.onnx"
    export(brain, asset.parent)
    first = read_guid(asset)
    for version in (3, None):
        export(brain, asset.parent, ml_agents=version)
        assert (read_guid(asset), read_importer(asset)) == (first, SENTIS)


def test_export_ignores_component_sensor_when_replacing(tmp_path):
    for model in (make_banana_brain(dial=True), make_banana_brain(steps=1)):
        export(save_model(model, tmp_path / "Banana.onnx"), tmp_path / "Assets")
    assert validate_brain(tmp_path / "Assets/Banana.onnx").card.steps == 1


def test_export_buffer_sensor_for_ml_agents_2_writes_nothing(tmp_path):
    save_model(make_toy_brain(), tmp_path / "run/A.onnx")
    save_model(make_toy_brain([(5, 3)]), tmp_path / "run/B.onnx")
    with pytest.raises(InputError, match="BufferSensor"):
        export(tmp_path / "run", tmp_path / "Assets", ml_agents=2, force=True)
    assert not (tmp_path / "Assets").exists()
