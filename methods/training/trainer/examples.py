"""Labelled models for a network. Each follows from the generator that it is drawn with, and nothing else."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from harness.errors import HarnessError
from harness.labels import Native
from harness.structure import Chain
from trainer.corpus import Coordinates, Target, has_frames
from trainer.widening import KINDS, Random, Widener, laid_out

LABELS = ("gdt_ts", "lddt", "lddt_bb")
GOOD_LDDT = 0.5
MODELLED_SHARE = 0.3
"""Of the draws, the share from targets that have models, where the corpus also has targets without."""
UNCHANGED_SHARE = 0.5
"""Of those targets' models, the share that is used as the modeller left it."""
VALIDATION_MODELS = 8
_CHANCES = {
    "shifted": 0.25,
    "wrong-template": 0.03,
    "moved": 0.2,
    "refolded": 0.15,
    "distorted": 0.3,
    "truncated": 0.1,
    "completed": 0.35,
    "repacked": 0.5,
}


@dataclass(frozen=True, eq=False)
class Example:
    target: Target
    chain: Chain
    labels: dict[str, float]
    local: dict[str, NDArray[np.float32]]
    """The lDDTs and ``ca_error``, for each residue of ``chain``; NaN where the native does not say."""


def labelled(target: Target, chains: Sequence[Chain]) -> list[Example]:
    native, examples = Native(target.native, target.sequence), []
    for chain in chains:
        if not has_frames(chain).all():
            raise ValueError(f"in a model of {target.name}, a residue's N, CA and C lie on a line.")
        labels, local = native.label(chain, LABELS), {}
        for name, values in labels.local.items():
            by_position = np.full(len(target.sequence) + 1, np.nan, np.float32)
            by_position[labels.positions] = values
            local[name] = by_position[chain.numbers]
        examples.append(Example(target, chain, labels.values, local))
    return examples


class Stream:
    """Endless training examples. A target with no models gets some from its alignments and its native."""

    def __init__(self, targets: Sequence[Target], *, widened: bool) -> None:
        self._widener = Widener(targets) if widened else None
        self._modelled = [target for target in targets if target.models]
        self._others = [target for target in targets if not target.models and widened]
        if not self._modelled:
            raise HarnessError("The corpus has no training target with models.")

    def draw(self, targets: int, models: int, rng: Random, longest: int) -> list[Example]:
        """``models`` consecutive examples of each target."""
        examples: list[Example] = []
        for _ in range(targets):
            among = self._others if self._others and rng.random() > MODELLED_SHARE else self._modelled
            drawn = [among[index] for index in rng.integers(len(among), size=20)]
            target = next((one for one in drawn if len(one.sequence) <= longest), None)
            target = target or min(drawn, key=lambda one: len(one.sequence))
            examples += labelled(target, [self._model(target, rng) for _ in range(models)])
        return examples

    def _model(self, target: Target, rng: Random) -> Chain:
        if target.models and (not self._widener or rng.random() < UNCHANGED_SHARE):
            return _any_model(target, rng)
        assert self._widener
        kinds = [kind for kind, chance in _CHANCES.items() if rng.random() < chance]
        return self._widener.widen(target, self._start(target, self._widener, rng), kinds, rng)

    def _start(self, target: Target, widener: Widener, rng: Random) -> Coordinates:
        if target.models and rng.random() < 0.85:
            return laid_out(_any_model(target, rng), target.sequence)
        if target.alignments and rng.random() < 0.8:
            template = list(target.alignments)[rng.integers(len(target.alignments))]
            return widener.threaded(target.alignments[template], template)
        return laid_out(target.native, target.sequence)


def held_out_pools(targets: Sequence[Target]) -> Iterator[tuple[Target, dict[str, Chain]]]:
    """For each target, a few of its models and one of each kind of fault. No seed changes them."""
    widener = Widener(targets)
    for target in targets:
        rng = np.random.default_rng(crc32(target.name.encode()))
        names = rng.permutation(sorted(target.models))[:VALIDATION_MODELS]
        pool = {str(name): target.models[name] for name in names}
        for kind in KINDS:
            start = laid_out(_any_model(target, rng), target.sequence)
            pool[f"widened-{kind}"] = widener.widen(target, start, [kind], rng)
        yield target, pool


def _any_model(target: Target, rng: Random) -> Chain:
    return target.models[sorted(target.models)[rng.integers(len(target.models))]]
