"""A trained network, arranged for a CPU. Its results are the plain network's, to float32's precision.

Pair maps are worked through in bands of rows that stay in the processor's cache. A norm's statistics are
gathered as its input is written, and it is applied together with the ELU that follows it.
"""

import math
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from accnet import kernels
from accnet.fast_grids import FastGrids
from accnet.features import Features
from accnet.network import EPSILON, Block, Network, Prediction, Stack, Stage
from accnet.winograd import Winograd, convolve

_GRID_BATCH = 3
_BAND_PAIRS = 8192
_WINOGRAD_ROWS = 5


@dataclass
class _Maps:
    values: NDArray[np.float32]
    """Shape (L, L, channels)."""
    moments: NDArray[np.float64]
    """Shape (2, channels): the means of the values and of their squares."""

    @classmethod
    def empty(cls, count: int, channels: int) -> "_Maps":
        # NumPy, unlike torch, asks for huge pages.
        return cls(np.empty((count, count, channels), np.float32), np.zeros((2, channels)))


class FastNetwork:
    """Takes ``network`` over. Threads share out the bands, so their number does not change a score."""

    def __init__(self, network: Network, threads: int) -> None:
        self._network = network.requires_grad_(False)
        self._grids = FastGrids(network)
        # Once glibc has had a block of this size back, it stops returning each band's memory to the system.
        np.empty(31 * 2**20, np.uint8)
        stages = [block.spread for block in network.modules() if isinstance(block, Block)]
        self._dilated = {
            stage: Winograd(stage.conv.weight[:, :, :, None], stage.conv.bias, stage.conv.dilation[0])
            for stage in stages
        }
        pool = ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,))
        self._map: Callable[..., Iterable[Any]] = pool.map if threads > 1 else map

    def __call__(self, features: Features) -> Prediction:
        network, count, width = self._network, len(features.grids), self._network.settings.width
        summaries = self._map(partial(self._grids, features.grids), features.grids.batches(_GRID_BATCH))
        residues = network.embed(torch.cat(list(summaries)), torch.from_numpy(features.residues))
        trunk, spare = _Maps.empty(count, width), _Maps.empty(count, width)
        scratch = _Maps.empty(count, width // 2), _Maps.empty(count, width // 2)
        self._fill(spare, self._pairs(residues, features))
        self._stack(network.trunk, spare, trunk, scratch)
        heads = []
        for stack, last in (
            (network.error_head, network.error_logits),
            (network.mask_head, network.mask_logits),
        ):
            self._stack(stack, trunk, spare, scratch)
            logits = _Maps.empty(count, last.conv.out_channels)
            self._stage(last, spare, logits)
            heads.append(torch.from_numpy(logits.values))
        del trunk, spare, scratch
        return Prediction.from_heads(*heads)

    def _pairs(self, residues: Tensor, features: Features) -> Callable[[slice], Tensor]:
        """The first pair layer is linear, so each residue's part in it is worked out once."""
        layer, half = self._network.pair, residues.shape[1]
        of_rows, of_columns, of_pairs = layer.weight.tensor_split([half, 2 * half], dim=1)
        rows, columns = residues @ of_rows.flatten(1).T, residues @ of_columns.flatten(1).T
        pairs, weight = torch.from_numpy(features.pairs), of_pairs.contiguous()
        return lambda band: (
            convolve(pairs[None, band], weight, layer.bias).add_(columns).add_(rows[band, None])
        )

    def _stack(self, stack: Stack, source: _Maps, result: _Maps, scratch: tuple[_Maps, _Maps]) -> None:
        self._stage(stack.projection, source, result)
        for block in stack.blocks:
            assert isinstance(block, Block)
            self._stage(block.narrow, result, scratch[0])
            self._dilated_stage(block.spread, *scratch)
            self._stage(block.widen, scratch[1], result, add=True)

    def _stage(self, stage: Stage, source: _Maps, result: _Maps, *, add: bool = False) -> None:
        """A stage whose kernel is 1 x 1."""
        activated, layer = _activation(stage.norm, source), stage.conv
        self._fill(result, lambda band: convolve(activated(band)[None], layer.weight, layer.bias), add=add)

    def _dilated_stage(self, stage: Stage, source: _Maps, result: _Maps) -> None:
        """Rows that are a dilation apart make up an undilated problem of their own."""
        activated, dilation = _activation(stage.norm, source), stage.conv.dilation[0]
        layer = self._dilated[stage]

        def compute(band: slice) -> Tensor:
            height = band.stop - band.start
            rows = activated(slice(band.start - dilation, band.stop + -height % dilation + dilation))
            return layer(torch.unflatten(rows, 0, (-1, dilation, 1))).flatten(0, 2)[:height]

        self._fill(result, compute, step=_WINOGRAD_ROWS * dilation)

    def _fill(
        self, maps: _Maps, compute: Callable[[slice], Tensor], *, add: bool = False, step: int = 1
    ) -> None:
        """Write or add what ``compute`` gives for each band, whose height is a multiple of ``step``."""
        count, _, channels = maps.values.shape
        rows = step * math.ceil(_BAND_PAIRS / count / step)

        def fill_band(start: int) -> NDArray[np.float64]:
            band, sums = slice(start, min(start + rows, count)), np.zeros((2, channels))
            computed = compute(band).numpy().reshape(-1, channels)
            kernels.deposit(computed, maps.values[band].reshape(-1, channels), add, sums)
            return sums

        maps.moments = np.sum(list(self._map(fill_band, range(0, count, rows))), axis=0) / count**2


def _activation(norm: nn.Module, maps: _Maps) -> Callable[[slice], Tensor]:
    """A function from a band to its rows after ``norm`` and ELU. Rows outside the maps are 0."""
    count, _, channels = maps.values.shape
    scale, shift = np.ones(channels, np.float32), np.zeros(channels, np.float32)
    if isinstance(norm, nn.InstanceNorm2d):
        mean, square = maps.moments
        scale[:] = norm.weight.numpy() / np.sqrt((square - mean**2).clip(0) + EPSILON)
        shift[:] = norm.bias.numpy() - scale * mean

    def activated(band: slice) -> Tensor:
        rows = np.empty((band.stop - band.start, count, channels), np.float32)
        inside = maps.values[max(0, band.start) : band.stop]
        above = max(0, -band.start)
        below = above + len(inside)
        rows[:above] = rows[below:] = 0
        kernels.activate(inside.reshape(-1, channels), scale, shift, rows[above:below].reshape(-1, channels))
        return torch.from_numpy(rows)

    return activated
