"""A defense's official checkpoint in the user's folder. Loading it never runs code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor, nn

from benchmark.errors import Unavailable
from benchmark.files import file_digest
from benchmark.models.checkpoint import BadCheckpoint, read_checkpoint

STEP_COUNT = "num_batches_tracked"
"""Old files lack this buffer of batch norm's, and nothing reads it."""


@dataclass
class Checkpoint:
    folder: Path | None
    file: str
    address: str
    """Where its authors publish it."""
    build: Callable[[], nn.Module]
    rename: Callable[[str], str] = str  # By default, keys are unchanged.
    """Maps a key of this project's network to its key in the file."""
    background_head: str | None = None
    """The file's name for a layer whose first row is a background class, which we drop."""

    @property
    def path(self) -> Path:
        return (self.folder or Path()).expanduser() / self.file

    @property
    def present(self) -> bool:
        return self.folder is not None and self.path.is_file()

    @cached_property
    def sha256(self) -> str:
        self._read()  # A bad file is refused before any long work.
        return file_digest(self.path)

    @cached_property
    def layout(self) -> dict[str, tuple[int, ...]]:
        """The shape of each tensor that the file must hold."""
        return {
            key: (len(tensor) + self._background_rows(key), *tensor.shape[1:])
            for ours, tensor in self._skeleton().state_dict().items()
            if not (key := self.rename(ours)).endswith(STEP_COUNT)
        }

    def load(self) -> nn.Module:
        network, state = self._skeleton(), self._read()
        weights = {
            ours: state[key][self._background_rows(key) :].float()
            for ours in network.state_dict()
            if (key := self.rename(ours)) in state
        }
        network.load_state_dict(weights, assign=True)
        return network.eval().requires_grad_(False)

    def _skeleton(self) -> nn.Module:
        with torch.device("meta"):
            return self.build()

    def _background_rows(self, key: str) -> int:
        return 1 if key.rpartition(".")[0] == self.background_head else 0

    def _read(self) -> dict[str, Tensor]:
        if reason := missing_files([self]):
            raise Unavailable(reason)
        try:
            content = read_checkpoint(self.path)
        except BadCheckpoint as error:
            raise self._refusal(error.fault) from error
        state = {key: value for key, value in content.items() if not key.endswith(STEP_COUNT)}
        for key in {**self.layout, **state}:  # The expected keys, and then any others.
            if fault := _fault(state.get(key), self.layout.get(key)):
                raise self._refusal(f"isn't the authors' network ({key!r} {fault})")
        return state

    def _refusal(self, what: str) -> Unavailable:
        return Unavailable(
            f"{self.file} in {self.folder} {what}. Replace it with the file from {self.address}"
        )


def missing_files(checkpoints: Sequence[Checkpoint]) -> str | None:
    """Return a message that says which files are missing and how to get them."""
    missing = [checkpoint for checkpoint in checkpoints if not checkpoint.present]
    if not missing:
        return None
    files = ", ".join(checkpoint.file for checkpoint in missing)
    where = "" if missing[0].folder is None else f" from {missing[0].folder}"
    verb, them = ("is", "it") if len(missing) == 1 else ("are", "them")
    return (
        f"{files} {verb} missing{where}. Download {them} from {missing[0].address} "
        "into a folder, and name that with --weights."
    )


def _fault(found: object, shape: tuple[int, ...] | None) -> str | None:
    if shape is None:
        return "is unexpected"
    if not isinstance(found, Tensor):
        return "is missing"
    if found.shape != shape:
        return f"has shape {tuple(found.shape)}, not {shape}"
    return None if found.isfinite().all() else "holds NaN or infinity"
