"""What the training loop asks of a network."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, Self, get_args, get_origin, get_type_hints

from torch import Tensor, nn
from torch.optim import Optimizer

from harness.errors import HarnessError, suggest
from harness.structure.chain import MAX_RESIDUES
from trainer.corpus import Target
from trainer.examples import Example
from trainer.widening import Random

Batch = dict[str, Any]
"""NumPy arrays when it is made, and tensors on the device when it is used."""


@dataclass(frozen=True, kw_only=True)
class Recipe(ABC):
    """``train.py fit --set`` changes any field."""

    epochs: int
    steps: int
    """In an epoch."""
    targets: int
    """In a step."""
    models: int = 1
    """Of each of those targets."""
    rate: float
    schedule: Literal["constant", "cosine", "exponential"] = "cosine"
    """``cosine`` warms up and then falls to 0; ``exponential`` loses 1% an epoch."""
    clip: float = 0
    """The largest norm of a gradient; 0 for any."""
    best: Literal["auc", "pearson"]
    """The validation figure by which the epoch is chosen."""
    widened: bool = True
    backbones: bool = True
    """Whether to use the corpus's targets that have no models."""
    longest: int = MAX_RESIDUES
    """Longer training targets are passed over."""
    bfloat16: bool = True

    def __post_init__(self) -> None:
        if min(self.epochs, self.steps, self.targets, self.models, self.rate) <= 0:
            raise ValueError("it must be above 0")

    def changed(self, settings: Iterable[str]) -> Self:
        """Each setting is ``KEY=VALUE``, with the value in JSON unless it is text."""
        keys, types = [one.name for one in fields(self) if one.init], get_type_hints(type(self))
        for setting in settings:
            key, _, text = setting.partition("=")
            if key not in keys:
                raise HarnessError(f"--set: the recipe has no '{key}'. {suggest(key, keys)}")
            try:
                value = text if isinstance(old := getattr(self, key), str) else json.loads(text)
                if not _fits(value, old, types[key]):
                    raise ValueError(f"give a value such as {json.dumps(old)}")
                changes: dict[str, Any] = {key: value}
                self = replace(self, **changes)
            except ValueError as error:
                raise HarnessError(f"--set {setting}: {error}.") from None
        return self

    @property
    def weights_file(self) -> str:
        return "weights.safetensors"

    def look_at(self, targets: Sequence[Target], device: str) -> None:  # noqa: B027
        """Work out whatever is needed once a target."""

    @abstractmethod
    def network(self) -> nn.Module: ...

    @abstractmethod
    def optimiser(self, network: nn.Module) -> Optimizer: ...

    @abstractmethod
    def batch(self, examples: Sequence[Example], rng: Random | None) -> Batch:
        """For training with ``rng``; without it, all residues, for ``predict``."""

    @abstractmethod
    def loss(self, network: Any, batch: Batch) -> Tensor: ...

    @abstractmethod
    def predict(self, network: Any, batch: Batch) -> tuple[Tensor, Tensor]:
        """The scores of the examples' residues, end to end, and of the examples."""

    @abstractmethod
    def to_bytes(self, network: Any) -> bytes:
        """The file that the method reads."""


def _fits(value: object, old: object, hint: Any) -> bool:
    if get_origin(hint) is Literal:
        return value in get_args(hint)
    if isinstance(old, tuple | list):
        return isinstance(value, list)
    return type(value) is hint or (hint is float and type(value) is int)
