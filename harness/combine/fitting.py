"""Per-target z-scores, and non-negative weights fitted to them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harness.results.types import MethodScores
from harness.tables.rows import KEY

Floats = NDArray[np.float64]

FOLDS = 5
EMPHASES = (0.0, 0.5, 1.0, 2.0)
"""A model counts exp(emphasis * its label's z-score) times, so that more of the fit goes to the best ones."""
PEARSON_SLACK = 0.003
"""How much cross-validated correlation may be given up for a lower loss."""


def standardised(table: pd.DataFrame) -> pd.DataFrame:
    """Z-scores within each target. A missing value is the target's median, and a constant column is 0."""
    table = table.fillna(table.groupby("target").transform("median"))
    pools = table.groupby("target")
    varies = pools.transform("max") > pools.transform("min")
    return ((table - pools.transform("mean")) / pools.transform("std", ddof=0)).where(varies, 0.0)


def z_scores(members: Sequence[MethodScores]) -> pd.DataFrame:
    """A column a member, higher being better, for every model that any of them scored."""
    columns = {
        member.name: member.scores.set_index(KEY).score * (1 if member.better == "higher" else -1)
        for member in members
    }
    return standardised(pd.concat(columns, axis="columns").dropna(how="all").sort_index())


def fit_weights(z: pd.DataFrame, gdt_ts: pd.Series) -> dict[str, float]:
    """Weights that sum to 1, or are all 0 if no member helps. ``gdt_ts`` is indexed like ``z``.

    The emphasis is chosen by cross-validation over these targets. It stays 0 unless another lowers the loss
    by more than the standard error of the difference.
    """
    labels = gdt_ts.reindex(z.index).dropna()
    x, y = z.loc[labels.index].to_numpy(), standardised(labels.to_frame()).to_numpy()[:, 0]
    if not len(y):
        return dict.fromkeys(z.columns, 0.0)
    targets = pd.factorize(labels.index.get_level_values("target"))[0]
    emphasis = _choose_emphasis(x, y, labels.to_numpy(), targets) if targets.max() + 1 >= 2 * FOLDS else 0.0
    weights = _solve(x, y, emphasis)
    return dict(zip(z.columns, (weights / (weights.sum() or 1)).tolist(), strict=True))


def _solve(x: Floats, y: Floats, emphasis: float) -> Floats:
    share = np.exp(emphasis * y.clip(-3, 3))
    share /= share.sum()
    # The problem is first reduced to a square one. einsum starts no threads, which cost more than this.
    both = np.column_stack([x, y])
    centred = both - np.einsum("i,ij->j", share, both)
    values, vectors = np.linalg.eigh(np.einsum("ij,ik->jk", centred * share[:, None], centred))
    root = (vectors * np.sqrt(values.clip(0))).T
    from scipy.optimize import nnls  # a third of a second, which most runs need not spend

    weights = np.asarray(nnls(root[:, :-1], root[:, -1])[0])
    return np.where(np.ptp(x, axis=0) > 0, weights, 0.0)


def _choose_emphasis(x: Floats, y: Floats, labels: Floats, targets: NDArray[np.intp]) -> float:
    pearson, loss = {}, {}
    for emphasis in EMPHASES:
        predicted = np.empty_like(y)
        for held_out in (targets % FOLDS == fold for fold in range(FOLDS)):
            predicted[held_out] = (x[held_out] * _solve(x[~held_out], y[~held_out], emphasis)).sum(axis=1)
        table = pd.DataFrame({"target": targets, "score": predicted, "label": labels}).set_index("target")
        pearson[emphasis] = standardised(table).prod(axis="columns").groupby("target").mean().mean()
        picked = table.label[table.score == table.score.groupby("target").transform("max")]
        loss[emphasis] = table.label.groupby("target").max() - picked.groupby("target").mean()
    gains = {emphasis: loss[0.0] - loss[emphasis] for emphasis in EMPHASES}
    allowed = [
        emphasis
        for emphasis, gain in gains.items()
        if gain.mean() > gain.std() / np.sqrt(len(gain)) and pearson[emphasis] >= pearson[0.0] - PEARSON_SLACK
    ]
    return max(allowed, key=lambda emphasis: gains[emphasis].mean(), default=0.0)
