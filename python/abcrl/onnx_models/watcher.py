"""Reloading brains when their files change."""

from collections.abc import Callable, Sequence
from pathlib import Path

from abcrl.errors import InputError
from abcrl.onnx_models.contract import ValidatedBrain, validate_brain


class BrainWatcher:
    """`brains` has every file's last valid version. The list is replaced, never mutated."""

    def __init__(self, files: Sequence[Path]) -> None:
        self._files = list(dict.fromkeys(files))
        self._loaded_signatures = self._polled_signatures = self._get_signatures()
        self.brains = [validate_brain(file) for file in self._files]
        # Newest first, and one for each set of sensors, actions and personas that the file has had.
        self._versions = [[brain] for brain in self.brains]

    def get_latest_matching(
        self, predicate: Callable[[ValidatedBrain], bool]
    ) -> list[ValidatedBrain]:
        """For every file, the newest version that satisfies `predicate`, or else the newest."""
        return [next(filter(predicate, versions), versions[0]) for versions in self._versions]

    def reload_changed(self, log: Callable[[str], object]) -> None:
        """Reload every changed file whose signature is the same in two consecutive calls."""
        signatures, previous = self._get_signatures(), self._polled_signatures
        self._polled_signatures = signatures
        for index, (file, signature) in enumerate(zip(self._files, signatures, strict=True)):
            if signature == previous[index] and signature != self._loaded_signatures[index]:
                self._loaded_signatures[index] = signature
                try:
                    brain = validate_brain(file)
                except InputError as error:
                    log(f"{error}\nThe old brain plays on.")
                else:
                    other_interfaces = (
                        old
                        for old in self._versions[index]
                        if _get_interface(old) != _get_interface(brain)
                    )
                    self._versions[index] = [brain, *other_interfaces]
                    self.brains = [*self.brains[:index], brain, *self.brains[index + 1 :]]
                    log(f"Reloaded {file}.")

    def _get_signatures(self) -> list[tuple[int, ...]]:
        return [_get_file_signature(file) for file in self._files]


def _get_interface(brain: ValidatedBrain) -> tuple[object, ...]:
    card = brain.card
    conditioning = card and (card.persona_names, bool(card.human_like.skill), brain.is_adjustable)
    return brain.observations, brain.actions, brain.has_dial, conditioning


def _get_file_signature(file: Path) -> tuple[int, ...]:
    try:
        status = file.stat()
    except OSError:
        return ()
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino
