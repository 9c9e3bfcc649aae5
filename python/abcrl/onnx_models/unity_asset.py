"""Writing a brain into a Unity project."""

import re
import uuid
from pathlib import Path

from abcrl.errors import InputError
from abcrl.files import write_atomically
from abcrl.onnx_models.contract import ValidatedBrain, validate_brain

LATEST_ML_AGENTS_VERSION = 4
_META = """\
fileFormatVersion: 2
guid: {guid}
ScriptedImporter:
  internalIDToNameTable: []
  externalObjects: {{}}
  serializedVersion: 2
  userData:
  assetBundleName:
  assetBundleVariant:
  script: {{fileID: 11500000, guid: {importer}, type: 3}}
"""
_BARRACUDA_OR_SENTIS = "683b6cb6d0a474744822c888b46772c9"
_IMPORTERS = {  # by ML-Agents' version: the GUID of the importer's script, and its settings
    2: (
        _BARRACUDA_OR_SENTIS,
        [
            "optimizeModel: 1",
            "forceArbitraryBatchSize: 1",
            "treatErrorsAsWarnings: 0",
            "importMode: 1",
        ],
    ),
    3: (_BARRACUDA_OR_SENTIS, []),
    4: ("f22407ba6b4157b4a93d0a670bd3dd57", ["dynamicDimConfigs:", "- name: batch", "  size: -1"]),
}


def validate_importer_support(brain: ValidatedBrain, ml_agents: int | None) -> None:
    """Raise an `InputError` if the major version `ml_agents` would run `brain` incorrectly."""
    for name, shape in brain.observations.items():
        if ml_agents == 2 and len(shape) == 2:  # [entities, values]
            raise InputError(
                f"{brain.source} reads a BufferSensor ({name}, shape {list(shape)}). Barracuda, "
                "which runs brains in ML-Agents 2, imports such a brain but computes other "
                "actions. Update the project to ML-Agents 4, or train without that sensor."
            )


def validate_replacement(brain: ValidatedBrain, path: Path) -> None:
    """Scenes that use the file at `path` would get `brain`, so it must be for the same agent."""
    if not path.exists():
        return
    remedy = "Give another --name or --to, or --force to replace it."
    try:
        existing = validate_brain(path)
    except InputError as error:
        raise InputError(f"{path} exists, and is no brain that abcrl can read. {remedy}") from error
    if existing.card and brain.card and existing.card.behavior != brain.card.behavior:
        difference = (
            f"it plays {existing.card.behavior}, and {brain.source} plays {brain.card.behavior}"
        )
    elif (
        _get_game_sensor_shapes(existing) != _get_game_sensor_shapes(brain)
        or existing.actions != brain.actions
    ):
        difference = f"its sensors or actions differ from those of {brain.source}"
    else:
        return
    raise InputError(f"{path} is the brain of another agent: {difference}. {remedy}")


def write_asset(brain: ValidatedBrain, path: Path, ml_agents: int | None = None) -> None:
    """Write a brain, and a `.meta` for the importer of that version of ML-Agents.

    Scenes refer to an asset by the GUID in its `.meta`, so that is never changed. The rest of an
    existing `.meta` is rewritten only if it names the importer of another version.
    """
    validate_importer_support(brain, ml_agents)
    meta = path.with_name(f"{path.name}.meta")
    if meta.is_dir():
        raise InputError(f"{meta} is a directory. Remove it, or export under another name.")
    importer, settings = _IMPORTERS[ml_agents or LATEST_ML_AGENTS_VERSION]
    guid: str | None = uuid.uuid4().hex
    if meta.exists():
        existing = meta.read_text("utf-8", "replace")
        has_other_importer = any(
            other in existing for other, _ in _IMPORTERS.values() if other != importer
        )
        guid_match = re.search(r"^guid: *(\w+)", existing, re.MULTILINE)
        guid = guid_match[1] if guid_match and has_other_importer and ml_agents else None
    if guid:  # written first, or a running editor would generate a different one
        text = _META.format(guid=guid, importer=importer) + "".join(
            f"  {line}\n" for line in settings
        )
        write_atomically(meta, text.encode())
    write_atomically(path, brain.model.SerializeToString())


def _get_game_sensor_shapes(brain: ValidatedBrain) -> list[tuple[int, ...]]:
    """The shapes without the component's sensors, which differ between exports of one run."""
    shapes = list(brain.observations.values())
    return shapes[: len(shapes) - len(brain.card.sensors if brain.card else ())]
