"""What Unity's Package Manager needs of the files."""

import json
import re
from importlib.metadata import version

import pytest
import yaml

from unity.compiler import PACKAGE, SAMPLE, find_sources

IMPORTERS = {
    ".cs": "MonoImporter",
    ".asmdef": "AssemblyDefinitionImporter",
    ".md": "TextScriptImporter",
    ".json": "TextScriptImporter",
    ".onnx": "guid",  # and no importer, which Sentis and Inference Engine each name their own way
}
ASSEMBLIES = {  # that are not the engine's own, and a name that shows each in use
    "Unity.ML-Agents": "Unity.MLAgents",
    "Unity.InferenceEngine": "Unity.InferenceEngine",
    "Unity.InferenceEngine.ONNX.Editor": "IONNXMetadataImportCallbackReceiver",
    "Unity.Sentis": "Unity.Sentis",
    "Unity.Sentis.ONNX": "IONNXMetadataImportCallbackReceiver",
    "Unity.InputSystem": "UnityEngine.InputSystem",
}


def test_meta_files_exist_with_unique_guids():
    paths = {path for path in PACKAGE.rglob("*") if not path.name.startswith(".")}
    metas = {path for path in paths if path.suffix == ".meta"}
    assets = paths - metas - {SAMPLE, SAMPLE.parent}  # Unity imports neither of these directories
    assert {meta.with_suffix("") for meta in metas} == assets

    guids = set()
    for meta in metas:
        fields, asset = yaml.load(meta.read_text(), yaml.BaseLoader), meta.with_suffix("")
        assert re.fullmatch("[0-9a-f]{32}", fields["guid"]), meta
        assert ("DefaultImporter" if asset.is_dir() else IMPORTERS[asset.suffix]) in fields, meta
        guids.add(fields["guid"])
    assert len(guids) == len(metas)


def test_script_guids_are_stable():
    expected_guids = {
        "HumanLike": "7cc66d178694554eb4c4a7acbc7d72b8",
        "Preset": "d09c0e5ca8e453baaa96f8cb8679c9f7",
        "CardAsset": "42400825478d5c2d84f5c9903a1fc06c",
    }
    for script, guid in expected_guids.items():
        assert f"guid: {guid}" in (PACKAGE / f"Runtime/{script}.cs.meta").read_text()


def test_manifest_matches_project():
    manifest = json.loads((PACKAGE / "package.json").read_text())
    assert manifest["version"] == version("abcrl")
    assert [PACKAGE / sample["path"] for sample in manifest["samples"]] == [SAMPLE]
    assert (PACKAGE / "LICENSE.md").read_text() == (PACKAGE.parent / "LICENSE").read_text()


@pytest.mark.parametrize("asmdef", sorted(PACKAGE.rglob("*.asmdef")), ids=lambda path: path.stem)
def test_asmdef_references_used_packages(asmdef):
    code = "".join(path.read_text("utf-8") for path in find_sources(asmdef))
    references = json.loads(asmdef.read_text())["references"]
    used = {assembly for assembly, name in ASSEMBLIES.items() if name in code}
    assert {name for name in references if name.startswith("Unity")} == used


def test_player_compiles_without_editor_with_input_system(compiler, harness):
    sources = [*find_sources(PACKAGE / "Runtime/AbcRl.asmdef"), *SAMPLE.rglob("*.cs")]
    defines = ["ENABLE_INPUT_SYSTEM", "HAS_INPUT_SYSTEM"]
    sources += [
        path for path in (PACKAGE / "Runtime/Core").glob("*.cs") if path.stem != "AssemblyInfo"
    ]
    compiler.compile_library("Player", sources, ["StandIn"], defines)
    assert (compiler.output_directory / "Player.dll").exists()
